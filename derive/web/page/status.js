// What the engine is doing, with the button that stops it.

import { start, stop, watch } from "./engine.js";
import { byId } from "./render.js";
import { say } from "./words.js";

const [words, bar, button] = byId("status").children;
const megabytes = (bytes) => Math.round(bytes / 1e6);

watch(({ phase, loaded, size, failure }) => {
  const text = {
    loading: say("Loading the engine"),
    starting: say("Starting the engine"),
    working: say("Working"),
    failed: `${say("The engine did not load.")} ${failure}`,
  }[phase];
  if (text && text !== words.textContent) words.textContent = text;
  document.documentElement.dataset.engine = phase;
  byId("status").hidden = phase === "idle";
  byId("status").dataset.amount = phase === "loading" ? `${megabytes(loaded)} / ${megabytes(size)} MB` : "";
  bar.hidden = phase === "failed";
  if (phase === "loading") bar.value = loaded / size;
  else bar.removeAttribute("value");
  button.hidden = !["working", "failed"].includes(phase);
  button.textContent = say(phase === "failed" ? "Try again" : "Stop");
  button.onclick = phase === "failed" ? start : stop;
});

addEventListener("keydown", (event) => {
  if (event.key === "Escape" && document.documentElement.dataset.engine === "working") stop();
});
