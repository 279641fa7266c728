// The trainer's runs: what each had to learn from, how the candidate did, and the verdict.

import { get } from "../kit/api.js";
import { h, own, patch } from "../kit/dom.js";
import { clock } from "../kit/time.js";
import { number, sentence } from "../kit/words.js";
import { card, table } from "./parts.js";

const TONES = { promoted: "sent", rejected: "held", skipped: "closed", failed: "due" };
const points = (share) => (share * 100).toFixed(1);
const signed = (share) => `${share < 0 ? "−" : "+"}${points(Math.abs(share))}`;

export function training() {
  const content = h("div");
  get("/training").then(
    ({ runs, promotions }) =>
      patch(
        content,
        runs.length
          ? runs.map((run, index) => runOf(run, promotions, index < 2))
          : h("p.quiet", "The trainer has not run yet. ", h("code", "tocsin retrain"), " starts it."),
      ),
    (error) => patch(content, h("p.fault", error.message)),
  );
  return card("The trainer's runs", content);
}

function runOf({ model, ended_at, verdict, reason, counts, checks, serving, candidate }, promotions, open) {
  const undone =
    verdict === "promoted" &&
    promotions.find((one) => one.model === model && one.version === candidate)?.undone_at;
  const rows = checks.map((check) => [
    sentence(check.name),
    number(check.rows),
    points(check.serving),
    points(check.candidate),
    signed(check.low),
    signed(check.floor),
    check.passed ? "Passed" : h("b.overdue", "Failed"),
  ]);
  return h(
    "details.run",
    { open },
    h(
      "summary",
      h("b", sentence(model)),
      clock(ended_at),
      h(`span.tag.${TONES[verdict]}`, sentence(verdict)),
      undone && h("span.tag.due", "Rolled back"),
    ),
    h("p", own(reason)),
    h(
      "p.row-foot",
      Object.entries(counts).map(([kind, amount]) =>
        h("span", `${sentence(kind)}: `, h("b", number(amount))),
      ),
    ),
    rows.length > 0 &&
      table(
        `Checks of ${model}`,
        ["Check", "Rows", "Serving", "Candidate", "Gain, at least", "Must be above", "Result"],
        rows,
      ),
    h(
      "p.row-foot",
      serving && h("span", `Serving: ${serving}`),
      candidate && h("span", `Candidate: ${candidate}`),
    ),
  );
}
