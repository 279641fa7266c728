// The bar that searches, filters and exports. All that it holds is in the address.

import { address, get, me } from "../kit/api.js";
import { button, handle } from "../kit/commands.js";
import { choice, field, menu } from "../kit/dialog.js";
import { h, own, patch } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { change, onRoute, param, params } from "../kit/route.js";
import { ZONE, clockOf, fromField, hoursAgo, toField } from "../kit/time.js";
import { complain } from "../kit/toast.js";
import { LEVELS, NEEDS, STATUSES, dialectName, languageName } from "../kit/words.js";

const FACETS = {
  level: { title: "Level", name: (level) => LEVELS[level], values: ["3", "2", "1", "0"] },
  status: { title: "Status", name: (status) => STATUSES[status], values: Object.keys(STATUSES) },
  need: { title: "Need", name: (need) => NEEDS[need], values: Object.keys(NEEDS) },
  lang: { title: "Language", name: languageName, offered: "langs" },
  dialect: { title: "Dialect", name: dialectName, offered: "dialects" },
  source: { title: "Source", name: String, offered: "sources" },
};
const HOURS = { "": "Any time", 1: "Last hour", 6: "Last 6 hours", 24: "Last 24 hours", 168: "Last 7 days" };
const FORMATS = { xlsx: "Excel (xlsx)", csv: "CSV", jsonl: "JSON Lines", geojson: "GeoJSON" };
const UNTIMED = ["q", ...Object.keys(FACETS), "holder"];
const NAMES = [...UNTIMED, "hours", "since", "until"];

/** A value that this page could not have written is left out, or the live stream would refuse the filter. */
function chosen(name, defaults) {
  const given = params(name);
  const sound = given.filter(
    (value) => FACETS[name].values?.includes(value) ?? (value !== "any" && /^[^\0]{1,200}$/.test(value)),
  );
  return sound.length || given.includes("any") ? sound : (defaults[name] ?? []);
}

const timeIn = (name) =>
  /^2\d{3}-/.test(param(name)) && Date.parse(param(name)) ? new Date(param(name)).toISOString() : null;
export const isFiltered = (names = NAMES) => names.some(param);

/** The API's query for the address's filter. `defaults` are the view's own levels and statuses. */
function queryOf(defaults) {
  const facets = Object.keys(FACETS).map((name) => [name, chosen(name, defaults)]);
  const since = param("hours") && HOURS[param("hours")] ? hoursAgo(param("hours")) : timeIn("since");
  const [q, holder] = ["q", "holder"].map((name) => param(name)?.replaceAll("\0", "").slice(0, 200));
  return { ...Object.fromEntries(facets), q, holder, since, until: timeIn("until") };
}

/**
 * Calls `onFilter(query)` at once, and whenever the filter changes. `of` is what an export holds.
 * A view that sets its own period is not `timed`.
 */
