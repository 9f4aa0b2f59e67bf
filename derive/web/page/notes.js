// "Check my work": the pasted lines, with each finding under its line.

import { request } from "./engine.js";
import { badge, byId, element, mistake } from "./render.js";
import { say } from "./words.js";

const WORST_FIRST = ["wrong", "unread", "undecided", "holds", "definition"];
const SAMPLE = `y = 1/(1 + e^-x)
dy/dx = e^-x / (1 + e^-x)^2
      = 1/(1 + e^-x) * e^-x/(1 + e^-x)
      = y (1 + y)`;
const form = byId("notes");
let report;

export function showReport() {
  const verdicts = WORST_FIRST.filter((verdict) => report?.counts[verdict]);
  const counts = verdicts.map((verdict) => element("span", badge(verdict), ` ${report.counts[verdict]}`));
  const nothing = report && !counts.length ? [say("No equation was found. In notes, put the maths between $ signs.")] : [];
  byId("tally").replaceChildren(...counts, ...nothing);
  byId("findings").replaceChildren(...(counts.length ? report.lines.map(line) : []));
}

function line({ text, findings }) {
  const worst = WORST_FIRST.find((verdict) => findings.some((finding) => finding.verdict === verdict));
  const details = findings.filter(({ verdict, condition }) => condition || !["holds", "definition"].includes(verdict));
  const proofs = findings.filter(({ verdict }) => verdict === "holds").map(({ reason }) => reason);
  const shown = worst === "holds" && proofs.includes("sampled") ? "sampled" : worst;
  return element(`li.${worst ?? "plain"}`, element("code", text || " "), worst && badge(shown), ...details.map(detail));
}

function detail({ reason, condition, reading, suggestion }) {
  const rows = [["", reason], ["Given", condition], ["Read as", reading], ["Look at", suggestion]];
  const row = ([label, words]) => element("p", label && element("b", say(label)), words);
  return element("div.finding", ...rows.filter(([, words]) => words).map(row));
}

form.onsubmit = async (event) => {
  event.preventDefault();
  const { value, error, dropped } = await request("check", { text: form.text.value, strict: form.strict.checked });
  if (dropped) return;
  report = value;
  showReport();
  if (error) byId("tally").append(mistake(error));
  byId("findings").querySelector("li.wrong")?.scrollIntoView({ block: "nearest" });
};

form.text.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
};

byId("sample").onclick = () => {
  form.text.value = SAMPLE;
  form.requestSubmit();
};
