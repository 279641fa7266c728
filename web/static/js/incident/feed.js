// The first so many incidents that match a filter, kept up to date by the live stream.

import { follow, on } from "../frame/live.js";
import { get } from "../kit/api.js";

const PAGE = 50;
const ORDERS = {
  urgent: (one, other) => one.rank - other.rank || one.id - other.id,
  newest: (one, other) => other.id - one.id,
};

/** Calls `show(items, {more, fresh})` with each new state, and `fail(error)` while the list cannot be had. */
export function feed({ order, show, fail, signal }) {
  const compare = ORDERS[order];
  let query, size, loading, retry;
  let items = [];
  let more = false;
  let fresh = false;
  let backlog = [];

  async function load() {
    const mine = (loading = {});
    clearTimeout(retry);
    backlog = [];
    try {
      const loaded = new Map();
      let page = {};
      do {
        page = await get("/incidents", {
          ...query,
          order,
          after: page.next,
          limit: Math.min(200, size - loaded.size),
        });
        for (const item of page.items) loaded.set(item.id, item);
      } while (page.next && loaded.size < size && loading === mine);
      if (loading !== mine || signal.aborted) return;
      [items, more, loading] = [[...loaded.values()], page.next !== null, null];
      apply(backlog);
    } catch (error) {
      if (loading !== mine || signal.aborted) return;
      fail(error);
      if (error.status !== 422) retry = setTimeout(load, 2000);
    }
  }

  function apply(batches) {
    const known = new Map(items.map((item) => [item.id, item]));
    // Past the last one loaded there may be others that we have not seen, so the list must not run on.
    const edge = more && items.at(-1);
    for (const { changed, gone } of batches) {
      for (const id of gone) known.delete(id);
      for (const item of changed) if (!(known.get(item.id)?.version > item.version)) known.set(item.id, item);
    }
    items = [...known.values()].filter((item) => !edge || compare(item, edge) <= 0).sort(compare);
    more ||= items.length > size;
    items = items.slice(0, size);
    show(items, { more, fresh });
    fresh = false;
    if (more && batches.length && items.length < size - PAGE / 2) load();
  }

  on(
    "changes",
    (changes) => (changes.reset ? load() : loading ? backlog.push(changes) : apply([changes])),
    signal,
  );
  signal.addEventListener("abort", () => clearTimeout(retry));

  return {
    filter(wanted) {
      [query, size, fresh] = [wanted, PAGE, true];
      follow(query);
      load();
    },
    extend() {
      size += PAGE;
      load();
    },
  };
}
