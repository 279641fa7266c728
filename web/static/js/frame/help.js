import { KEYS } from "../kit/commands.js";
import { ask, choice } from "../kit/dialog.js";
import { h } from "../kit/dom.js";

export function showHelp() {
  const keys = (key) => key.split(/ |\+/).map((part) => h("kbd", part.replace("Escape", "Esc")));
  const topics = Object.entries(KEYS).map(([topic, rows]) =>
    h(
      "section",
      h("h3", topic),
      h(
        "dl",
        rows.map(([key, , meaning]) => [h("dt", keys(key)), h("dd", meaning)]),
      ),
    ),
  );
  const enabled = choice("checkbox", "keys", "on", "Use these keys", localStorage.getItem("keys") !== "off");
  enabled.onchange = ({ target }) => localStorage.setItem("keys", target.checked ? "on" : "off");
  ask({ title: "Keyboard shortcuts", content: [h("div.keys", topics), enabled], wide: true });
}
