// Draws the ground under the pins: land, the team's tiles if there are any, names and a scale.

import { project, unproject } from "./world.js";

const TILE = 256;
const DEEPEST_TILES = 18;
const KEPT_TILES = 300;
const EQUATOR_METRES = 40_075_017;
const tiles = new Map();

/** `view` has `width`, `height`, `scale` (pixels across the world), and `toScreen` and `toWorld`. */
export function paint(canvas, view, { land, lakes, borders, countries, region }, again) {
  const style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  [canvas.width, canvas.height] = [view.width * devicePixelRatio, view.height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineJoin = "round";
  const [near, far] = [view.toWorld(0, 0), view.toWorld(view.width, view.height)];
  const seen = ({ box }) =>
    box.right > near.x &&
    box.left < far.x &&
    box.bottom > near.y &&
    box.top < far.y &&
    (box.right - box.left + box.bottom - box.top) * view.scale > 2;

  pen.strokeStyle = colour("border");
  for (const [lines, fill] of [[land, colour("land")], [lakes, colour("sea")], [borders]])
    for (const { points } of lines.filter(seen)) trace(pen, points, view, fill);
  const covered = region.tiles && paintTiles(pen, view, region.tiles, near, far, again);

  const write = labeller(pen, view, colour);
  if (!covered) {
    pen.font = `600 11px ${style.fontFamily}`;
    for (const country of countries) {
      // Close in, the name would hide the largest town's.
      const pixels = ((country.km * 1000) / EQUATOR_METRES) * view.scale;
      if (pixels > 45 && (pixels < 250 || !region.towns.length))
        write(country.name.toUpperCase(), project(country), false);
    }
  }
  pen.font = `12px ${style.fontFamily}`;
  for (const town of region.towns)
    if (!covered || town.origin === "team") write(town.name, project(town), true);
  paintScale(pen, view, colour);
}

function trace(pen, points, view, fill) {
  let last = [Infinity, Infinity];
  pen.beginPath();
  for (const point of points) {
    const at = view.toScreen(point);
    if (Math.abs(at[0] - last[0]) + Math.abs(at[1] - last[1]) > 1.5) pen.lineTo(...(last = at));
  }
  pen.lineTo(...view.toScreen(points.at(-1)));
  if (fill) ((pen.fillStyle = fill), pen.fill());
  pen.stroke();
}

/** True if any tile has come. Until then, or with the tile server away, the coarse land shows. */
function paintTiles(pen, view, template, near, far, again) {
  const z = Math.max(0, Math.min(DEEPEST_TILES, Math.round(Math.log2(view.scale / TILE))));
  const across = 2 ** z;
  let painted = false;
  for (let x = Math.max(0, Math.floor(near.x * across)); x < Math.min(across, far.x * across); x++) {
    for (let y = Math.max(0, Math.floor(near.y * across)); y < Math.min(across, far.y * across); y++) {
      const src = template.replace("{z}", z).replace("{x}", x).replace("{y}", y);
      if (!tiles.has(src)) tiles.set(src, Object.assign(new Image(), { src, onload: again }));
      if (tiles.size > KEPT_TILES) tiles.delete(tiles.keys().next().value);
      if (!tiles.get(src).naturalWidth) continue;
      const size = view.scale / across + 0.5;
      pen.drawImage(tiles.get(src), ...view.toScreen({ x: x / across, y: y / across }), size, size);
      painted = true;
    }
  }
  return painted;
}

/** Writes each name unless an earlier one is in its way. */
function labeller(pen, view, colour) {
  const taken = [];
  return (name, point, dot) => {
    const [x, y] = view.toScreen(point);
    if (x < 0 || y < 0 || x > view.width || y > view.height) return;
    const width = pen.measureText(name).width;
    const left = dot ? x + 6 : x - width / 2;
    if (
      taken.some(
        (other) => Math.abs(other.y - y) < 30 && left < other.right + 30 && left + width > other.left - 30,
      )
    )
      return;
    taken.push({ y, left, right: left + width });
    [pen.strokeStyle, pen.fillStyle, pen.lineWidth] = [colour("land"), colour("quiet"), 3];
    pen.strokeText(name, left, y + 4);
    pen.fillText(name, left, y + 4);
    if (dot) pen.fillRect(x - 1.5, y - 1.5, 3, 3);
  };
}

function paintScale(pen, view, colour) {
  const { lat } = unproject(view.toWorld(0, view.height / 2));
  const perPixel = (EQUATOR_METRES * Math.cos((lat * Math.PI) / 180)) / view.scale;
  const power = 10 ** Math.floor(Math.log10(perPixel * 120));
  const metres = power * [5, 2, 1].find((times) => times * power <= perPixel * 120);
  pen.fillStyle = colour("ink");
  pen.fillRect(12, view.height - 34, metres / perPixel, 2);
  pen.fillText(metres < 1000 ? `${metres} m` : `${metres / 1000} km`, 12, view.height - 40);
}
