// Volume and needs over time.

import { filterBar } from "../frame/filters.js";
import { get, keepDoing } from "../kit/api.js";
import { h, patch } from "../kit/dom.js";
import { ZONE, clockOf, hoursAgo, span } from "../kit/time.js";
import { LEVELS, NEEDS, number } from "../kit/words.js";
import { card, figure, page, period } from "./parts.js";

const sum = (values) => values.reduce((total, value) => total + value, 0);

export function trends(signal) {
  const content = h("div.stack");
  let query;
  // Before the period, so that a new address has set the query by the time that the period reloads.
  const bar = filterBar({ timed: false, onFilter: (wanted) => (query = wanted), signal });
  const range = period([0.5, 2, 6, 24, 168], 2, () => load(), signal);
  const load = keepDoing(
    () =>
      get("/chart", { ...query, since: hoursAgo(range.hours()), until: null, buckets: 60 }).then(
        (chart) => patch(content, charts(chart)),
        (error) => patch(content, h("p.fault", error.message)),
      ),
    10_000,
    signal,
  );
  return [bar, page(h("div.page-head", h("h2", "Posts and needs over time"), range.element), content)];
}

function charts({ buckets, filtered, cut_at: cutAt }) {
  const ofLevel = (level) => ({
    name: LEVELS[level],
    level,
    values: buckets.map(({ levels }) => levels[level]),
  });
  const all = { name: "Posts", values: buckets.map(({ levels }) => sum(levels)) };
  const flagged = [3, 2, 1].map(ofLevel);
  const needs = Object.entries(NEEDS).map(([need, name]) => ({
    name,
    values: buckets.map((bucket) => bucket.needs[need] ?? 0),
  }));
  const peak = Math.max(...needs.flatMap(({ values }) => values));
  const width =
    buckets.length > 1 ? (Date.parse(buckets[1].start) - Date.parse(buckets[0].start)) / 1000 : 60;
  const legend = flagged.map(({ name, level }) =>
    h("span", h("i.swatch", { "data-level": level }), `${level} ${name}`),
  );
  const counted = filtered
    ? "These are the stored posts that match the filter, as operators have corrected them"
    : "Every post is counted as the model first assessed it";
  return [
    cutAt &&
      h(
        "p.fault",
        `Too many posts match to count them all. These are only the newest, back to ${clockOf(cutAt)}.`,
      ),
    h(
      "div.figures",
      figure(number(sum(all.values)), "posts"),
      flagged.map(({ name, values }) => figure(number(sum(values)), name.toLowerCase())),
    ),
    card(["Flagged posts", h("small.legend", legend)], bars(buckets, flagged)),
    card(filtered ? "Posts that match" : "All posts", bars(buckets, [all])),
    card(
      ["Needs", h("small", "on one scale")],
      h(
        "div.multiples",
        needs.map((need) =>
          h("div", h("h3", need.name, h("small", number(sum(need.values)))), bars(buckets, [need], peak)),
        ),
      ),
    ),
    h("p.quiet", `Each bar is ${span(width)}. ${counted}, retweets too. Times are in ${ZONE}.`),
  ];
}

/** Stacked bars. `peak` sets a scale that several small charts share. */
function bars(buckets, series, peak) {
  const totals = buckets.map((_, index) => sum(series.map(({ values }) => values[index])));
  const highest = Math.max(0, ...totals);
  const power = 10 ** Math.floor(Math.log10(Math.max(1, peak ?? highest)));
  const top = power * [2, 4, 6, 8, 10].find((times) => times * power >= (peak ?? highest));
  const bar = ({ start }, index) =>
    h(
      "div.bar",
      {
        title: [
          clockOf(start),
          ...series.map(({ name, values }) => `${name}: ${number(values[index])}`),
        ].join("\n"),
      },
      series.map(
        ({ level, values }) =>
          values[index] > 0 &&
          h("i", { "data-level": level, style: { height: `${(100 * values[index]) / top}%` } }),
      ),
    );
  const ticks = (peak === undefined ? [0, 0.25, 0.5, 0.75, 1] : [0, 1]).map(
    (share) => buckets[Math.round(share * (buckets.length - 1))],
  );
  const when =
    highest > 0
      ? `, at most ${number(highest)} a bar, at ${clockOf(buckets[totals.indexOf(highest)].start)}`
      : "";
  return h(
    "div.chart",
    {
      role: "img",
      "aria-label": `${series.map(({ name }) => name).join(", ")}: ${number(sum(totals))} in all${when}`,
    },
    h(
      "div.scale",
      [top, top / 2, 0].map((value) => h("span", number(value))),
    ),
    h("div.bars", buckets.map(bar)),
    h(
      "div.ticks",
      ticks.map((bucket) => bucket && h("span", clockOf(bucket.start))),
    ),
  );
}