export function filterBar({ defaults = {}, of, timed = true, onFilter, signal }) {
  const names = timed ? NAMES : UNTIMED;
  let typing, shown;
  const search = h("input", {
    type: "search",
    placeholder: "Search in any script",
    "aria-label": "Search",
    dir: "auto",
    maxlength: 200,
  });
  const searchNow = () => change({ q: search.value.trim() }, { replace: Boolean(param("q")) });
  search.oninput = () => (
    clearTimeout(typing),
    (typing = setTimeout(() => signal.aborted || searchNow(), 250))
  );
  search.onkeydown = ({ key }) => key === "Enter" && (searchNow(), search.blur());

  const menus = Object.keys(FACETS).map((name) => facetMenu(name, defaults));
  if (timed) menus.push(timeMenu());
  const switches = h("span.switches");
  const exports = of && menu([icon("download"), h("span.word", "Export")]);
  exports?.classList.add("end", "export");
  const bar = h(
    "div.filters",
    { role: "search" },
    h("label.search", icon("search"), search),
    button("facets", [icon("filter"), "Filter"], { class: "facets-switch", "aria-expanded": false }),
    h(
      "div.facets",
      menus.map(({ element }) => element),
      switches,
    ),
    exports,
  );

  function draw() {
    const filter = JSON.stringify(names.map(params));
    if (filter === shown) return;
    shown = filter;
    const query = queryOf(defaults);
    if (search.value.trim() !== (param("q") ?? "")) search.value = param("q") ?? "";
    for (const one of menus) one.draw();
    const filtered = isFiltered(names);
    bar.classList.toggle("filtered", filtered);
    const mine =
      of === "incidents" && button("mine", "Mine", { "aria-pressed": param("holder") === me.name });
    patch(switches, mine, filtered && button("clear", [icon("close"), "Clear"], { class: "plain" }));
    if (of) patch(exports.lastChild, h("p.quiet", `All ${of} that the filter shows`), downloads(query, of));
    onFilter(query);
  }

  handle(
    {
      search: () => search.select(),
      mine: () => change({ holder: param("holder") === me.name ? null : me.name }),
      clear: () => change(Object.fromEntries(names.map((name) => [name, null]))),
      widen: () => change({ level: "any", status: "any" }),
      facets: () => (bar.querySelector(".facets-switch").ariaExpanded = bar.classList.toggle("unfolded")),
      export: () => exports && ((exports.open = true), exports.querySelector("a").focus()),
    },
    signal,
  );
  onRoute(draw, signal);
  draw();
  return bar;
}

const downloads = (query, of) =>
  Object.entries(FORMATS).map(([format, label]) =>
    h("a", { href: address("/api/export", { ...query, of, format, zone: ZONE }), download: true }, label),
  );

function caption(element, title, words) {
  element.classList.toggle("set", words.length > 0);
  const value = words.length > 2 ? `${words.length} chosen` : words.join(", ");
  patch(element.firstChild, title, value && h("b", own(value)), icon("down"));
}

function facetMenu(name, defaults) {
  const { title, name: nameOf, offered, values: fixed } = FACETS[name];
  const element = menu(title);
  let values = fixed ?? [];

  function draw() {
    const ticked = chosen(name, defaults);
    const options = [...new Set([...values, ...ticked])].map((value) =>
      choice("checkbox", name, value, own(nameOf(value))),
    );
    patch(element.lastChild, options.length ? options : h("p.quiet", "None yet"));
    for (const box of element.querySelectorAll("input")) box.checked = ticked.includes(box.value);
    caption(element, title, !param(name) ? [] : ticked.length ? ticked.map(nameOf) : ["Any"]);
  }

  element.onchange = () => {
    const ticked = [...element.querySelectorAll("input:checked")].map((box) => box.value);
    change({ [name]: ticked.length || !defaults[name] ? ticked : "any" });
  };
  element.ontoggle = () => {
    if (element.open && offered) get("/choices").then((all) => draw((values = all[offered])), complain);
  };
  return { element, draw };
}

function timeMenu() {
  const ends = ["since", "until"].map((name) => h("input", { type: "datetime-local", name }));
  const presets = Object.keys(HOURS).sort((one, other) => one - other);
  const element = menu(
    "Time",
    presets.map((hours) => choice("radio", "hours", hours, HOURS[hours])),
    field("From", ends[0]),
    field("Until", ends[1]),
  );
  element.onchange = ({ target }) => {
    if (target.name === "hours") change({ hours: target.value, since: null, until: null });
    else change({ hours: null, [target.name]: fromField(target.value) });
  };

  function draw() {
    const [since, until] = ends.map((end) => timeIn(end.name));
    for (const end of ends) if (end !== document.activeElement) end.value = toField(timeIn(end.name));
    const hours = since || until ? null : (param("hours") ?? "");
    for (const radio of element.querySelectorAll("[type=radio]")) radio.checked = radio.value === hours;
    const words = [
      hours && HOURS[hours],
      since && `from ${clockOf(since)}`,
      until && `until ${clockOf(until)}`,
    ];
    caption(element, "Time", words.filter(Boolean));
  }
  return { element, draw };
}
