// Correcting a post's level, needs and dialect: the controls, and the commands behind them.

import { get, mayAct, me, remove } from "../kit/api.js";
import { button, handle, keyOf } from "../kit/commands.js";
import { ask } from "../kit/dialog.js";
import { h, own } from "../kit/dom.js";
import { complain, toast } from "../kit/toast.js";
import { LEVELS, NEEDS, dialectName, percent, sentence, shownDialect } from "../kit/words.js";
import { attempt } from "./deeds.js";

const isArabic = (post) => Boolean(post.dialect) || post.lang === "ar";

export function labels(post) {
  const editable = mayAct() && !post.withdrawn;
  const pick = (command, label, pressed) =>
    button(command, label, { "aria-pressed": pressed, disabled: !editable, bare: true });
  const line = (name, ...controls) =>
    h(
      "div.label-line",
      { role: "group", "aria-label": sentence(name) },
      h("span.quiet", sentence(name)),
      h("div", controls),
    );
  const dialect = post.dialect?.standard ? "standard" : shownDialect(post);
  return h(
    "section.labels",
    h(
      "h3",
      "Labels",
      post.corrected.length > 0 && h("small", `${post.corrected.join(", ")} set by an operator`),
    ),
    line(
      "level",
      [3, 2, 1, 0].map((level) =>
        pick(`level:${level}`, [h("b", level), LEVELS[level]], post.level === level),
      ),
    ),
    line(
      "needs",
      Object.entries(NEEDS).map(([need, name]) => pick(`need:${need}`, name, post.needs.includes(need))),
    ),
    isArabic(post) &&
      line(
        "dialect",
        button("dialect", dialect ? dialectName(dialect) : "Not sure", { disabled: !editable }),
        h("small", "To find a speaker. It is not a location."),
      ),
  );
}

export function why(post) {
  const votes = Object.entries(post.votes).map(([member, urgent]) =>
    h(
      urgent ? "span.tag.held" : "span.tag.closed",
      `${sentence(member)}: ${urgent ? "urgent" : "not urgent"}`,
    ),
  );
  const verdict =
    post.model_level === null
      ? "No model has assessed it."
      : `The model gave level ${post.model_level}, and put the chance that it is urgent at ${percent(post.urgency)}.`;
  return h(
    "section.why",
    h(
      "h3",
      post.model_level > 0 ? "Why it was flagged" : "What the model said",
      post.model && h("small", own(post.model)),
    ),
    h("p", verdict),
    h(
      "p.tags",
      votes,
      post.cues.map((cue) => h("mark", own(cue))),
    ),
  );
}

export const eraseButton = (post) =>
  me.role === "admin" && !post.withdrawn && button(`erase:${post.pk}`, "Erase", { class: "plain" });

/** `current()` gives the post on show. `changed(post, correction)` is told at once, before the server answers. */
export function handleCorrections({ current, changed, erased, signal }) {
  function correct(post, correction, news) {
    if (!post) return;
    attempt(`/posts/${post.pk}/correct`, correction, news);
    const { dialect: said, ...rest } = correction;
    const dialect = said ? { country: said, show: "country", standard: said === "standard" } : post.dialect;
    const corrected = [...new Set([...post.corrected, ...Object.keys(correction)])];
    changed({ ...post, ...rest, dialect, corrected }, correction);
  }

  function need(name) {
    const post = current();
    const had = post?.needs.includes(name);
    const needs = Object.keys(NEEDS).filter((one) => (one === name ? !had : post?.needs.includes(one)));
    correct(post, { needs }, `${had ? "Removed" : "Added"} the need: ${NEEDS[name]}`);
  }

  async function dialect(given) {
    const post = current();
    if (!post || !isArabic(post)) return post && toast("Only Arabic posts have a dialect.");
    const set = (code) => correct(post, { dialect: code }, `Dialect set to ${dialectName(code)}`);
    const known = given === "again" ? await usualDialect() : given;
    if (known) set(known);
    else get("/dialects").then((regions) => pickDialect(regions, set), complain);
  }

  const level = (value) =>
    correct(current(), { level: Number(value) }, `Level set to ${value}, ${LEVELS[value].toLowerCase()}`);
  const erase = (pk) =>
    ask({
      title: "Erase this post?",
      content: h(
        "p",
        "Its text, author and place go for good, with those of its retweets. This cannot be undone.",
      ),
      confirm: "Erase",
      submit: () => remove(`/posts/${pk}`).then(erased),
    });
  if (mayAct()) handle({ level, need, dialect, erase }, signal);
}

const usualDialect = () => localStorage.getItem("dialect") ?? get("/dialects/local").catch(() => null);

function pickDialect(regions, set) {
  const codes = [];
  const option = (code) => {
    const key = String.fromCharCode(96 + codes.push(code));
    return h("button", { type: "button", onclick: () => choose(code) }, dialectName(code), h("kbd", key));
  };
  const groups = Object.entries(regions).map(([region, countries]) => [
    h("h3", dialectName(region)),
    h("div.choices", Object.keys(countries).map(option)),
  ]);
  const dialog = ask({
    title: "Dialect",
    content: [groups, h("h3", "No dialect"), h("div.choices", option("standard"))],
  });
  const choose = (code) => (dialog.close(), localStorage.setItem("dialect", code), set(code));
  dialog.onkeydown = (event) => {
    const code =
      /^[a-z]$/.test(keyOf(event)) &&
      !event.ctrlKey &&
      !event.metaKey &&
      codes[keyOf(event).charCodeAt(0) - 97];
    if (code && !event.repeat) (event.preventDefault(), choose(code));
  };
}
