// A post's words, in their own direction and script.

import { h, withoutOverrides } from "../kit/dom.js";

const HANDLES = /^RT\b|https?:\/\/\S+|@[\w.]+/g;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/g;
// In right-to-left text the groups of a phone number would otherwise be laid out last first.
const LEFT_TO_RIGHT = /(https?:\/\/\S+|@[\w.]+|\+?\p{Nd}(?:[ -]?\p{Nd}){6,15})/u;
const WORD = /([\p{L}\p{M}\p{N}\u200c\u200d]+)/u;

/** By most of its letters. The browser goes by the first, which in a retweet is the R of RT. */
export function directionOf(text) {
  const letters = text.slice(0, 2000).replace(HANDLES, "").replace(/\P{L}/gu, "");
  return (letters.match(RIGHT_TO_LEFT)?.length ?? 0) * 2 > letters.length ? "rtl" : "ltr";
}

/** Whole words only, since a mark inside a word would break the joins of its letters. */
function marked(text, words) {
  if (!words.size) return text;
  return text.split(WORD).map((part) => (words.has(part.toLowerCase()) ? h("mark", part) : part));
}

export function textOf(post, cues = []) {
  if (post.withdrawn) return h("p.text.quiet", "Withdrawn. Its text has been erased.");
  if (!post.text.trim()) return h("p.text.quiet", "No text.");
  const text = withoutOverrides(post.text);
  const dir = directionOf(text);
  const parts = text.split(LEFT_TO_RIGHT);
  const upright = (part) => h(/^[h@]/.test(part) ? "bdi" : "bdi.digits", { dir: "ltr" }, part);
  const words = new Set(
    cues.flatMap((cue) =>
      cue
        .toLowerCase()
        .split(WORD)
        .filter((_, index) => index % 2),
    ),
  );
  const lang = /^[a-z]{2,3}$/.test(post.lang) && post.lang !== "und" ? post.lang : null;
  return h(
    "p.text",
    { dir, lang },
    parts.map((part, index) => (index % 2 ? upright(part) : marked(part, words))),
  );
}
