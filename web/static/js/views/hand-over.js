// What one shift tells the next.

import { tally } from "../frame/liveness.js";
import { copyText } from "../incident/actions.js";
import { historyOf } from "../incident/history.js";
import { incidentRow } from "../incident/rows.js";
import { get, keepDoing } from "../kit/api.js";
import { button, handle } from "../kit/commands.js";
import { h, own, patch } from "../kit/dom.js";
import { hoursAgo, now, span, wholeOf } from "../kit/time.js";
import { count, number, sentence } from "../kit/words.js";
import { card, figure, page, period, table } from "./parts.js";

const URGENT = [2, 3];
const DEEDS = {
  claim: "Claimed",
  dispatch: "Dispatched",
  resolve: "Resolved",
  dismiss: "Dismissed",
  report: "Reports",
  correct: "Corrections",
};
const LISTS = { dispatched: "dispatched", claimed: "claimed", unclaimed: "open" };

export function handOver(signal) {
  const content = h("div.stack");
  const range = period([4, 8, 12, 24], 8, () => load(true), signal);
  let shift;
  let asked = true;
  const refresh = keepDoing(
    async () => {
      if (!asked && content.querySelector(".rows:hover")) return;
      asked = false;
      try {
        shift = await get("/shift", { since: hoursAgo(range.hours()) });
        patch(content, summary(shift));
      } catch (error) {
        patch(content, h("p.fault", error.message));
      }
    },
    15_000,
    signal,
  );
  const load = (now) => refresh((asked = now));
  handle({ copy: () => shift && copyText(plain(shift), "Copied the hand-over as plain text") }, signal);
  return [
    page(h("div.page-head", h("h2", "The shift so far"), range.element, button("copy", "Copy")), content),
  ];
}

function figuresOf({ posts, raised, actions, figures }) {
  const resolved = Object.values(actions).reduce((total, deeds) => total + (deeds.resolve ?? 0), 0);
  const [waiting, longest] = [
    tally(URGENT, ["open"], figures),
    Math.max(...Object.values(figures.unclaimed_seconds)),
  ];
  return [
    [number(posts), "posts came in"],
    [number(raised), "urgent incidents raised"],
    [number(resolved), "resolved"],
    [number(waiting), "still unclaimed", tally([3], ["open"], figures) > 0],
    [waiting ? span(longest).replace("under ", "<") : "None", "longest wait"],
    [number(figures.follow_ups_due), "follow-ups due", figures.follow_ups_due > 0],
  ];
}

const totalOf = (shift, name) => Math.max(shift[name].length, tally(URGENT, [LISTS[name]], shift.figures));

function summary(shift) {
  const people = Object.entries(shift.actions).map(([name, deeds]) => [
    own(name),
    ...Object.keys(DEEDS).map((deed) => number(deeds[deed] ?? 0)),
  ]);
  const list = (name) => {
    const row = (one) =>
      h(
        "li",
        { "data-level": one.level, "data-status": one.status },
        h("a.row", { href: `/?incident=${one.id}` }, incidentRow(one)),
      );
    const rest = totalOf(shift, name) - shift[name].length;
    return card(
      [sentence(name), h("small", number(totalOf(shift, name)))],
      shift[name].length ? h("ol.rows", shift[name].map(row)) : h("p.quiet", "None."),
      rest > 0 && h("a", { href: `/?status=${LISTS[name]}` }, `${count(rest, "more incident")} in the queue`),
    );
  };
  return [
    h(
      "div.figures",
      figuresOf(shift).map((one) => figure(...one)),
    ),
    h(
      "div.columns",
      card(
        "Who did what",
        people.length
          ? table("Who did what", ["Operator", ...Object.values(DEEDS)], people)
          : h("p.quiet", "Nothing yet."),
      ),
      card(
        "Notes",
        shift.notes.length
          ? historyOf([...shift.notes].sort((one, other) => one.id - other.id))
          : h("p.quiet", "None."),
      ),
    ),
    h("div.columns", Object.keys(LISTS).map(list)),
  ];
}

function plain(shift) {
  const line = ({ id, level, holder, dispatched_to, follow_up_due, post }) =>
    [
      `#${id}`,
      `level ${level}`,
      dispatched_to ?? holder,
      follow_up_due && "FOLLOW UP",
      post.text.replace(/\s+/g, " "),
    ]
      .filter(Boolean)
      .join(" | ");
  return [
    `Hand-over, ${wholeOf(shift.since)} to ${wholeOf(now())}`,
    ...figuresOf(shift).map(([value, meaning]) => `${sentence(meaning)}: ${value}`),
    ...Object.keys(LISTS).flatMap((name) => [
      "",
      `${sentence(name)} (${totalOf(shift, name)})`,
      ...shift[name].map(line),
    ]),
    "",
    "Notes",
    ...shift.notes.map(({ incident, by, detail }) => `#${incident} | ${by} | ${detail}`),
  ].join("\n");
}
