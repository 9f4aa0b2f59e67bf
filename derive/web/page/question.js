// The box, and the preview of how it is read.

import { FIELDS, questionOf } from "./address.js";
import { drop, request } from "./engine.js";
import { blocks, byId, element, maths, mistake } from "./render.js";
import { say } from "./words.js";

const PAUSE = 200; // ms after a key, before the preview is asked for
const form = byId("question");
let timer;

export const typed = () => questionOf(Object.fromEntries(new FormData(form)));

export function fill(question) {
  for (const name of FIELDS) form.elements[name].value = question[name] ?? "";
  if (form.task.selectedIndex < 0) form.task.value = "";
  fit();
  byId("ask").classList.remove("edited");
  showReading({});
}

// Only the options of the chosen task are shown, and so only they are sent.
function fit() {
  for (const label of form.querySelectorAll("[data-tasks]")) {
    label.hidden = label.control.disabled = !label.dataset.tasks.split(" ").includes(form.task.value);
  }
  form.order.placeholder = form.task.value === "taylor" ? 2 : 1;
  form.q.style.height = 0;
  form.q.style.height = `${form.q.value ? form.q.scrollHeight : 0}px`;
}

export async function preview() {
  clearTimeout(timer);
  const question = typed();
  drop("read");
  const reply = question.q ? await request("read", { question }) : {};
  if (!reply.dropped) showReading(reply);
}

export function settle() {
  clearTimeout(timer);
  drop("read");
}

export function showReading({ value, error }) {
  const fields = [form.q, form.assume, form.around, form.at];
  for (const field of fields) field.ariaInvalid = Boolean(error?.source) && error.source === field.value.trim();
  const parts = error ? [mistake(error)] : value?.formula.length ? reading(value) : [];
  byId("reading").replaceChildren(...parts);
}

function reading({ verb, formula, kinds, variables }) {
  const mayBeSolved = verb === "prove" && !form.task.value;
  const task = mayBeSolved ? say("Prove, or else solve") : form.task.querySelector(`[value=${verb}]`).textContent;
  const choice = variables.length && !form.wrt.value.trim() && element("p.choice", say("By"), ...variables.map(variable));
  return [
    element("div", element("h2", task), ...blocks(formula)),
    element("div.kinds", ...blocks(kinds), choice),
  ];
}

function variable(tex) {
  const button = element("button", maths(tex));
  button.ariaLabel = `${say("By")} ${tex}`;
  button.type = "button";
  button.onclick = () => {
    form.wrt.value = tex;
    form.q.focus();
    form.requestSubmit();
  };
  return button;
}

form.oninput = () => {
  fit();
  byId("ask").classList.add("edited");
  clearTimeout(timer);
  timer = setTimeout(preview, PAUSE);
};

// Shift+Enter is a new line, and the Enter that ends a Korean syllable is no request.
form.q.onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
};

addEventListener("resize", fit);
