// Merging two incidents, and splitting one.

import { get, paced } from "../kit/api.js";
import { ask, choice, field } from "../kit/dialog.js";
import { h } from "../kit/dom.js";
import { change } from "../kit/route.js";
import { clock } from "../kit/time.js";
import { complain, toast } from "../kit/toast.js";
import { ACTIVE, count } from "../kit/words.js";
import { perform } from "./deeds.js";
import { originOf } from "./marks.js";
import { incidentRow } from "./rows.js";
import { textOf } from "./text.js";

async function candidates(words) {
  const id = /^#?(\d{1,15})$/.exec(words)?.[1];
  const numbered = id
    ? await get(`/incidents/${id}`).then(
        ({ incident }) => [incident],
        () => [],
      )
    : [];
  const { items } = await get("/incidents", { q: words, status: ACTIVE, limit: 20 });
  return [...numbered, ...items.filter((item) => item.id !== Number(id))];
}

export function askToMerge({ id, post }) {
  const found = h("div.picks", { role: "radiogroup", "aria-label": "Incidents" });
  const search = h("input", { type: "search", autofocus: true, dir: "auto", maxlength: 200 });
  const look = paced(async () => {
    const others =
      (await candidates(search.value.trim()).catch(complain))?.filter((other) => other.id !== id) ?? [];
    const picks = others.map((other) => choice("radio", "into", other.id, h("div", incidentRow(other))));
    found.replaceChildren(...(picks.length ? picks : [h("p.quiet", "No other incident matches.")]));
  }, 250);
  search.oninput = look;
  look();
  ask({
    title: `Merge #${id} into another`,
    confirm: "Merge",
    wide: true,
    content: [
      h("blockquote", textOf(post)),
      field("Find the other by its words or its number", search),
      found,
    ],
    async submit(values) {
      const into = Number(values.get("into"));
      if (!into) throw new Error("Choose the incident to merge it into.");
      await perform(`/incidents/${id}/merge`, { into }, `Merged #${id} into #${into}`);
      change({ incident: into }, { replace: true, state: history.state });
    },
  });
}

export async function askToSplit({ id }) {
  const { posts } = (await get(`/incidents/${id}`).catch(complain)) ?? {};
  if (!(posts?.length > 1)) return posts && toast("It has only one post.");
  const pick = (post) =>
    choice(
      "checkbox",
      "post",
      post.pk,
      h("div", textOf(post), h("div.row-foot", h("span", originOf(post)), clock(post.received_at))),
    );
  const dialog = ask({
    title: `Split #${id}`,
    confirm: "Split",
    wide: true,
    content: [
      h("p", "Tick the posts that are about other people. They become an incident of their own."),
      h("div.picks", posts.map(pick)),
    ],
    submit(values) {
      const leaving = values.getAll("post").map(Number);
      if (!leaving.length) throw new Error("Tick at least one post.");
      return perform(
        `/incidents/${id}/split`,
        { posts: leaving },
        `Split ${count(leaving.length, "post")} from #${id}`,
      );
    },
  });
  dialog.querySelector("input").focus();
}
