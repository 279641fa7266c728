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

let loaded;

/** Each outline of each country, as `{points, box, name}`. The largest of a country carries its name. */
export const outlines = () =>
  (loaded ??= fetch(new URL("world.json", import.meta.url))
    .then((response) => response.json())
    .then(decode)
    .catch(() => ((loaded = null), [])));

// TopoJSON: an arc is a list of steps, and a ring a list of arcs, where ~n is arc n backwards.
function decode({ transform: { scale, translate }, arcs, objects }) {
  const lines = arcs.map((steps) => {
    let [x, y] = [0, 0];
    return steps.map(([dx, dy]) =>
      project({ lon: (x += dx) * scale[0] + translate[0], lat: (y += dy) * scale[1] + translate[1] }),
    );
  });
  return objects.countries.geometries.flatMap(({ type, arcs: shape, properties: { name } }) => {
    if (name === "Antarctica") return [];
    const rings = (type === "Polygon" ? [shape] : shape).map(([outer]) => {
      const points = unbroken(outer.flatMap((arc) => (arc < 0 ? [...lines[~arc]].reverse() : lines[arc])));
      return { points, box: boxAround(points) };
    });
    const area = ({ box }) => (box.right - box.left) * (box.bottom - box.top);
    rings.reduce((one, other) => (area(other) > area(one) ? other : one)).name = name;
    return rings;
  });
}

/** A ring that crosses the 180th meridian runs on past the edge, and not back across the world. */
function unbroken(points) {
  let before = points[0].x;
  const joined = points.map(({ x, y }) => ({ x: (before = x - Math.round(x - before)), y }));
  const { left, right } = boxAround(joined);
  return joined.map(({ x, y }) => ({ x: x - Math.floor((left + right) / 2), y }));
}
