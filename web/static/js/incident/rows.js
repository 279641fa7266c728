// What a list shows of an incident, and of a post.

import { h, own } from "../kit/dom.js";
import { age } from "../kit/time.js";
import { percent } from "../kit/words.js";
import {
  copiesMark,
  fact,
  levelMark,
  needsMark,
  originOf,
  placeName,
  speechOf,
  statusMark,
  verifiedMark,
} from "./marks.js";
import { textOf } from "./text.js";

export function incidentRow(incident) {
  const { post, place, phones } = incident;
  return [
    h(
      "div.row-head",
      levelMark(incident.level),
      needsMark(incident.needs),
      statusMark(incident),
      age(post.created_at ?? post.received_at),
    ),
    textOf(post),
    h(
      "div.row-foot",
      verifiedMark(incident),
      place && fact("pin", placeName(place)),
      phones.length > 0 && fact("phone", phones.slice(0, 2).join(", ")),
      copiesMark(incident),
      incident.author_posted_at && fact("person", "Wrote again"),
      !post.withdrawn && fact(null, own(speechOf(post))),
      h("span.number", own(post.source), ` · #${incident.id}`),
    ),
  ];
}

export const postRow = (post) => [
  h(
    "div.row-head",
    levelMark(post.level),
    needsMark(post.needs),
    post.corrected.length > 0 && h("span.tag.sent", "Corrected"),
    age(post.received_at),
  ),
  textOf(post),
  h(
    "div.row-foot",
    fact(null, own(speechOf(post))),
    post.urgency !== null && fact(null, `${percent(post.urgency)} urgent`),
    h("span.number", originOf(post)),
  ),
];
