// Who did what, and when.

import { h, own } from "../kit/dom.js";
import { clock } from "../kit/time.js";
import { sentence } from "../kit/words.js";

const DEEDS = {
  claim: "claimed it",
  release: "let it go",
  verify: "verified it",
  unverify: "marked it unverified",
  dispatch: "dispatched",
  follow_up: "followed up",
  resolve: "resolved it",
  dismiss: "dismissed it",
  reopen: "reopened it",
  note: "noted",
  merge: "merged it with",
  split: "split it from",
  move: "moved the pin",
  correct: "corrected",
  report: "took the report",
  undo: "undid",
  expire: "The claim lapsed",
  new_plea: "Its author made a new plea",
  escalate: "Its level rose",
  edit: "The post was edited",
  withdraw: "A post was withdrawn",
};

export const incidentLink = (id) => h("a", { href: `/?incident=${id}` }, `#${id}`);

/** `here` is the incident on show. An event of any other names its own. */
export function historyOf(events, here) {
  const line = ({ at, by, action, detail, incident, other, undone }) => {
    const elsewhere = other === here ? incident : other;
    return h(
      undone ? "li.undone" : "li",
      clock(at),
      h(
        "span",
        by && [h("b", own(by)), " "],
        DEEDS[action] ?? sentence(action),
        elsewhere && [" ", incidentLink(elsewhere)],
        !other && incident && incident !== here && [" on ", incidentLink(incident)],
        detail && [": ", h("q", own(detail))],
        undone && h("span.unseen", " (undone)"),
      ),
    );
  };
  return h("ol.history", events.map(line).reverse());
}
