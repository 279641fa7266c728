// The one connection to the server's events. It resumes from its cursor, so nothing is missed.

import { address, get } from "../kit/api.js";

const SILENCE_MS = 10_000; // the server speaks every three seconds
const RETRY_MS = 1500;

/** Emits `changes`, `alarm`, `status` and `lost`. */
const events = new EventTarget();
const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
let source, timer, cursor, filter;
// A browser allows six connections to a server, so of the hidden tabs only one listens, for the alarm.
let sentry = !navigator.locks;

export const on = (name, listener, signal) =>
  events.addEventListener(name, (event) => listener(event.detail), { signal });

export function startLive(from) {
  cursor = from;
  navigator.locks?.request("sentry", () => {
    sentry = true;
    if (!source) connect();
    return new Promise(() => {});
  });
  document.addEventListener("visibilitychange", connect);
  addEventListener("online", connect);
  addEventListener("offline", lose);
}

/** From now on, `changes` are sorted by whether they match this filter. */
export function follow(query) {
  filter = query;
  connect();
}

function disconnect() {
  clearTimeout(timer);
  source?.close();
  source = null;
}

function connect() {
  disconnect();
  if (!filter || (document.hidden && !sentry)) return;
  source = new EventSource(address("/api/live", { ...filter, cursor }));
  source.onerror = lose;
  timer = setTimeout(lose, SILENCE_MS);
  for (const name of ["changes", "alarm", "status"]) {
    source.addEventListener(name, ({ data }) => {
      clearTimeout(timer);
      timer = setTimeout(lose, SILENCE_MS);
      const detail = JSON.parse(data);
      if (name === "changes") cursor = detail.cursor;
      emit(name, detail);
    });
  }
}

function lose() {
  disconnect();
  emit("lost");
  timer = setTimeout(connect, RETRY_MS);
  // An event stream does not say why it was refused. If the session has ended, this brings up the sign-in form.
  get("/session").catch(() => {});
}
