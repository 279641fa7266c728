import { svg } from "./dom.js";

const PATHS = {
  alert: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1",
  back: "M10 3 5 8l5 5",
  check: "m3 8.5 3.2 3.2L13 4.5",
  close: "m4 4 8 8M12 4l-8 8",
  copies: "M5.5 5.5h8v8h-8zM10.5 3v-.5h-8v8H3",
  down: "m4.5 6.5 3.5 3.5 3.5-3.5",
  download: "M8 2.5v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  filter: "M2.5 4h11M4.5 8h7M6.5 12h3",
  minus: "M3 8h10",
  mute: "M2 6v4h2.5L8 13V3L4.5 6zM11 6l3.5 4M14.5 6 11 10",
  out: "M6 3.5H3v9.5h9.5v-3M9 3h4v4M13 3 7.5 8.5",
  person: "M8 7.5a2.5 2.5 0 1 0 0-5 2.5 2.5 0 0 0 0 5zM3 13.5c.4-2.4 2.4-3.7 5-3.7s4.6 1.3 5 3.7",
  phone: "M3 2.5h2.5l1 3L5 6.8a8 8 0 0 0 4.2 4.2l1.3-1.5 3 1V13c-5.5 1.5-12-5-10.5-10.5z",
  pin: "M8 14.5S3.5 10 3.5 6.5a4.5 4.5 0 0 1 9 0C12.5 10 8 14.5 8 14.5zM8 8a1.5 1.5 0 1 0 0-3 1.5 1.5 0 0 0 0 3z",
  plus: "M8 3v10M3 8h10",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zM10.5 10.5l3.5 3.5",
  sent: "M2 8h11M9 4l4 4-4 4",
  sound: "M2 6v4h2.5L8 13V3L4.5 6zM10.5 6a3 3 0 0 1 0 4M12.5 4a6 6 0 0 1 0 8",
  up: "M8 13V3M4 7l4-4 4 4",
  whole: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
};

export const icon = (name) =>
  svg("svg", { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
