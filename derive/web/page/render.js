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

// Set inline, since only then does KaTeX break a line that is too long.
const display = (selector, tex) => element(selector, tex && maths(`\\displaystyle ${tex}`));

export const runs = (pieces) => pieces.map((piece) => (typeof piece === "string" ? piece : maths(piece.tex)));

export const blocks = (all) => all.map((block) => KINDS[block.kind](block));

const KINDS = {
  prose: (block) => element("p", ...runs(block.runs)),
  heading: (block) => element("h3", ...runs(block.runs)),
  table: ({ rows }) => {
    const row = (cells, k) => element("tr", ...cells.map((cell) => element(k ? "td" : "th", ...runs(cell))));
    return element("div.scroll", element("table", ...rows.map(row)));
  },
  chain: ({ left, wide, lines }) => {
    if (!lines.some((line) => line.why)) {
      return display("div.formula", [left, ...lines.map(({ sign, tex }) => `${sign} ${tex}`)].join(" "));
    }
    return element(wide ? "div.chain.wide" : "div.chain", left && display("div.left", left), ...lines.map(step));
  },
};

function step({ sign, tex, why, verdict }) {
  const reason = why && element("div.why", element("span", ...runs(why)), verdict && badge(verdict));
  return element("div.step", display("div.sign", sign), display("div.formula", tex), reason);
}

export const badge = (verdict) => element(`span.badge.${verdict}`, say(verdict));

// With the text around its place, where it has one. The engine's messages are in English.
export function mistake({ message, source, excerpt: [before, at, after] = [] }) {
  const words = element("p", message);
  words.lang = "en";
  return element("div.mistake", source && element("pre", before, element("mark", at.trim() ? at : ` ${at}`), after), words);
}
