// The live queue, and the warnings, which are the same list of another level.

import { filterBar, isFiltered } from "../frame/filters.js";
import { on } from "../frame/live.js";
import { tally } from "../frame/liveness.js";
import { feed } from "../incident/feed.js";
import { choose, incidentPane } from "../incident/pane.js";
import { incidentRow } from "../incident/rows.js";
import { steadyList } from "../incident/steady-list.js";
import { button, handle } from "../kit/commands.js";
import { h, patch } from "../kit/dom.js";
import { param } from "../kit/route.js";
import { ACTIVE, number } from "../kit/words.js";

export const QUEUE = { level: ["3", "2"], status: ACTIVE };

function incidents({ label, defaults, order, calm }, signal) {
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
      patch(list.foot, more ? button("more", "Show more") : !items.length && empty(calm));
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
  const pane = incidentPane({ known: list.item, onChoice: list.mark, onLoad: (one) => list.item(one.id)?.version < one.version && list.touch(one), signal });
  return [bar, h("div.split", list.element, pane)];
}

function summary(levels) {
  const sum = (amount, what, kind = "") => h(`span${kind}`, h("b", number(amount)), ` ${what}`);
  const extreme = levels.includes(3) ? tally([3], ["open"]) : 0;
  return [
    sum(tally(levels, ["open"]), "unclaimed"),
    extreme > 0 && sum(extreme, "of them extreme", ".overdue"),
    sum(tally(levels, ["claimed"]), "claimed"),
    sum(tally(levels, ["dispatched"]), "dispatched"),
    isFiltered() && h("span", "in all"),
  ];
}

function empty(calm) {
  if (!isFiltered()) return h("div.blank", h("p", calm), h("p.quiet", "New ones appear here by themselves."));
  const widest = param("level") === "any" && param("status") === "any";
  return h("div.blank", h("p", "Nothing matches."), !widest && button("widen", "Look in every level and status"));
}

export const queue = (signal) =>
  incidents({ label: "Queue", defaults: QUEUE, order: "urgent", calm: "No urgent incident is open." }, signal);

export const warnings = (signal) =>
  incidents({ label: "Warnings", defaults: { level: ["1"], status: ACTIVE }, order: "newest", calm: "There are no warnings." }, signal);

queue.follows = warnings.follows = true;
