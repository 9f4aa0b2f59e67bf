// The address says what is shown, so that a link shares it and the Back button works.

import { addressOf, amend, held, questionOf } from "./address.js";
import { hideAnswer, showAnswer } from "./answer.js";
import { remember, request, start } from "./engine.js";
import { showReport } from "./notes.js";
import { fill, preview, settle, showReading, typed } from "./question.js";
import { blocks, byId, element, mistake } from "./render.js";
import "./status.js";
import { lang, setLanguage } from "./words.js";

let listed; // the language in which the examples are shown

async function route() {
  const state = held();
  setLanguage(state.lang);
  if (listed !== lang) await showExamples();
  const isCheck = state.view === "check";
  [byId("ask").hidden, byId("check").hidden] = [isCheck, !isCheck];
  [byId("to-ask").ariaCurrent, byId("to-check").ariaCurrent] = isCheck ? [null, "page"] : ["page", null];
  if (isCheck) return showReport();
  fill(questionOf(state));
  await ask(typed());
}

async function ask(question) {
  settle();
  hideAnswer();
  byId("ask").classList.toggle("asked", Boolean(question.q));
  document.title = question.q ? `${question.q.slice(0, 60)} · derive` : "derive";
  if (!question.q) return;
  const { value, error } = await request("answer", { question });
  const isUnchanged = JSON.stringify(question) === JSON.stringify(typed());
  if (value) showAnswer(question, value);
  if (value && isUnchanged) showReading({ value: value.reading });
  if (error?.source && isUnchanged) showReading({ error });
  else if (error) byId("failure").append(mistake(error));
  if (error && !error.source) preview();
}

async function showExamples() {
  const groups = await (await fetch(new URL(`examples.${lang}.json`, import.meta.url))).json();
  const card = ({ title, question, answer }) => {
    remember("answer", { question }, answer);
    const formula = blocks(answer.reading.formula);
    const link = element(formula.length ? "a.example" : "a.topic", element("strong", title), ...formula);
    return linked(link, () => question);
  };
  const section = ({ title, examples }) => {
    const cards = examples.map(card);
    const those = (kind) => element(`div.${kind}s`, ...cards.filter((own) => own.className === kind));
    return element("section", element("h2", title), those("example"), those("topic"));
  };
  byId("examples").replaceChildren(...groups.map(section));
  listed = lang;
}

// Settings stay as they are from one question to the next.
function go(state) {
  const { lang, level, practice } = held();
  const address = addressOf({ ...state, lang, level, practice });
  if (address !== location.hash) history.pushState(null, "", address);
  return route();
}

function linked(link, state) {
  link.href = addressOf(state());
  link.onclick = async (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    await go(state());
    scrollTo(0, 0);
    document.querySelector("main > :not([hidden]) h1").focus({ preventScroll: true });
  };
  return link;
}

linked(byId("home"), () => ({}));
linked(byId("to-ask"), typed);
linked(byId("to-check"), () => ({ view: "check" }));

byId("question").onsubmit = (event) => {
  event.preventDefault();
  go(typed());
};

byId("language").onclick = () => {
  amend({ ...(held().view ? {} : typed()), lang: lang === "ko" ? "en" : "ko" });
  route();
};

byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  localStorage.setItem("derive theme", style.colorScheme);
};

addEventListener("popstate", route);
byId("unserved").remove();
setLanguage(held().lang);
await showExamples();
start();
request("warm", {});
route();
// Last, since a browser may forbid storage
document.documentElement.style.colorScheme = localStorage.getItem("derive theme");
