// Putting an incident on the map, or moving it.

import { attempt, perform } from "../incident/deeds.js";
import { textOf } from "../incident/text.js";
import { ask, field } from "../kit/dialog.js";
import { h } from "../kit/dom.js";
import { coordinates } from "../kit/words.js";
import { region, viewport } from "./viewport.js";

const PAIR = /^\s*(-?\d+(?:\.\d+)?)(?:\s*[,;]\s*|\s+)(-?\d+(?:\.\d+)?)\s*$/;

export const coordinatesField = (value) =>
  field(
    "Latitude, longitude",
    h("input", {
      name: "coordinates",
      value,
      placeholder: "6.9271, 79.8612",
      maxlength: 60,
      autocomplete: "off",
    }),
  );

function parse(text) {
  const [lat, lon] = PAIR.exec(text)?.slice(1).map(Number) ?? [];
  return Math.abs(lat) <= 90 && Math.abs(lon) <= 180 ? { lat, lon } : null;
}

/** Nothing if the field is empty. Throws if it cannot be read. */
export function readCoordinates(values) {
  const text = values.get("coordinates").trim();
  if (text && !parse(text))
    throw new Error("Give the latitude and then the longitude in degrees, like 6.9271, 79.8612.");
  return parse(text);
}

export async function askForPlace({ id, place, post }) {
  const { towns } = await region();
  const where = coordinatesField(place && coordinates(place));
  const typed = where.querySelector("input");
  const name = h("input", {
    name: "name",
    value: place?.name,
    list: "towns",
    maxlength: 200,
    dir: "auto",
    autocomplete: "off",
  });
  const note = () => (typed.value = coordinates(map.centre()));
  const map = viewport({
    label: "The pin is at the centre of this map",
    onPan: note,
    onTap: (spot) => (map.goTo(spot), note()),
  });
  map.element.append(h("span.crosshair"));
  typed.oninput = () => parse(typed.value) && map.goTo(parse(typed.value));
  name.onchange = () => {
    const town = towns.find((one) => one.name === name.value);
    if (town) (map.fit([town]), note());
  };
  const clear = () => (dialog.close(), attempt(`/incidents/${id}/move`, {}, `Took #${id} off the map`));
  const dialog = ask({
    title: `Where is #${id}?`,
    confirm: "Put the pin here",
    wide: true,
    content: [
      h("blockquote", textOf(post)),
      map.element,
      h("div.pair", field("Name of the place", name), where),
      h(
        "datalist",
        { id: "towns" },
        towns.map((town) => h("option", town.name)),
      ),
    ],
    extra: place && h("button", { type: "button", onclick: clear }, "Remove the pin"),
    submit(values) {
      const spot = readCoordinates(values);
      if (!spot) throw new Error("Move the map under the cross, or type the coordinates.");
      return perform(
        `/incidents/${id}/move`,
        { ...spot, name: values.get("name") || null },
        `Moved the pin of #${id}`,
      );
    },
  });
  map.element.firstChild.focus();
  if (place) map.fit([place]);
  else map.fitRegion();
}
