// Every post, flagged or not; and the review of those that the model is least sure of.

import { filterBar } from "../frame/filters.js";
import { handleCorrections } from "../incident/corrections.js";
import { busy, onSettled } from "../incident/deeds.js";
import { postBody, postHead } from "../incident/detail.js";
import { choose, nothingChosen, unchoose } from "../incident/pane.js";
import { postRow } from "../incident/rows.js";
import { steadyList } from "../incident/steady-list.js";
import { get, keepDoing, paced } from "../kit/api.js";
import { button, handle } from "../kit/commands.js";
import { h, onPhone, patch } from "../kit/dom.js";
import { onRoute, param } from "../kit/route.js";
import { count } from "../kit/words.js";

const PAGE = 50;

/** `load(query, after)` gives a page. `brisk` is for review: the list is fixed, and a level moves on. */
function browse({ view, hint, load, brisk }, signal) {
  const list = steadyList({
    label: "Posts",
    row: postRow,
    idOf: ({ pk }) => pk,
    href: (pk) => `/?view=${view}&post=${pk}`,
    choose: (pk) => choose("post", pk),
    signal,
  });
  const [head, body] = [
    h("div.detail-top"),
    h("div.detail-body", { tabindex: 0, role: "group", "aria-label": "Details" }),
  ];
  const pane = h("section.detail", { "aria-label": "Post", tabindex: -1 }, head, body);
  const touched = new Set();
  let query, next, post, loading;
  let items = [];

  async function fetchPage({ after, fresh = false } = {}) {
    const mine = (loading = {});
    const page = await load(query, after).catch((error) => error);
    if (loading !== mine || signal.aborted) return;
    loading = null;
    if (page instanceof Error)
      return patch(list.foot, h("p.fault", page.message), button("again", "Try again"));
    [items, next] = [after ? [...items, ...page.items] : page.items, page.next];
    list.show(items, fresh);
    patch(
      list.foot,
      page.unindexed > 0 && h("p.quiet", `${count(page.unindexed, "new post")} cannot be searched yet.`),
      next
        ? button("more", "Look further back")
        : !items.length && h("div.blank", h("p", "Nothing matches.")),
      brisk && button("again", "Fetch more to review"),
    );
  }

  function show(latest) {
    post = latest;
    pane.classList.toggle("open", Boolean(post));
    patch(head, post && postHead(post));
    patch(body, post ? postBody(post) : nothingChosen("a post"));
  }

  function update(latest) {
    items = items.map((item) => (item.pk === latest.pk ? latest : item));
    list.show(items);
    list.touch(latest);
    if (latest.pk === chosen()) show(latest);
  }

  /** A refusal or an undo leaves the server's copy unlike ours. */
  const reread = paced(async () => {
    const pks = new Set([chosen(), ...[...touched].slice(-5)].filter(Boolean));
    const latest = await Promise.all([...pks].map((pk) => get(`/posts/${pk}`).catch(() => null)));
    if (!busy() && !signal.aborted) for (const one of latest) if (one) update(one);
  }, 100);

  const chosen = () => Number(param("post")) || null;
  function route() {
    if (post !== undefined && chosen() === (post?.pk ?? null)) return;
    show(list.item(chosen()) ?? null);
    list.mark(chosen());
    if (post && onPhone()) pane.focus();
    if (chosen() && !post) reread();
  }

  handleCorrections({
    current: () => post,
    changed(latest, correction) {
      touched.delete(latest.pk);
      touched.add(latest.pk);
      update(latest);
      if (brisk && "level" in correction) list.step(1);
    },
    erased: reread,
    signal,
  });
  handle(
    {
      more: () => fetchPage({ after: next }),
      again: () => fetchPage({ fresh: true }),
      close: () => post && unchoose("post"),
    },
    signal,
  );
  onSettled(reread, signal);
  onRoute(route, signal);
  const bar = filterBar({
    of: brisk ? null : "posts",
    onFilter: (wanted) => ((query = wanted), fetchPage({ fresh: true })),
    signal,
  });
  // Hundreds of posts a second would sweep away whatever is being read.
  if (!brisk)
    keepDoing(() => loading || list.held() || post || items.length > PAGE || fetchPage(), 3000, signal);
  list.element.prepend(h("p.sums", hint));
  route();
  return [bar, h("div.split", list.element, pane)];
}

export const posts = (signal) =>
  browse(
    {
      view: "posts",
      hint: "Every post, newest first. It stands still while you read one.",
      load: (query, after) => get("/posts", { ...query, after, limit: PAGE }),
    },
    signal,
  );

export const review = (signal) =>
  browse(
    {
      view: "review",
      hint: "The model is least sure of these. Give each its level, 0 to 3, and the trainer learns from you.",
      load: async (query) => ({ items: await get("/review", { ...query, limit: PAGE }), next: null }),
      brisk: true,
    },
    signal,
  );
