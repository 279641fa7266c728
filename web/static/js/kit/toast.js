// Brief news at the foot of the page.

import { h } from "./dom.js";

const MOST = 3;
export const toasts = h("div.toasts", { role: "status" });

export function toast(message, { action, bad = false } = {}) {
  const note = h(bad ? "div.toast.bad" : "div.toast", h("span", message), action);
  const expire = () => (note.matches(":hover, :focus-within") ? setTimeout(expire, 2000) : note.remove());
  // Only the newest action is what Undo takes back.
  for (const old of toasts.querySelectorAll(".toast:not(.bad)")) old.remove();
  toasts.append(note);
  if (toasts.children.length > MOST) toasts.firstChild.remove();
  setTimeout(expire, bad ? 12_000 : 8000);
}

export const complain = (error) => toast(error.message, { bad: true });
