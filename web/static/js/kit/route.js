// The address holds the view, its filter and the chosen incident, so that any of them can be shared.

import { address } from "./api.js";

const listeners = new Set();
const announce = () => [...listeners].forEach((listener) => listeners.has(listener) && listener());

export const param = (name) => new URLSearchParams(location.search).get(name);
export const params = (name) => new URLSearchParams(location.search).getAll(name);

export function onRoute(listener, signal) {
  listeners.add(listener);
  signal?.addEventListener("abort", () => listeners.delete(listener));
}

export function visit(url, { replace = false, state = null } = {}) {
  history[replace ? "replaceState" : "pushState"](state, "", url);
  announce();
}

/** Change some parameters and keep the rest. Null takes one out. */
export function change(changes, options) {
  const kept = [...new URLSearchParams(location.search).keys()].map((name) => [name, params(name)]);
  visit(address("/", { ...Object.fromEntries(kept), ...changes }), options);
}

addEventListener("popstate", announce);
addEventListener("click", (event) => {
  const link = event.target.closest?.('a[href="/"], a[href^="/?"]');
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(link.href);
});
