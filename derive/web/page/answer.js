// The answer, its steps, practice, and the copies.

import { amend, held } from "./address.js";
import { drop, request } from "./engine.js";
import { showPlot } from "./plot.js";
import { badge, blocks, byId, element, mistake, phone, runs } from "./render.js";
import { say } from "./words.js";

const TARGETS = ["numpy", "torch", "jax"];
let question, answer, revealed;

const level = () => (held().level === "brief" ? "brief" : "full");
const isPractice = () => Boolean(held().practice);

export function hideAnswer() {
  for (const job of ["answer", "mark", "code", "plot"]) drop(job);
  byId("answer").hidden = true;
  byId("failure").replaceChildren();
}

export function showAnswer(asked, found) {
  [question, answer, revealed] = [asked, found, 0];
  byId("answer").hidden = false;
  byId("attempt").reset();
  byId("mark").replaceChildren();
  if (answer.plot) showPlot(question, answer.plot);
  showSteps();
}

phone.addEventListener("change", () => answer && showSteps());

function showSteps() {
  const assurance = element("div.assurance", ...blocks(answer.assurance));
  byId("result").querySelector(".content").replaceChildren(...blocks(answer.result), assurance);
  byId("steps").replaceChildren(...blocks(answer.steps[level()]));
  for (const button of document.querySelectorAll("[data-level]")) button.ariaPressed = button.dataset.level === level();
  byId("practice").ariaPressed = isPractice();
  showCopy();
  conceal();
}

// In practice, the steps after those revealed are hidden, with all that follows them or gives the answer away.
function conceal() {
  const steps = [...byId("steps").querySelectorAll(".step")];
  const next = isPractice() ? steps[revealed] : null;
  const isLater = (part) => Boolean(next?.compareDocumentPosition(part) & Node.DOCUMENT_POSITION_FOLLOWING);
  for (const part of [...byId("steps").children, ...steps]) part.hidden = part === next || isLater(part);
  byId("next").hidden = !next;
  byId("attempt").hidden = !(isPractice() && answer.takesAnAnswer);
  byId("result").hidden = Boolean(next) || !answer.result.length;
  byId("graph").hidden = Boolean(next) || !answer.plot;
  for (const button of byId("copy").querySelectorAll("button:not([value=link])")) {
    button.hidden = Boolean(next) || (TARGETS.includes(button.value) && !answer.hasCode);
  }
}

byId("next").onclick = () => {
  revealed += 1;
  conceal();
  if (byId("next").hidden) byId("practice").focus({ preventScroll: true });
};

byId("practice").onclick = () => {
  amend({ practice: isPractice() ? "" : "on" });
  revealed = 0;
  showSteps();
};

for (const button of document.querySelectorAll("[data-level]")) {
  button.onclick = () => {
    amend({ level: button.dataset.level === "brief" ? "brief" : "" });
    showSteps();
  };
}

byId("attempt").onsubmit = async (event) => {
  event.preventDefault();
  byId("mark").replaceChildren();
  const { value, error } = await request("mark", { question, typed: event.target.typed.value });
  if (error) byId("mark").append(mistake(error));
  if (!value) return;
  const words = { wrong: "That is not equal to the answer.", undecided: "That could not be decided." }[value.verdict];
  const verdict = element("p", element("strong", say(words ?? "Right.")), badge(value.verdict));
  byId("mark").append(verdict, element("p", ...runs(value.why)));
};

function showCopy(text = "", ...status) {
  byId("source").value = text;
  byId("source").rows = Math.min(text.split("\n").length + 1, 18);
  byId("source").hidden = !text;
  byId("copied").replaceChildren(...status);
}

async function copyOf(format) {
  drop("code");
  if (TARGETS.includes(format)) return request("code", { question, target: format });
  return { value: format === "link" ? location.href : answer[format][level()] };
}

// The text is shown too, since a browser may refuse the clipboard to a plain http host, or long after the click.
for (const button of byId("copy").querySelectorAll("button")) {
  button.onclick = async () => {
    showCopy();
    const { value, error } = await copyOf(button.value);
    if (error) showCopy("", mistake(error));
    if (!value) return;
    try {
      await navigator.clipboard.writeText(value);
      showCopy(value, say("Copied."));
    } catch {
      showCopy(value, say("Copy it from here."));
      byId("source").select();
    }
  };
}
