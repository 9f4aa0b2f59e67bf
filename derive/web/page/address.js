// What the address holds. It is after the #, which a browser does not send to the host.

export const FIELDS = ["q", "task", "wrt", "assume", "order", "around", "at"];

export const held = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export const addressOf = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;

export function questionOf(state) {
  const given = FIELDS.map((name) => [name, (state[name] ?? "").trim()]);
  return Object.fromEntries(given.filter(([, text]) => text));
}

// A setting, which is no new entry in the history
export function amend(changes) {
  history.replaceState(null, "", addressOf({ ...held(), ...changes }));
}
