// Signs in, puts up the frame, and shows the view that the address names.

import { startAlarm } from "./frame/alarm.js";
import { follow, startLive } from "./frame/live.js";
import { banner } from "./frame/liveness.js";
import { signIn } from "./frame/sign-in.js";
import { topBar } from "./frame/top-bar.js";
import { undo } from "./incident/deeds.js";
import { takeReport } from "./incident/report.js";
import { mayAct, me } from "./kit/api.js";
import { handle } from "./kit/commands.js";
import { h } from "./kit/dom.js";
import { onRoute, param } from "./kit/route.js";
import { toasts } from "./kit/toast.js";
import { sentence } from "./kit/words.js";
import { handOver } from "./views/hand-over.js";
import { map } from "./views/map.js";
import { posts, review } from "./views/posts.js";
import { queue, warnings } from "./views/queue.js";
import { system } from "./views/system.js";
import { trends } from "./views/trends.js";

/** Each is given a signal that ends it, and returns its elements. */
const VIEWS = { queue, warnings, posts, review, map, trends, "hand-over": handOver, system };
const main = h("main", { id: "main", tabindex: -1 });
let shown, leaving;

function show() {
  const name = Object.hasOwn(VIEWS, param("view")) ? param("view") : "queue";
  if (name === shown) return;
  leaving?.abort();
  [shown, leaving] = [name, new AbortController()];
  // A view with no incidents of its own still needs the alarm and the status.
  if (!VIEWS[name].follows) follow({ level: 3, status: "open" });
  main.replaceChildren(h("h1.unseen", sentence(name)), ...VIEWS[name](leaving.signal));
}

async function start() {
  try {
    startLive(await startAlarm());
  } catch (error) {
    document.body.replaceChildren(
      h("main.sign-in", h("p.fault", { role: "alert" }, `${error.message} Trying again.`)),
    );
    return setTimeout(start, 2000);
  }
  document.querySelector(".sign-in")?.remove();
  document.body.prepend(topBar(Object.keys(VIEWS)), banner, main, toasts);
  if (mayAct()) handle({ report: takeReport, undo });
  onRoute(show);
  show();
}

Object.assign(me, await signIn());
start();
