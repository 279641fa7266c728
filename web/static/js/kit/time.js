// Times are shown in the browser's zone. Ages go by the server's clock, since a phone's may be wrong.

import { h } from "./dom.js";

export const ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;
const format = (options) => new Intl.DateTimeFormat("en-GB", options).format;
const hours = { hour: "2-digit", minute: "2-digit" };
const [short, dated] = [format(hours), format({ day: "numeric", month: "short", ...hours })];
const whole = format({ dateStyle: "medium", timeStyle: "long" });
let skew = 0;

export const setClock = (serverTime) => (skew = Date.parse(serverTime) - Date.now());
export const now = () => Date.now() + skew;
export const hoursAgo = (count) => new Date(now() - count * 3_600_000).toISOString();

export function span(seconds) {
  const minutes = Math.floor(seconds / 60);
  if (minutes < 1) return "under 1 min";
  if (minutes < 60) return `${minutes} min`;
  if (minutes < 48 * 60) return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
  return `${Math.floor(minutes / 1440)} days`;
}

const ageOf = (time) => {
  const seconds = (now() - Date.parse(time)) / 1000;
  return seconds < 60 ? "just now" : `${span(seconds)} ago`;
};

export function clockOf(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date(now()).toDateString() ? short : dated)(date);
}

export const wholeOf = (time) => whole(new Date(time));
export const age = (time) => h("time.age", { datetime: time, title: wholeOf(time) }, ageOf(time));
export const clock = (time) => h("time", { datetime: time, title: wholeOf(time) }, clockOf(time));

/** To and from the value of a `datetime-local` field. */
export const toField = (time) =>
  time
    ? new Date(new Date(time) - new Date(time).getTimezoneOffset() * 60_000).toISOString().slice(0, 16)
    : "";
export const fromField = (value) => (value ? new Date(value).toISOString() : null);

setInterval(() => {
  for (const element of document.querySelectorAll("time.age"))
    element.firstChild.data = ageOf(element.dateTime);
}, 15_000);
