// All that is known of one incident, or of one post.

import { mayAct, me } from "../kit/api.js";
import { button } from "../kit/commands.js";
import { h, outside, own } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { age, clock } from "../kit/time.js";
import { ACTIVE, coordinates, count, sentence } from "../kit/words.js";
import { eraseButton, labels, why } from "./corrections.js";
import { historyOf, incidentLink } from "./history.js";
import { levelMark, needsMark, originOf, placeName, speechOf, statusMark, verifiedMark } from "./marks.js";
import { textOf } from "./text.js";

const SHOWN_POSTS = 12;
const PLACED = {
  coordinates: "sent with the post",
  team: "named in the text, from our own list",
  gazetteer: "named in the text",
  operator: "set by an operator",
};

const back = () => button("close", icon("back"), { class: "plain back", "aria-label": "Back to the list" });
const line = (name, ...value) => [h("dt", name), h("dd", value)];

export const incidentHead = (incident) =>
  h(
    "div.detail-head",
    back(),
    levelMark(incident.level),
    h("h2", `#${incident.id}`),
    needsMark(incident.needs),
    verifiedMark(incident),
    statusMark(incident),
  );

export const postHead = (post) =>
  h("div.detail-head", back(), levelMark(post.level), h("h2", "Post"), needsMark(post.needs));

function standing({
  status,
  holder,
  held_until,
  dispatched_to,
  dispatched_at,
  follow_up_at,
  follow_up_due,
  merged_into,
  raised_at,
}) {
  if (status === "open") return ["Unclaimed. Raised ", age(raised_at)];
  if (status === "merged") return ["Merged into ", incidentLink(merged_into)];
  if (status === "claimed") {
    const mine = holder === me.name;
    return [
      "Claimed by ",
      h("b", mine ? "you" : own(holder)),
      " until ",
      clock(held_until),
      mine && button("claim", "Keep", { class: "plain" }),
    ];
  }
  if (status !== "dispatched") return sentence(status);
  const reminder = follow_up_due
    ? h("b.overdue", "A follow-up is due.")
    : follow_up_at && ["Follow up at ", clock(follow_up_at)];
  return ["Dispatched to ", h("b", own(dispatched_to)), " at ", clock(dispatched_at), ". ", reminder];
}

function whereabouts({ place, status }) {
  const move =
    mayAct() &&
    ACTIVE.includes(status) &&
    button("place", place ? "Move" : "Put on the map", { class: "plain" });
  if (!place) return [h("span.quiet", "Not known"), move];
  return [h("b", placeName(place)), move, h("small", `${coordinates(place)}, ${PLACED[place.origin]}`)];
}

const provenance = (post) => [
  !post.withdrawn && line("Language", own(speechOf(post))),
  line(
    "From",
    originOf(post),
    post.direct && " · sent to us",
    " ",
    outside(post.url, "Open the original", icon("out")),
    post.media.map((url, index) => [" ", outside(url, `Media ${index + 1}`, icon("out"))]),
    eraseButton(post),
  ),
  line(
    post.created_at ? "Posted" : "Received",
    clock(post.created_at ?? post.received_at),
    ", ",
    age(post.created_at ?? post.received_at),
    post.edited && ", since edited",
  ),
];

const related = (post) =>
  h(
    "li",
    textOf(post),
    h(
      "div.row-foot",
      h("span", originOf(post)),
      clock(post.received_at),
      outside(post.url, "Original", icon("out")),
      eraseButton(post),
    ),
  );

export function incidentBody({ incident, later, history }) {
  const { post, phones } = incident;
  const note = history.findLast(
    ({ action, detail, undone }) => ["note", "follow_up"].includes(action) && detail && !undone,
  );
  return [
    h("blockquote", textOf(post, post.cues)),
    h(
      "dl.facts",
      line("Status", standing(incident)),
      phones.length > 0 &&
        line(
          "Phone",
          phones.map((phone) => h("a.phone", { href: `tel:${phone}`, dir: "ltr" }, icon("phone"), phone)),
        ),
      line("Place", whereabouts(incident)),
      provenance(post),
      note && line("Last note", own(note.detail), h("small", own(note.by), ", ", clock(note.at))),
    ),
    h(
      "section",
      later.length > 0 && [h("h3", "The author has written since"), h("ol.related", later.map(related))],
    ),
    labels({ ...post, level: incident.level, needs: incident.needs }),
    why(post),
  ];
}

export function incidentTail({ incident, posts, history }) {
  const others = posts
    .filter(({ pk, text }) => pk !== incident.post.pk && posts.find((one) => one.text === text).pk === pk)
    .slice(0, SHOWN_POSTS);
  const rest = incident.count - 1 - others.length;
  return [
    historyOf(history, incident.id),
    h(
      "section",
      others.length > 0 && [h("h3", "Also posted as"), h("ol.related", others.map(related))],
      others.length > 0 && rest > 0 && h("p.quiet", `and ${count(rest, "more post")}`),
    ),
  ];
}

export const postBody = (post) => [
  h("blockquote", textOf(post, post.cues)),
  labels(post),
  why(post),
  h(
    "section",
    h("dl.facts", post.incident && line("Incident", incidentLink(post.incident)), provenance(post)),
  ),
];
