// The projection, and the coasts and borders that need no internet. The world is a unit square, as for web tiles.

const RADIANS = Math.PI / 180;

export const project = ({ lat, lon }) => ({
  x: lon / 360 + 0.5,
  y: 0.5 - Math.asinh(Math.tan(Math.max(-85, Math.min(85, lat)) * RADIANS)) / (2 * Math.PI),
});

export const unproject = ({ x, y }) => ({
  lat: Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) / RADIANS,
  lon: (x - 0.5) * 360,
});

export function boxAround(points) {
  const box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const { x, y } of points) {
    [box.left, box.right] = [Math.min(box.left, x), Math.max(box.right, x)];
    [box.top, box.bottom] = [Math.min(box.top, y), Math.max(box.bottom, y)];
  }
  return box;
}

export const NO_OUTLINES = { land: [], lakes: [], borders: [], countries: [] };
let loaded;

/** Each line of `land`, `lakes` and `borders` is `{points, box}`. */
export const outlines = () =>
  (loaded ??= fetch("/outlines.json")
    .then((response) => response.json())
    .then(({ land, lakes, borders, countries }) => ({
      land: land.map(decode),
      lakes: lakes.map(decode),
      borders: borders.map(decode),
      countries,
    }))
    .catch(() => ((loaded = null), NO_OUTLINES)));

/** The steps go east and north in turn, in hundredths of a degree. */
function decode(steps) {
  const points = [];
  for (let at = 0, lon = 0, lat = 0; at < steps.length; at += 2)
    points.push(project({ lon: (lon += steps[at]) / 100, lat: (lat += steps[at + 1]) / 100 }));
  return { points, box: boxAround(points) };
}
