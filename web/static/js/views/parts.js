// What the pages of figures are made of.

import { button, handle } from "../kit/commands.js";
import { h, patch } from "../kit/dom.js";
import { change, onRoute, param } from "../kit/route.js";

export const page = (...content) =>
  h("div.page", { tabindex: 0, role: "group", "aria-label": "Page" }, h("div.page-width", content));

export const card = (title, ...content) => h("section.card", h("h2", title), content);

export const figure = (value, meaning, alarming) =>
  h(alarming ? "div.figure.overdue" : "div.figure", h("b", value), h("span", meaning));

export const table = (label, headings, rows) =>
  h(
    "div.table",
    { tabindex: 0, role: "group", "aria-label": label },
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headings.map((heading) => h("th", heading)),
        ),
      ),
      h(
        "tbody",
        rows.map((cells) =>
          h(
            "tr",
            cells.map((cell) => h("td", cell)),
          ),
        ),
      ),
    ),
  );

/** Buttons that choose how many hours to look back, kept in the address. */
export function period(options, usual, onChange, signal) {
  const element = h("div.choices", { role: "group", "aria-label": "Period" });
  const hours = () => (options.includes(Number(param("hours"))) ? Number(param("hours")) : usual);
  const name = (span) => (span > 48 ? `${span / 24} days` : span < 1 ? `${span * 60} min` : `${span} h`);
  const draw = () =>
    patch(
      element,
      options.map((span) => button(`period:${span}`, name(span), { "aria-pressed": span === hours() })),
    );
  handle({ period: (span) => change({ hours: span }, { replace: true }) }, signal);
  onRoute(() => (draw(), onChange()), signal);
  draw();
  return { element, hours };
}
