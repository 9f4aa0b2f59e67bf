// The page's side of the worker: a queue of jobs, of which only the newest of each kind is wanted.

import { lang } from "./words.js";

const PATIENCE = 2000; // ms for which a job that is no longer wanted may hold up the others
const { runtime, size } = document.documentElement.dataset;

// Of a job that was stopped, or that a newer one has replaced
export const DROPPED = { dropped: true };

const known = new Map(); // replies, by request
const wanted = new Map(); // by job, in the order of asking
let worker, running, isReady, loaded, failure;
let onChange = () => {};

// `phase` is loading, starting, working, idle or failed.
export function watch(listener) {
  onChange = () => {
    const phase = failure ? "failed" : isReady ? (running ? "working" : "idle") : loaded < size ? "loading" : "starting";
    listener({ phase, loaded, size, failure });
  };
}

export function start() {
  worker?.terminate();
  [running, isReady, loaded, failure] = [null, false, 0, null];
  worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  worker.onmessage = ({ data }) => receive(data);
  worker.onerror = (event) => receive({ crash: event.message ?? "the worker did not load" });
  worker.postMessage(new URL(`../${runtime}/`, import.meta.url).href);
  onChange();
}

// Python cannot be interrupted from a plain file host, so the worker is replaced.
export function stop() {
  for (const job of [...wanted.keys()]) drop(job);
  start();
}

export function drop(job) {
  wanted.get(job)?.resolve(DROPPED);
  wanted.delete(job);
}

export function remember(job, args, value) {
  known.set(requestFor(job, args), { value });
}

// Resolves to { value }, { error } or DROPPED.
export function request(job, args) {
  drop(job);
  const text = requestFor(job, args);
  if (known.has(text)) return Promise.resolve(known.get(text));
  return new Promise((resolve) => {
    drop("warm"); // it is only for an engine with nothing else to do
    wanted.set(job, { job, text, resolve });
    const isStale = running && running.text !== wanted.get(running.job)?.text;
    if (failure || (isStale && performance.now() - running.since > PATIENCE)) start();
    advance();
  });
}

function requestFor(job, args) {
  const question = args.question && Object.fromEntries(Object.entries(args.question).sort());
  return JSON.stringify({ job, lang, ...args, question });
}

function advance() {
  const [next] = wanted.values();
  if (isReady && !running && next) {
    running = { ...next, since: performance.now() };
    worker.postMessage(next.text);
  }
  onChange();
}

function receive(message) {
  loaded = message.loaded ?? loaded;
  isReady ||= Boolean(message.ready);
  if (message.reply) finish(JSON.parse(message.reply));
  if (message.crash && !isReady) failure = message.crash;
  if (message.crash && isReady) {
    finish({ error: { message: `derive failed on this: ${message.crash}` } });
    if (!message.isSound) start();
  }
  advance();
}

function finish(reply) {
  const waiting = wanted.get(running?.job);
  if (waiting && waiting.text === running.text) {
    wanted.delete(waiting.job);
    waiting.resolve(reply);
  }
  if (running?.job === "answer" && reply.value) known.set(running.text, reply);
  running = null;
}
