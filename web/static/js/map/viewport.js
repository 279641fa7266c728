// A map that pans and zooms by mouse, touch and keyboard.

import { get } from "../kit/api.js";
import { h } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { complain } from "../kit/toast.js";
import { paint } from "./paint.js";
import { NO_OUTLINES, boxAround, outlines, project, unproject } from "./world.js";

const [WIDEST, CLOSEST] = [2 ** 8, 2 ** 26];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const NO_REGION = { bounds: null, towns: [], tiles: null, tiles_credit: "" };
let asked;

export const region = () =>
  (asked ??= get("/region").catch((error) => (complain(error), (asked = null), NO_REGION)));

/** `onDraw(view)` places what lies over the map. `onPan()` and `onTap(place)` hear of the user's own moves. */
export function viewport({ label, onDraw, onPan, onTap }) {
  const canvas = h("canvas", {
    tabindex: 0,
    role: "img",
    "aria-label": `${label}. Arrow keys pan; plus and minus zoom.`,
  });
  const credit = h("p.credit", "GSHHG · GeoNames, CC BY 4.0");
  const control = (name, picture, onclick) =>
    h("button", { type: "button", "aria-label": name, title: name, onclick }, icon(picture));
  const controls = h(
    "div.map-controls",
    control("Zoom in", "plus", () => zoom(2)),
    control("Zoom out", "minus", () => zoom(0.5)),
  );
  const element = h("div.map", canvas, controls, credit);
  const ground = { ...NO_OUTLINES, region: NO_REGION };
  const fingers = new Map();
  let centre = { x: 0.5, y: 0.42 };
  let frame, travelled;

  const view = {
    width: 0,
    height: 0,
    scale: 1024,
    toScreen: ({ x, y }) => [
      (x - centre.x) * view.scale + view.width / 2,
      (y - centre.y) * view.scale + view.height / 2,
    ],
    toWorld: (x, y) => ({
      x: centre.x + (x - view.width / 2) / view.scale,
      y: centre.y + (y - view.height / 2) / view.scale,
    }),
  };

  function redraw() {
    frame ??= requestAnimationFrame(() => {
      frame = null;
      [view.width, view.height] = [element.clientWidth, element.clientHeight];
      paint(canvas, view, ground, redraw);
      onDraw?.(view);
    });
  }

  function moveTo({ x, y }, scale = view.scale) {
    centre = { x: Math.max(0, Math.min(1, x)), y: Math.max(0, Math.min(1, y)) };
    view.scale = Math.max(WIDEST, Math.min(CLOSEST, scale));
    redraw();
  }

  function pan(dx, dy) {
    moveTo(view.toWorld(view.width / 2 + dx, view.height / 2 + dy));
    onPan?.();
  }

  /** What is under the point `x`, `y` stays there. */
  function zoom(times, x = view.width / 2, y = view.height / 2) {
    const fixed = view.toWorld(x, y);
    moveTo(centre, view.scale * times);
    const [nowX, nowY] = view.toScreen(fixed);
    if (Math.hypot(nowX - x, nowY - y) > 0.01) pan(nowX - x, nowY - y);
  }

  /** Show all these places, but come no closer than `closest`. */
  function fit(places, closest = 2 ** 18) {
    if (!places.length) return;
    const { left, right, top, bottom } = boxAround(places.map(project));
    const room = (pixels, span) => Math.max(100, pixels - 120) / span;
    const scale = Math.min(
      closest,
      room(element.clientWidth, right - left),
      room(element.clientHeight, bottom - top),
    );
    moveTo({ x: (left + right) / 2, y: (top + bottom) / 2 }, scale);
  }

  canvas.onpointerdown = ({ pointerId, offsetX, offsetY }) => {
    canvas.setPointerCapture(pointerId);
    fingers.set(pointerId, [offsetX, offsetY]);
    travelled = fingers.size > 1 ? Infinity : 0;
  };
  canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
    const from = fingers.get(pointerId);
    if (!from) return;
    const other = [...fingers].find(([id]) => id !== pointerId)?.[1];
    fingers.set(pointerId, [x, y]);
    travelled += Math.hypot(x - from[0], y - from[1]);
    if (other)
      zoom(
        Math.hypot(x - other[0], y - other[1]) / (Math.hypot(from[0] - other[0], from[1] - other[1]) || 1),
        ...other,
      );
    else pan(from[0] - x, from[1] - y);
  };
  canvas.onpointerup = canvas.onpointercancel = ({ type, pointerId, offsetX, offsetY }) => {
    if (fingers.delete(pointerId) && type === "pointerup" && travelled < 5)
      onTap?.(unproject(view.toWorld(offsetX, offsetY)));
  };
  element.onwheel = (event) => {
    event.preventDefault();
    const { left, top } = element.getBoundingClientRect();
    zoom(2 ** Math.max(-1, Math.min(1, -event.deltaY / 250)), event.clientX - left, event.clientY - top);
  };
  element.onkeydown = (event) => {
    const [way, times] = [ARROWS[event.key], { "+": 2, "=": 2, "-": 0.5 }[event.key]];
    if ((!way && !times) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (way) pan(...way.map((unit) => unit * (event.shiftKey ? 5 : 40)));
    else zoom(times);
  };

  new ResizeObserver(redraw).observe(element);
  const themes = new MutationObserver(() => (element.isConnected ? redraw() : themes.disconnect()));
  themes.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  outlines().then((found) => redraw(Object.assign(ground, found)));
  region().then((found) => {
    ground.region = found;
    if (found.tiles_credit) credit.prepend(`${found.tiles_credit} · `);
    redraw();
  });

  async function fitRegion() {
    const [west, south, east, north] = (await region()).bounds ?? [-150, -50, 170, 65];
    fit([
      { lat: south, lon: west },
      { lat: north, lon: east < west ? 180 : east },
    ]);
  }

  return {
    element,
    view,
    fit,
    fitRegion,
    addControl: (...parts) => controls.append(control(...parts)),
    centre: () => unproject(centre),
    goTo: (place) => moveTo(project(place)),
  };
}
