// Keys and buttons give the same commands. The view that is showing says what each one does.

import { h } from "./dom.js";
import { LEVELS, NEEDS } from "./words.js";

const needKeys = Object.keys(NEEDS).map((need, index) => [
  `Shift+${"RMPFSEVO"[index]}`,
  `need:${need}`,
  NEEDS[need],
]);

/** By topic: the key, its `command:value`, and what the help sheet says. */
export const KEYS = {
  Move: [
    ["j", "step:1", "Next"],
    ["k", "step:-1", "Previous"],
    [".", "catch-up", "Show what has come in"],
    ["/", "search", "Search"],
    ["Escape", "close", "Close"],
    ["t", "report", "Take a phone or radio report"],
    ["e", "export", "Export"],
    ["?", "help", "These keys"],
  ],
  Act: [
    ["c", "claim", "Claim, or keep a claim"],
    ["l", "release", "Let it go"],
    ["v", "verify", "Verify"],
    ["d", "dispatch", "Dispatch"],
    ["f", "follow-up", "Follow up"],
    ["r", "resolve", "Resolve"],
    ["x", "dismiss", "Dismiss"],
    ["o", "reopen", "Reopen"],
    ["n", "note", "Add a note"],
    ["m", "merge", "Merge"],
    ["s", "split", "Split"],
    ["p", "place", "Place or move the pin"],
    ["y", "copy", "Copy as plain text"],
    ["u", "undo", "Undo"],
  ],
  Correct: [
    ...[3, 2, 1, 0].map((level) => [String(level), `level:${level}`, LEVELS[level]]),
    ...needKeys,
    ["a", "dialect", "Choose the Arabic dialect"],
    ["b", "dialect:again", "The dialect that you chose last, or else the local one"],
    ["Shift+A", "dialect:standard", "Standard Arabic"],
  ],
  "Go to": ["queue", "warnings", "posts", "review", "map", "trends", "hand-over", "system"].map((view) => [
    `g ${view[0]}`,
    `view:${view}`,
    view[0].toUpperCase() + view.slice(1),
  ]),
};

const rows = Object.values(KEYS).flat();
const byKey = new Map(rows.map(([key, command]) => [key, command]));
const byCommand = new Map(rows.map(([key, command]) => [command, key]));
const handlers = new Map();
let prefix = "";

export function handle(commands, signal) {
  for (const [name, handler] of Object.entries(commands)) {
    handlers.set(name, handler);
    signal?.addEventListener("abort", () => handlers.get(name) === handler && handlers.delete(name));
  }
}

function run(command) {
  const [name, value] = command.split(/:(.*)/s);
  handlers.get(name)?.(value);
  return handlers.has(name);
}

/** A button that gives `command`, and shows its key. */
export function button(command, label, attributes = {}) {
  const key = byCommand.get(command);
  const hint = key?.length === 1 && !attributes.bare && h("kbd", { "aria-hidden": true }, key);
  const title = key && `Key: ${key}`;
  return h("button", { type: "button", "data-do": command, title, ...attributes, bare: null }, label, hint);
}

/** On an Arabic or Sinhala keyboard, a key counts as the Latin one in its place. */
export function keyOf(event) {
  const latin = /^[\x20-\x7e]+$/.test(event.key) ? event.key : null;
  const placed =
    /^(?:Key|Digit)(.)$/.exec(event.code)?.[1] ??
    { Period: ".", Slash: event.shiftKey ? "?" : "/" }[event.code];
  const key = latin ?? placed ?? "";
  if (!/^[a-z]$/i.test(key)) return key;
  return event.shiftKey ? `Shift+${key.toUpperCase()}` : key.toLowerCase();
}

addEventListener("click", (event) => {
  const command = event.target.closest?.("[data-do]")?.dataset.do;
  // The second click of a double click would land on whatever the first has put there.
  if (command && (event.detail < 2 || command.startsWith("zoom"))) run(command);
});

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (document.querySelector("dialog[open]")) return;
  if (event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])")) {
    return void (event.key === "Escape" && (event.preventDefault(), event.target.blur()));
  }
  const key = keyOf(event);
  if (localStorage.getItem("keys") === "off" && key !== "Escape") return;
  const command = byKey.get(prefix + key);
  prefix = key === "g" ? "g " : "";
  if (command && (!event.repeat || command.startsWith("step")) && run(command)) event.preventDefault();
});
