// Draws the numbers from derive/web/plot.py. Moving a slider asks for new ones.

import { request } from "./engine.js";
import { byId, element, maths } from "./render.js";
import { say } from "./words.js";

const MARGIN = { left: 48, right: 14, top: 10, bottom: 26 };
const canvas = element("div.canvas");
let shown, range;

export function showPlot(question, plot) {
  [shown, range] = [plot, plot.range];
  const legend = plot.curves.map(({ tex }, k) => element(`span.key.curve${k}`, maths(tex)));
  const sliders = plot.sliders.map(slider);
  const panel = element("div.sliders", ...sliders);
  let isAsking = false;
  let isMoved = false;
  // One request at a time, so that the curve follows a drag.
  panel.oninput = async () => {
    isMoved = true;
    if (isAsking) return;
    for (isAsking = true; isMoved && panel.isConnected; ) {
      isMoved = false;
      const { value } = await request("plot", { question, values: sliders.map((own) => own.control.valueAsNumber) });
      if (!value) continue;
      // The axis only grows, or a change of scale would not show.
      [shown, range] = [value, [Math.min(range[0], value.range[0]), Math.max(range[1], value.range[1])]];
      draw();
    }
    isAsking = false;
  };
  byId("plot").replaceChildren(element("div.legend", ...legend), canvas, element("div.axis", maths(plot.x.tex)), panel);
  draw();
}

function slider({ tex, low, high, step, start }) {
  const input = Object.assign(element("input"), { type: "range", min: short(low), max: short(high), step, value: start });
  const output = element("output", short(input.valueAsNumber));
  input.ariaLabel = tex;
  input.oninput = () => output.replaceChildren(short(input.valueAsNumber));
  return element("label", maths(tex), input, output);
}

const short = (number) => String(Number(number.toPrecision(6)));

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// Multiples of 1, 2 or 5 times a power of ten
function ticks(low, high, count) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = unit * [1, 2, 5, 10].find((factor) => (high - low) / (unit * factor) <= count + 1e-9);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, k) => (first + k) * step);
}

const label = (value) => {
  const isPlain = !value || (Math.abs(value) < 1e5 && Math.abs(value) > 1e-4);
  return (isPlain ? short(value) : Number(short(value)).toExponential()).replace("-", "−");
};

function draw() {
  const width = canvas.clientWidth;
  if (!shown || !width) return;
  const height = Math.min(340, width * 0.72);
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const xs = shown.x.values;
  const spare = (range[1] - range[0]) / 16;
  const [low, high] = [range[0] - spare, range[1] + spare];
  const across = (x) => MARGIN.left + ((x - xs[0]) / (xs.at(-1) - xs[0])) * (right - MARGIN.left);
  const down = (y) => Math.max(-1e4, Math.min(1e4, bottom - ((y - low) / (high - low)) * (bottom - MARGIN.top)));
  const grid = [
    ...ticks(xs[0], xs.at(-1), width / 60).flatMap((x) => [
      shape("path", { class: x ? "grid" : "zero", d: `M${across(x)} ${MARGIN.top}V${bottom}` }),
      shape("text", { x: across(x), y: bottom + 18, "text-anchor": "middle" }, label(x)),
    ]),
    ...ticks(low, high, 7).flatMap((y) => [
      shape("path", { class: y ? "grid" : "zero", d: `M${MARGIN.left} ${down(y)}H${right}` }),
      shape("text", { x: MARGIN.left - 8, y: down(y) + 4, "text-anchor": "end" }, label(y)),
    ]),
  ];
  const curves = shown.curves.map(({ values }, k) => {
    const moves = values.map((y, j) => (y === null ? "" : `${values[j - 1] == null ? "M" : "L"}${across(xs[j])} ${down(y)}`));
    return shape("path", { class: `curve curve${k}`, d: moves.join("") });
  });
  const clipped = shape("svg", { height: bottom }, ...curves);
  canvas.replaceChildren(shape("svg", { width, height, role: "img", "aria-label": say("Plot") }, ...grid, clipped));
}

new ResizeObserver(() => requestAnimationFrame(draw)).observe(canvas);
