// Sound and notifications: for each newly unclaimed level 3, a due follow-up, and when the feed stops being live.

import { get } from "../kit/api.js";
import { button, handle } from "../kit/commands.js";
import { h, patch } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { visit } from "../kit/route.js";
import { toast } from "../kit/toast.js";
import { NEEDS } from "../kit/words.js";
import { on } from "./live.js";

const GAP_MS = 5000;
const TUNES = { plea: [880, 1175, 880, 1175], trouble: [440, 330], reminder: [660] };

export const soundSwitch = h("span");
const spoken = h("span.unseen", { role: "alert" });
const wanted = () => localStorage.getItem("sound") !== "off";
const audio = new AudioContext();
const rung = {};

/** Gives the cursor from which changes are news. */
export async function startAlarm() {
  const { items, cursor } = await get("/incidents", { level: 3, status: "open", limit: 200 });
  const known = new Set(items.map(({ id }) => id));
  let waiting = new Set();
  on("alarm", (incidents) => {
    const fresh = incidents.filter(({ id }) => !known.has(id));
    waiting = new Set(incidents.map(({ id }) => id));
    for (const id of waiting) known.add(id);
    if (fresh.length) announce(fresh);
  });
  // One that was claimed rings again if it comes back to the queue.
  on("changes", ({ changed, gone }) => {
    for (const id of [...changed.map(({ id }) => id), ...gone]) if (!waiting.has(id)) known.delete(id);
    waiting = new Set();
  });
  // A browser lets a page make a sound only after a click or a key.
  for (const kind of ["click", "keydown"]) document.addEventListener(kind, () => audio.resume());
  audio.onstatechange = drawSwitch;
  handle({ sound: (state) => turn(state), notify: askToNotify });
  document.body.append(spoken);
  drawSwitch();
  return cursor;
}

function announce(fresh) {
  const [{ id, needs }] = fresh;
  const title = fresh.length > 1 ? `${fresh.length} extreme incidents` : `Extreme incident #${id}`;
  spoken.textContent = title;
  // No words of the post: a notification shows on a locked screen.
  raise("plea", title, needs.map((need) => NEEDS[need]).join(" · "), `/?incident=${id}`);
}

export function raise(kind, title, body, url) {
  ring(kind);
  if (document.hasFocus() || window.Notification?.permission !== "granted") return;
  try {
    new Notification(title, { body, tag: kind }).onclick = () => {
      focus();
      if (url) visit(url);
    };
  } catch {
    // Android has notifications only for service workers. It has rung and shaken.
  }
}

function ring(kind) {
  if (!wanted() || audio.state !== "running" || Date.now() - rung[kind] < GAP_MS) return;
  rung[kind] = Date.now();
  navigator.vibrate?.([200, 100, 200]);
  TUNES[kind].forEach((frequency, index) => {
    const start = audio.currentTime + index * 0.2;
    const [tone, volume] = [new OscillatorNode(audio, { frequency, type: "triangle" }), new GainNode(audio)];
    volume.gain.setValueAtTime(0.5, start).exponentialRampToValueAtTime(0.001, start + 0.45);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.45);
  });
}

async function turn(state) {
  localStorage.setItem("sound", state);
  await audio.resume();
  drawSwitch();
  ring("plea");
}

async function askToNotify() {
  const granted = (await window.Notification?.requestPermission()) === "granted";
  toast(granted ? "Notifications are on." : "This browser does not allow notifications here.", {
    bad: !granted,
  });
}

function drawSwitch() {
  const heard = wanted() && audio.state === "running";
  const label = heard ? "Sound is on" : wanted() ? "Sound off: click to allow it" : "Sound off";
  const attributes = { class: heard ? "plain" : "plain muted", "aria-label": label, title: label };
  patch(
    soundSwitch,
    button(
      `sound:${heard ? "off" : "on"}`,
      heard ? icon("sound") : [icon("mute"), h("span.word", "Sound off")],
      attributes,
    ),
  );
}
