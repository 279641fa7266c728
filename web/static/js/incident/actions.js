// What can be done to the incident on show: the buttons, and the commands behind them.

import { get, mayAct, me } from "../kit/api.js";
import { button, handle } from "../kit/commands.js";
import { ask, field } from "../kit/dialog.js";
import { h } from "../kit/dom.js";
import { ZONE, fromField } from "../kit/time.js";
import { complain, toast } from "../kit/toast.js";
import { ACTIVE } from "../kit/words.js";
import { askForPlace } from "../map/place.js";
import { attempt, perform } from "./deeds.js";
import { askToMerge, askToSplit } from "./regroup.js";

export function actionBar({ status, holder, verified, follow_up_due, count }) {
  const copy = button("copy", "Copy");
  if (!mayAct() || status === "merged") return h("div.actions", copy);
  if (!ACTIVE.includes(status)) return h("div.actions", button("reopen", "Reopen"), copy);
  const theirs = status === "claimed" && holder !== me.name;
  const act = (command, label, primary) =>
    button(command, label, { disabled: theirs, class: primary && !theirs && "primary" });
  const first = {
    open: act("claim", "Claim", true),
    claimed: button("release", theirs ? "Release" : "Let go", { disabled: theirs && me.role !== "admin" }),
    dispatched: act("follow-up", "Follow up", follow_up_due),
  };
  return h(
    "div.actions",
    first[status],
    act("verify", verified ? "Unverify" : "Verify"),
    act("dispatch", "Dispatch", status === "claimed"),
    act("resolve", "Resolve"),
    act("dismiss", "Dismiss"),
    act("merge", "Merge"),
    button("split", "Split", { disabled: theirs || count < 2 }),
    copy,
  );
}

/** `current()` gives the incident on show, if any. */
export function handleActions(current, signal) {
  const on = (work) => () => current() && work(current());
  const simple = (action, news) =>
    on(({ id }) => attempt(`/incidents/${id}/${action}`, {}, `${news} #${id}`));
  handle({ copy: on(copy) }, signal);
  if (!mayAct()) return;
  handle(
    {
      claim: simple("claim", "Claimed"),
      resolve: simple("resolve", "Resolved"),
      dismiss: simple("dismiss", "Dismissed"),
      reopen: simple("reopen", "Reopened"),
      release: on(({ id, holder }) =>
        attempt(
          `/incidents/${id}/release`,
          { force: me.role === "admin" && holder !== me.name },
          `Let go of #${id}`,
        ),
      ),
      verify: on(({ id, verified }) =>
        attempt(
          `/incidents/${id}/verify`,
          { verified: !verified },
          `${verified ? "Unverified" : "Verified"} #${id}`,
        ),
      ),
      dispatch: on(askToDispatch),
      "follow-up": on(askToFollowUp),
      merge: on(askToMerge),
      split: on(askToSplit),
      place: on(askForPlace),
    },
    signal,
  );
}

const minutesField = () =>
  field(
    "Remind us after (minutes)",
    h("input", { name: "minutes", type: "number", min: 1, max: 10_080 }),
    "Empty: the usual time.",
  );
const minutesIn = (values) => Number(values.get("minutes")) || null;

function askToDispatch({ id }) {
  const teams = JSON.parse(sessionStorage.getItem("teams") ?? "[]");
  ask({
    title: `Dispatch #${id}`,
    confirm: "Dispatch",
    content: [
      field(
        "To whom",
        h("input", {
          name: "to",
          required: true,
          autofocus: true,
          maxlength: 200,
          dir: "auto",
          list: "teams",
          autocomplete: "off",
        }),
      ),
      h(
        "datalist",
        { id: "teams" },
        teams.map((team) => h("option", team)),
      ),
      h(
        "div.pair",
        field("When", h("input", { name: "at", type: "datetime-local" }), "Empty: now."),
        minutesField(),
      ),
    ],
    async submit(values) {
      const to = values.get("to");
      const body = { to, at: fromField(values.get("at")), follow_up_minutes: minutesIn(values) };
      await perform(`/incidents/${id}/dispatch`, body, `Dispatched #${id}`);
      sessionStorage.setItem("teams", JSON.stringify([...new Set([to, ...teams])].slice(0, 20)));
    },
  });
}

const askToFollowUp = ({ id }) =>
  ask({
    title: `Follow up #${id}`,
    content: [
      field(
        "What is the news?",
        h("input", { name: "note", autofocus: true, maxlength: 4000, dir: "auto", autocomplete: "off" }),
      ),
      minutesField(),
    ],
    submit: (values) =>
      perform(
        `/incidents/${id}/follow-up`,
        { note: values.get("note"), minutes: minutesIn(values) },
        `Followed up #${id}`,
      ),
  });

const copy = ({ id }) =>
  get(`/incidents/${id}/text`, { zone: ZONE }).then(
    (text) => copyText(text, `Copied #${id} as plain text`),
    complain,
  );

export async function copyText(text, news) {
  try {
    await navigator.clipboard.writeText(text);
    toast(news);
  } catch {
    // The browser has no clipboard for a page without TLS, or wanted it written before the server answered.
    const box = h("textarea", { readonly: true, rows: 10, dir: "auto", "aria-label": "Plain text" }, text);
    ask({ title: "Copy this", content: box });
    box.select();
  }
}
