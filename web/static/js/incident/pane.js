// The pane beside a list or the map. It shows the incident that the address names, and keeps it current.

import { on } from "../frame/live.js";
import { get, mayAct, paced } from "../kit/api.js";
import { handle } from "../kit/commands.js";
import { h, onPhone, patch } from "../kit/dom.js";
import { change, onRoute, param } from "../kit/route.js";
import { actionBar, handleActions } from "./actions.js";
import { handleCorrections } from "./corrections.js";
import { attempt, busy, onSettled } from "./deeds.js";
import { incidentBody, incidentHead, incidentTail } from "./detail.js";

const drafts = new Map();

/** On a phone the pane covers the list, so it is a step of its own for the Back button. */
export function choose(name, id) {
  const step = onPhone() && !param(name);
  change({ [name]: id }, { replace: !step, state: step ? "chosen" : history.state });
}

export const unchoose = (name) =>
  history.state === "chosen" ? history.back() : change({ [name]: null }, { replace: true });

export const nothingChosen = (what) =>
  h(
    "div.blank",
    h("p", `Choose ${what} to see all of it.`),
    h("p.hints", h("kbd", "j"), h("kbd", "k"), " to move, ", h("kbd", "?"), " for every key"),
  );

/** `known(id)` may give a copy to show at once. `onChoice(id)` and `onLoad(incident)` keep a list in step. */
export function incidentPane({ known, onChoice, onLoad, signal }) {
  const [head, body, tail] = [h("div.detail-top"), h("div"), h("div")];
  const note = h("input", {
    "aria-label": "Note",
    placeholder: "Add a note",
    maxlength: 4000,
    dir: "auto",
    autocomplete: "off",
    required: true,
  });
  const form = h("form.note", { hidden: !mayAct() }, note, h("button", "Add"));
  const notes = h("section", h("h3", "Notes and history"), form);
  const scroller = h(
    "div.detail-body",
    { tabindex: 0, role: "group", "aria-label": "Details" },
    body,
    notes,
    tail,
  );
  const element = h("section.detail", { "aria-label": "Incident", tabindex: -1 }, head, scroller);
  let id, detail;
  let edits = 0;

  function draw(fault) {
    element.classList.toggle("open", id !== null);
    notes.hidden = !detail;
    patch(head, detail && [incidentHead(detail.incident), actionBar(detail.incident)]);
    patch(
      body,
      detail
        ? incidentBody(detail)
        : id
          ? h("div.blank", h("p", fault ?? "Loading"), h("a", { href: "/" }, "Back to the queue"))
          : nothingChosen("an incident"),
    );
    patch(tail, detail && incidentTail(detail));
  }

  const refresh = paced(async () => {
    const [asked, before] = [id, edits];
    if (!asked || signal.aborted) return;
    const answer = await get(`/incidents/${asked}`).catch((error) => error);
    // An answer from before the operator's latest key would put back what they have just changed.
    if (asked !== id || before !== edits || busy()) return;
    if (answer instanceof Error && detail && answer.status !== 404) return void setTimeout(refresh, 2000);
    detail = answer instanceof Error ? null : answer;
    draw(answer.message);
    if (detail) onLoad?.(detail.incident);
  }, 150);

  function route() {
    const wanted = Number(param("incident")) || null;
    if (wanted === id) return;
    drafts.set(id, note.value);
    id = wanted;
    note.value = drafts.get(id) ?? "";
    const incident = known?.(id);
    detail = incident && { incident, posts: [], later: [], history: [] };
    scroller.scrollTo(0, 0);
    draw();
    onChoice?.(id);
    if (id && onPhone()) element.focus();
    refresh();
  }

  form.onsubmit = async (event) => {
    event.preventDefault();
    const [on, text] = [id, note.value];
    note.value = "";
    note.blur();
    if (await attempt(`/incidents/${on}/note`, { note: text }, `Noted on #${on}`)) return;
    if (on === id) note.value = text;
    else drafts.set(on, text);
  };

  handleActions(() => detail?.incident, signal);
  handleCorrections({
    current: () => detail && { ...detail.incident.post, needs: detail.incident.needs },
    changed(post, { level, needs }) {
      const { incident } = detail;
      detail = {
        ...detail,
        incident: { ...incident, post, level: level ?? incident.level, needs: needs ?? incident.needs },
      };
      edits += 1;
      draw();
    },
    erased: refresh,
    signal,
  });
  handle({ close: () => id && unchoose("incident"), note: () => note.focus() }, signal);
  on(
    "changes",
    ({ changed, gone, reset }) =>
      (reset || gone.includes(id) || changed.some((one) => one.id === id)) && refresh(),
    signal,
  );
  onSettled(refresh, signal);
  onRoute(route, signal);
  route();
  return element;
}
