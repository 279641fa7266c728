// A list that keeps still while someone is reading it or pointing at it.
//
// While it is held, rows change in place and keep their height; one that has left is struck out;
// and newcomers wait behind a button that says how many and how urgent they are.

import { button, handle } from "../kit/commands.js";
import { h, onPhone, patch } from "../kit/dom.js";
import { icon } from "../kit/icons.js";

const AFTER_TOUCH_MS = 8000;

/** `row(item)` gives a row's content, `idOf(item)` its key, `href(id)` its address. `choose(id)` is told of a choice. */
export function steadyList({ label, row, idOf, href, choose, signal }) {
  const list = h("ol.rows", { "aria-label": label });
  const foot = h("div.list-foot");
  const scroller = h("div.scroller", list, foot);
  const waiting = h("div.waiting");
  const rows = new Map(); // by id: {element, item}
  let items = [];
  let chosen = null;
  let pointing = false;
  let behind = false;
  let touchedAt = -Infinity;

  const held = () => pointing || scroller.scrollTop > 0 || performance.now() - touchedAt < AFTER_TOUCH_MS;
  const shownIds = () => [...list.children].map((element) => Number(element.dataset.id));

  function fill(item) {
    const id = idOf(item);
    if (!rows.has(id)) rows.set(id, { element: h("li", { "data-id": id }, h("a.row", { href: href(id) })) });
    const entry = rows.get(id);
    if (entry.item !== item) patch(entry.element.firstChild, row(item));
    entry.item = item;
    entry.element.dataset.level = item.level;
    entry.element.dataset.status = item.status ?? "";
    return entry.element;
  }

  function draw(force = false) {
    const still = !force && rows.size > 0 && held();
    const wanted = new Set(items.map(idOf));
    behind = still;
    const heights = [...list.children].map((element) =>
      still ? `${element.getBoundingClientRect().height}px` : "",
    );
    heights.forEach((height, index) => (list.children[index].style.height = height));
    const late = still ? keepStill() : arrange(wanted);
    for (const [id, { element }] of rows) {
      element.classList.toggle("left", !wanted.has(id));
      element.firstChild.ariaCurrent = id === chosen ? "true" : null;
      element.firstChild.tabIndex =
        id === chosen || (!rows.has(chosen) && element === list.firstChild) ? 0 : -1;
    }
    const extreme = late.filter(({ level }) => level === 3).length;
    const news = [icon("up"), `${late.length} new`, extreme > 0 && `, ${extreme} extreme`];
    patch(waiting, late.length > 0 && button("catch-up", news, { class: extreme ? "extreme" : "primary" }));
  }

  /** Gives the items that must wait. Those that belong below every row disturb nothing, and come in. */
  function keepStill() {
    const last = items.findLastIndex((item) => rows.has(idOf(item)));
    const late = [];
    items.forEach((item, index) => {
      if (rows.has(idOf(item))) {
        if (item.level === 3 && rows.get(idOf(item)).placedAs < 3) late.push(item);
        fill(item);
      } else if (last >= 0 && index > last) list.append(fill(item));
      else late.push(item);
    });
    return late;
  }

  function arrange(wanted) {
    const elements = items.map(fill);
    // The chosen row stays where it was until the operator moves on, so that they see what they did.
    if (rows.has(chosen) && !wanted.has(chosen))
      elements.splice(shownIds().indexOf(chosen), 0, rows.get(chosen).element);
    for (const [id, entry] of rows) {
      entry.placedAs = entry.item.level;
      if (!wanted.has(id) && id !== chosen) (entry.element.remove(), rows.delete(id));
    }
    const focused = document.activeElement;
    elements.forEach(
      (element, index) =>
        list.children[index] !== element && list.insertBefore(element, list.children[index] ?? null),
    );
    if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
    return [];
  }

  function step(by) {
    const ids = shownIds();
    const id = ids[ids.indexOf(chosen) + Number(by)] ?? (rows.has(chosen) ? undefined : ids[0]);
    if (id === undefined) return;
    choose(id);
    rows.get(id).element.firstChild.focus({ preventScroll: true });
    rows.get(id).element.scrollIntoView({ block: "nearest" });
  }

  list.onpointermove = ({ pointerType }) => (pointing = pointerType !== "touch");
  list.onpointerleave = () => (pointing = false);
  scroller.addEventListener("touchstart", () => (touchedAt = performance.now()), { passive: true });
  list.onclick = (event) => {
    const id = event.target.closest("li")?.dataset.id;
    if (!id || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose(Number(id));
  };
  list.onkeydown = (event) => {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (by) (event.preventDefault(), step(by));
  };
  handle({ step, "catch-up": () => (draw(true), scroller.scrollTo(0, 0)) }, signal);
  const timer = setInterval(() => behind && !held() && draw(), 500);
  signal.addEventListener("abort", () => clearInterval(timer));

  return {
    element: h("section.list", { "aria-label": label }, waiting, scroller),
    foot,
    step,
    held,
    item: (id) => rows.get(id)?.item,
    ids: shownIds,
    /** `fresh` starts again, as for a new filter. */
    show(latest, fresh = false) {
      items = latest;
      if (fresh) (rows.clear(), list.replaceChildren(), scroller.scrollTo(0, 0));
      draw();
    },
    /** Redraw one row that is showing, whether or not it is still listed. */
    touch(item) {
      if (!rows.has(idOf(item))) return;
      draw();
      fill(item);
    },
    mark(id) {
      const before = rows.get(chosen);
      chosen = id;
      draw();
      if (id === null && onPhone()) before?.element.firstChild.focus({ preventScroll: true });
    },
  };
}
