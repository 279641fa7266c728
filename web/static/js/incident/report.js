// The form for a phone or radio report.

import { post } from "../kit/api.js";
import { ask, choice, choices, field } from "../kit/dialog.js";
import { h } from "../kit/dom.js";
import { toast } from "../kit/toast.js";
import { LEVELS, NEEDS } from "../kit/words.js";
import { coordinatesField, readCoordinates } from "../map/place.js";
import { incidentLink } from "./history.js";

// Kept until it is filed, so that a stray Escape or a dropped connection loses nothing that a caller said.
let draft = null;

function blank() {
  const line = (name) => h("input", { name, maxlength: 200, dir: "auto", autocomplete: "off" });
  return h(
    "div.stack",
    h("input", {
      type: "hidden",
      name: "token",
      value: crypto.getRandomValues(new Uint32Array(4)).join("-"),
    }),
    field(
      "What was said",
      h("textarea", {
        name: "text",
        required: true,
        autofocus: true,
        rows: 4,
        maxlength: 20_000,
        dir: "auto",
      }),
    ),
    h(
      "div.pair",
      field("Caller's name, number or call sign", line("caller")),
      choices(
        "Came by",
        choice("radio", "source", "phone", "Phone", true),
        choice("radio", "source", "radio", "Radio"),
      ),
    ),
    choices(
      "Level",
      choice("radio", "level", "", "Urgent, or higher if the model says", true),
      [3, 2, 1].map((level) => choice("radio", "level", level, `${level} ${LEVELS[level]}`)),
    ),
    choices(
      "Needs",
      Object.entries(NEEDS).map(([need, name]) => choice("checkbox", "needs", need, name)),
    ),
    h("div.pair", field("Place", line("place")), coordinatesField()),
  );
}

export function takeReport() {
  draft ??= blank();
  ask({
    title: "Take a report",
    confirm: "File the report",
    wide: true,
    content: draft,
    async submit(values) {
      const { text, source, caller, level, place, token } = Object.fromEntries(values);
      const { incident } = await post("/reports", {
        text,
        source,
        token,
        caller: caller || null,
        level: level ? Number(level) : null,
        needs: values.getAll("needs"),
        place: place || null,
        ...readCoordinates(values),
      });
      draft = null;
      toast(["Filed as ", incidentLink(incident)]);
    },
  });
}
