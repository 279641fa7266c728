// The small signs that rows and the detail share.

import { me } from "../kit/api.js";
import { h, own } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { LEVELS, NEEDS, dialectName, languageName, number, sentence, shownDialect } from "../kit/words.js";

/** A number, a word and a weight of its own, so that it does not rest on colour. */
export const levelMark = (level) =>
  level === null
    ? h("span.level", "Not assessed yet")
    : h("span.level", { "data-level": level }, h("b", level), LEVELS[level]);

export const needsMark = (needs) => h("span.needs", needs.map((need) => NEEDS[need] ?? need).join(" · "));

const tag = (kind, picture, ...words) => h(`span.tag.${kind}`, picture && icon(picture), h("span", words));

export function statusMark({ status, holder, dispatched_to, follow_up_due }) {
  if (status === "claimed")
    return holder === me.name ? tag("mine", "person", "Yours") : tag("held", "person", own(holder));
  if (follow_up_due) return tag("due", "alert", "Follow up ", own(dispatched_to ?? ""));
  if (status === "dispatched") return tag("sent", "sent", own(dispatched_to));
  return status !== "open" && tag("closed", status === "resolved" ? "check" : "close", sentence(status));
}

export const verifiedMark = ({ verified }) => verified && tag("sent", "check", "Verified");

export const fact = (picture, ...words) => h("span.fact", picture && icon(picture), h("span", words));

export const copiesMark = ({ count }) => count > 1 && fact("copies", `${number(count)} posts`);

export const placeName = (place) => [own(place.name ?? "Coordinates"), !place.sure && " (unsure)"];

export function speechOf(post) {
  const dialect = shownDialect(post);
  return languageName(post.lang) + (dialect ? `, dialect: ${dialectName(dialect)}` : "");
}

export const originOf = ({ source, author }) => [own(source), author && [" · ", own(author)]];
