// Modal sheets, and the menus that drop from a button.

import { h } from "./dom.js";
import { icon } from "./icons.js";

/**
 * Show a form. `submit(values, form)` may throw, which keeps the sheet open and shows why.
 * With no `submit` the sheet only shows its content.
 */
export function ask({ title, content, confirm = "Save", submit, extra, wide = false }) {
  const fault = h("p.fault", { role: "alert" });
  const send = submit && h("button.primary", confirm);
  const close = h(
    "button.plain",
    { type: "button", "aria-label": "Close", onclick: () => dialog.close() },
    icon("close"),
  );
  const form = h(
    "form",
    h("div.sheet-head", h("h2", title), close),
    h("div.sheet-body", { tabindex: submit ? null : 0 }, content),
    submit && h("div.sheet-foot", fault, extra, send),
  );
  const dialog = h(
    wide ? "dialog.wide" : "dialog",
    { "aria-label": title, onclose: () => dialog.remove() },
    form,
  );
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!send || send.ariaBusy) return;
    send.ariaBusy = "true";
    try {
      await submit(new FormData(form), form);
      dialog.close();
    } catch (error) {
      fault.textContent = error.message;
    }
    send.ariaBusy = null;
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", hint));

export const choice = (type, name, value, label, checked = false) =>
  h("label.choice", h("input", { type, name, value, checked }), label);

export const choices = (legend, ...options) => h("fieldset", h("legend", legend), h("div.choices", options));

export const menu = (summary, ...content) =>
  h("details.menu", h("summary", summary), h("div.panel", content));

const openMenus = () => [...document.querySelectorAll("details.menu[open]")];

for (const kind of ["click", "focusin"]) {
  addEventListener(kind, ({ target }) => {
    const chosen = kind === "click" && target.closest?.(".panel :is(a, button)");
    for (const open of openMenus()) if (chosen || !open.contains(target)) open.open = false;
  });
}

document.addEventListener("keydown", (event) => {
  for (const open of event.key === "Escape" ? openMenus() : []) {
    open.open = false;
    open.firstChild.focus();
    event.preventDefault();
  }
});
