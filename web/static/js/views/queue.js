// The live queue, and the warnings, which are the same list of another level.

import { filterBar, isFiltered } from "../frame/filters.js";
import { on } from "../frame/live.js";
import { tally, vitals } from "../frame/liveness.js";
import { feed } from "../incident/feed.js";
import { choose, incidentPane } from "../incident/pane.js";
import { incidentRow } from "../incident/rows.js";
import { steadyList } from "../incident/steady-list.js";
import { address } from "../kit/api.js";
import { button, handle } from "../kit/commands.js";
import { h, patch } from "../kit/dom.js";
import { param } from "../kit/route.js";
import { span } from "../kit/time.js";
import { number } from "../kit/words.js";

// A night's dispatched incidents would bury those that still need someone, so they have a list of their own.
const status = ["open", "claimed"];

function incidents({ label, defaults, order, calm, terms }, signal) {
  const list = steadyList({
    label,
    row: incidentRow,
    idOf: ({ id }) => id,
    href: (id) => `/?incident=${id}`,
    choose: (id) => choose("incident", id),
    signal,
  });
  const source = feed({
    order,
    signal,
    show(items, { more, fresh }) {
      list.show(items, fresh);
      patch(list.foot, [
        more ? button("more", "Show more") : !items.length && empty(calm),
        terms && items.length > 0 && h("p.quiet", terms),
      ]);
    },
    fail(error) {
      if (error.status === 422) list.show([], true);
      patch(list.foot, h("p.fault", error.message));
    },
  });
  const sums = h("p.sums");
  const drawSums = () => patch(sums, summary(defaults.level.map(Number)));
  on("status", drawSums, signal);
  drawSums();
  list.element.prepend(sums);
  handle({ more: source.extend }, signal);
  const bar = filterBar({ defaults, of: "incidents", onFilter: source.filter, signal });
  const pane = incidentPane({
    known: list.item,
    onChoice: list.mark,
    onLoad: (one) => list.item(one.id)?.version < one.version && list.touch(one),
    signal,
  });
  return [bar, h("div.split", list.element, pane)];
}

/** The whole counts, whatever the filter. Each leads to its own list. */
function summary(levels) {
  const { follow_ups_due: due = 0, unclaimed_seconds: waits = {} } = vitals?.figures ?? {};
  const sum = (amount, what, filter, kind = "") =>
    h(
      `a${kind}`,
      { href: address("/", { view: param("view"), ...filter }) },
      h("b", number(amount)),
      ` ${what}`,
    );
  const [urgent, extreme, longest] = [
    levels.includes(3),
    tally([3], ["open"]),
    Math.max(0, ...Object.values(waits)),
  ];
  return [
    sum(tally(levels, ["open"]), "unclaimed", { status: "open" }),
    urgent && extreme > 0 && sum(extreme, "extreme", { status: "open", level: 3 }, ".overdue"),
    sum(tally(levels, ["claimed"]), "claimed", { status: "claimed" }),
    sum(tally(levels, ["dispatched"]), "dispatched", { status: "dispatched" }),
    urgent && due > 0 && sum(due, "to follow up", { status: "dispatched", level: "any" }, ".overdue"),
    urgent && longest >= 60 && h("span.longest", "longest wait ", h("b", span(longest))),
  ];
}

function empty(calm) {
  if (!isFiltered()) return h("div.blank", h("p", calm), h("p.quiet", "New ones appear here by themselves."));
  const widest = param("level") === "any" && param("status") === "any";
  return h(
    "div.blank",
    h("p", "Nothing matches."),
    !widest && button("widen", "Look in every level and status"),
  );
}

export const queue = (signal) =>
  incidents(
    {
      label: "Queue",
      defaults: { level: ["3", "2"], status },
      order: "urgent",
      calm: "No urgent incident is open.",
    },
    signal,
  );

export const warnings = (signal) =>
  incidents(
    {
      label: "Warnings",
      defaults: { level: ["1"], status },
      order: "newest",
      calm: "There are no warnings.",
      terms:
        "A warning is no incident until someone acts on it. Left alone, it is removed with the old posts.",
    },
    signal,
  );

queue.follows = warnings.follows = true;
