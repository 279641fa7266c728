// Sources, workers, watched keywords and the trainer's runs.

import { on } from "../frame/live.js";
import { vitals } from "../frame/liveness.js";
import { get, me, post, put } from "../kit/api.js";
import { button, handle } from "../kit/commands.js";
import { field } from "../kit/dialog.js";
import { h, own, patch } from "../kit/dom.js";
import { age } from "../kit/time.js";
import { complain, toast } from "../kit/toast.js";
import { count, number, sentence } from "../kit/words.js";
import { card, page, table } from "./parts.js";
import { training } from "./training.js";

export function system(signal) {
  const parts = h("div.stack");
  const draw = () => vitals && patch(parts, sources(vitals), workers(vitals));
  on("status", draw, signal);
  draw();
  handle({ retire: (name) => post("/sources/retire", { name }).catch(complain) }, signal);
  return [page(h("div.columns", parts, keywords()), training())];
}

function sources({ sources, troubles }) {
  const row = ({ name, status, heard_at, posts }) => {
    const trouble = troubles.some(({ source }) => source === name);
    const word = trouble && ["live", "starting"].includes(status) ? "Silent" : sentence(status);
    const retire =
      me.role === "admin" &&
      (trouble || status === "done") &&
      button(`retire:${name}`, "Retire", { class: "plain" });
    return [
      own(name),
      [h(trouble ? "span.tag.due" : status === "done" ? "span.tag.closed" : "span.tag.sent", word), retire],
      heard_at ? age(heard_at) : "Never",
      number(posts),
    ];
  };
  return card(
    "Sources",
    sources.length
      ? table("Sources", ["Source", "State", "Last heard", "Posts"], sources.map(row))
      : h("p.quiet", "No source has reported."),
  );
}

function workers({ workers, pending }) {
  const rows = workers.map(({ name, model, lag }) => [own(name), own(model), number(lag)]);
  return card(
    ["Workers", h("small", `${count(pending, "post")} to assess`)],
    rows.length ? table("Workers", ["Worker", "Model", "Kafka lag"], rows) : h("p.fault", "None is running."),
  );
}

function keywords() {
  const admin = me.role === "admin";
  const box = h("textarea", { rows: 9, dir: "auto", readonly: true });
  const origin = h("span.quiet");
  const show = ({ words, from_settings }) => {
    box.value = words.join("\n");
    box.readOnly = !admin;
    origin.textContent = from_settings ? "These are from the settings." : "An admin set these.";
  };
  const save = (words) =>
    put("/keywords", { words })
      .then(show)
      .then(() => toast("The sources follow within seconds."), complain);
  const onsubmit = (event) => {
    event.preventDefault();
    if (!box.readOnly)
      save(
        box.value
          .split("\n")
          .map((word) => word.trim())
          .filter(Boolean),
      );
  };
  get("/keywords").then(show, complain);
  return card(
    "Watched keywords",
    h(
      "form.stack",
      { onsubmit },
      field("The live sources take posts that hold any of these. One word or phrase a line.", box),
      h(
        "div.choices",
        admin && [
          h("button.primary", "Save"),
          h("button", { type: "button", onclick: () => save(null) }, "Use the settings' own"),
        ],
        origin,
      ),
    ),
  );
}
