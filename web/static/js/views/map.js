// The incidents that have a place. Pins that would overlap are drawn as one.

import { filterBar } from "../frame/filters.js";
import { follow, on } from "../frame/live.js";
import { choose, incidentPane } from "../incident/pane.js";
import { get, paced } from "../kit/api.js";
import { button, handle } from "../kit/commands.js";
import { h, patch } from "../kit/dom.js";
import { complain } from "../kit/toast.js";
import { ACTIVE, LEVELS, STATUSES, count } from "../kit/words.js";
import { region, viewport } from "../map/viewport.js";
import { project } from "../map/world.js";

const APART = 36; // pixels
const STREETS = 2 ** 23; // pixels across the world
const MOST = 2000; // the server's limit

export function map(signal) {
  const layer = h("div.pins");
  const sums = h("p.sums");
  const chart = viewport({ label: "Map of incidents", onDraw: drawPins });
  let pins = [];
  let groups = [];
  let query, chosen, framed, regionSet;

  function drawPins() {
    groups = cluster(pins, chart.view);
    patch(
      layer,
      groups.map((group) => marker(group, chosen)),
    );
  }

  const frame = () =>
    pins.length
      ? chart.fit(
          pins.map(({ place }) => place),
          pins.length > 1 ? STREETS : undefined,
        )
      : chart.fitRegion();
  const load = paced(async () => {
    if (signal.aborted) return;
    try {
      [pins, regionSet] = [await get("/pins", query), Boolean((await region()).bounds)];
    } catch (error) {
      return complain(error);
    }
    if (!framed) frame();
    framed = pins.length > 0 || framed;
    drawPins();
    patch(
      sums,
      h(
        "span",
        pins.length < MOST
          ? `${count(pins.length, "incident")} with a place`
          : `The ${MOST} most urgent with a place`,
      ),
      h("span", h("i.pin.sample.unsure"), " unsure"),
      h("span", h("i.pin.sample.taken"), " claimed or dispatched"),
      !regionSet && h("span", "Set desk.countries to place towns that posts name."),
    );
  }, 1000);

  /** A group that zooming cannot part gives its incidents in turn. */
  function open(id) {
    const { members } = groups.find(({ members }) => members[0].incident === Number(id));
    const places = members.map(({ place }) => place);
    const parts = cluster(members, { ...chart.view, scale: STREETS }, true).length > 1;
    if (parts) return chart.fit(places, STREETS);
    choose(
      "incident",
      members[(members.findIndex(({ incident }) => incident === chosen) + 1) % members.length].incident,
    );
  }

  function step(by) {
    const pin = pins[pins.findIndex(({ incident }) => incident === chosen) + Number(by)];
    if (pin) (choose("incident", pin.incident), chart.goTo(pin.place));
  }

  chart.addControl("Show them all", "whole", frame);
  chart.element.append(layer);
  handle({ pin: open, step }, signal);
  on(
    "changes",
    ({ changed, gone, reset }) =>
      (reset || changed.some(({ place }) => place) || touches(changed, gone)) && load(),
    signal,
  );
  const touches = (changed, gone) =>
    pins.some(({ incident }) => gone.includes(incident) || changed.some(({ id }) => id === incident));
  const bar = filterBar({
    defaults: { level: ["3", "2"], status: ACTIVE },
    of: "incidents",
    onFilter: (wanted) => (follow((query = wanted)), load()),
    signal,
  });
  const pane = incidentPane({ onChoice: (id) => drawPins((chosen = id)), signal });
  return [bar, h("div.split.mapped", h("section.list", { "aria-label": "Map" }, sums, chart.element), pane)];
}

map.follows = true;

/** The pins come most urgent first, so the first of a group speaks for it. */
function cluster(pins, view, everywhere = false) {
  const groups = [];
  for (const pin of pins) {
    const point = project(pin.place);
    const [x, y] = view.toScreen(point);
    if (!everywhere && (x < 0 || y < 0 || x > view.width || y > view.height)) continue;
    const near = groups.find(
      (group) => Math.hypot(group.point.x - point.x, group.point.y - point.y) * view.scale < APART,
    );
    if (near) near.members.push(pin);
    else groups.push({ point, x, y, members: [pin] });
  }
  return groups;
}

function marker({ x, y, members }, chosen) {
  const [{ incident, level, status, place }] = members;
  const unsure = members.every((pin) => !pin.place.sure);
  const taken = members.every((pin) => pin.status !== "open");
  const what =
    members.length > 1
      ? `${members.length} incidents, the worst ${LEVELS[level]}`
      : `#${incident}, ${LEVELS[level]}, ${STATUSES[status]}`;
  const label = [what, place.name, unsure && "unsure place"].filter(Boolean).join(", ");
  const sign = h(
    "span",
    { "aria-hidden": true },
    level,
    unsure && "?",
    members.length > 1 && h("small", members.length),
  );
  return button(`pin:${incident}`, [sign, h("span.unseen", label)], {
    class: ["pin", unsure && "unsure", taken && "taken"].filter(Boolean).join(" "),
    style: { left: `${Math.round(x)}px`, top: `${Math.round(y)}px` },
    "data-level": level,
    "aria-current": members.some((pin) => pin.incident === chosen) || null,
    title: label,
  });
}
