// Blocks from derive/web/view.py, as elements. Words only ever become text nodes, and LaTeX goes to KaTeX untrusted.

import { say } from "./words.js";

export const byId = (id) => document.getElementById(id);

// element("p.note", "words", child)
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter(Boolean));
  return made;
}

export function maths(tex) {
  const span = element("span");
  katex.render(tex, span, { trust: false, strict: "ignore", throwOnError: false, maxSize: 20 });
  return span;
}

export const phone = matchMedia("(max-width: 46rem)"); // as in style.css

// Set inline, so that KaTeX too can break a row that is still too long.
const large = (tex) => maths(`\\displaystyle ${tex}`);
const display = (selector, rows) =>
  element(selector, ...rows[phone.matches ? "phone" : "desk"].map((tex) => element("div", large(tex))));

export const runs = (pieces) => pieces.map((piece) => (typeof piece === "string" ? piece : maths(piece.tex)));

export const blocks = (all) => all.map((block) => KINDS[block.kind](block));

const KINDS = {
  prose: (block) => element("p", ...runs(block.runs)),
  heading: (block) => element("h3", ...runs(block.runs)),
  table: ({ rows }) => {
    const row = (cells, k) => element("tr", ...cells.map((cell) => element(k ? "td" : "th", ...runs(cell))));
    return element("div.scroll", element("table", ...rows.map(row)));
  },
  formula: ({ formula }) => display("div.formula", formula),
  chain: ({ left, isWide, lines }) =>
    element(isWide ? "div.chain.wide" : "div.chain", left && display("div.left", left), ...lines.map(step)),
};

function step({ sign, formula, why, verdict }) {
  const reason = why && element("div.why", element("span", ...runs(why)), verdict && badge(verdict));
  return element("div.step", element("div.sign", large(sign)), display("div.formula", formula), reason);
}

export const badge = (verdict) => element(`span.badge.${verdict}`, say(verdict));

// With the text around its place, where it has one. The engine's messages are in English.
export function mistake({ message, source, excerpt: [before, at, after] = [] }) {
  const words = element("p", message);
  words.lang = "en";
  return element("div.mistake", source && element("pre", before, element("mark", at.trim() ? at : ` ${at}`), after), words);
}
