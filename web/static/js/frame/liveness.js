// Whether the page is live: a word in the top bar always, and a banner when pleas may be missing.

import { h, own, patch } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { clockOf, setClock } from "../kit/time.js";
import { raise } from "./alarm.js";
import { on } from "./live.js";

// One missed beat of the connection, or a worker that is still starting, is shown but wakes nobody.
const RING_AFTER_MS = 10_000;

export const pulse = h("a.pulse", { href: "/?view=system", "data-state": "idle" }, "Connecting");
export const banner = h("div.banner", { role: "alert" });
export let vitals = null;
let lost = false;
let ringing = null;

on("status", (latest) => {
  if (latest.figures?.follow_ups_due > vitals?.figures?.follow_ups_due) {
    raise("reminder", "A follow-up is due", "Ask the team that was sent.", "/?status=dispatched&level=any");
  }
  [vitals, lost] = [latest, false];
  setClock(latest.now);
  draw();
});

on("lost", () => {
  lost = true;
  draw();
});

/** Unfinished incidents of these levels and statuses. */
export const tally = (levels, statuses, figures = vitals?.figures) =>
  (figures?.active ?? [])
    .filter(({ level, status }) => levels.includes(level) && statuses.includes(status))
    .reduce((sum, { count }) => sum + count, 0);

function draw() {
  const since = vitals ? ` since ${clockOf(vitals.now)}` : "";
  const troubles = lost
    ? [{ text: `No connection to Tocsin${since}. This page is out of date; it will catch up by itself.` }]
    : vitals.troubles;
  const grave = troubles.some(({ about }) => about !== "backlog");
  const [state, word] = stateOf(troubles, grave);
  pulse.dataset.state = banner.dataset.state = state;
  patch(pulse, word);
  patch(
    banner,
    troubles.map(({ text }) => h("p", icon("alert"), own(text))),
  );

  const alarming = grave ? `${word.toUpperCase()} · ` : "";
  const waiting = tally([3], ["open"]);
  document.title = `${alarming}${waiting ? `(${waiting}) ` : ""}Tocsin`;
  if (!grave) ringing = clearTimeout(ringing);
  else ringing ??= setTimeout(() => raise("trouble", "Tocsin is not live", troubles[0].text), RING_AFTER_MS);
}

function stateOf(troubles, grave) {
  if (lost) return ["down", "Offline"];
  if (grave)
    return [
      "down",
      vitals.listening && troubles.every(({ about }) => about === "source") ? "Partly live" : "Not live",
    ];
  if (troubles.length) return ["slow", "Behind"];
  return vitals.listening ? ["live", "Live"] : ["slow", "No live source"];
}
