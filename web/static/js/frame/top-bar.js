// The bar above every view.

import { mayAct, me, remove } from "../kit/api.js";
import { button, handle } from "../kit/commands.js";
import { menu } from "../kit/dialog.js";
import { h, own, patch } from "../kit/dom.js";
import { icon } from "../kit/icons.js";
import { onRoute, param, visit } from "../kit/route.js";
import { ZONE } from "../kit/time.js";
import { complain } from "../kit/toast.js";
import { number, sentence } from "../kit/words.js";
import { soundSwitch } from "./alarm.js";
import { showHelp } from "./help.js";
import { on } from "./live.js";
import { pulse, tally } from "./liveness.js";

const COUNTED = { queue: [2, 3], warnings: [1] };
const urlOf = (view) => (view === "queue" ? "/" : `/?view=${view}`);

export function topBar(views) {
  const tabs = h("nav.tabs", { "aria-label": "Views" });
  const drawTabs = () => patch(tabs, views.map(tab));
  on("status", drawTabs);
  const reveal = () =>
    tabs.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  onRoute(() => (drawTabs(), reveal()));
  drawTabs();
  requestAnimationFrame(reveal);
  handle({
    view: (view) => visit(urlOf(view)),
    help: showHelp,
    theme: switchTheme,
    "sign-out": () => remove("/session").then(() => location.assign("/"), complain),
  });
  const account = menu(
    [icon("person"), h("span.name", own(me.name))],
    h("p.quiet", own(me.name), `, ${me.role}`, h("br"), `Times are in ${ZONE}`),
    button("theme", "Switch light and dark"),
    button("notify", "Turn on notifications"),
    button("help", "Keyboard shortcuts"),
    button("sign-out", "Sign out"),
  );
  account.classList.add("account", "end");
  return h(
    "header.top",
    h("a.skip", { href: "#main" }, "Skip to the content"),
    h("a.brand", { href: "/" }, h("img", { src: "/static/icon.svg", alt: "" }), h("span", "Tocsin")),
    tabs,
    h("div.tools", pulse, mayAct() && button("report", [icon("plus"), "Report"]), soundSwitch, account),
  );
}

function tab(view) {
  const waiting = COUNTED[view] ? tally(COUNTED[view], ["open"]) : 0;
  const extreme = view === "queue" && tally([3], ["open"]) > 0;
  const current = (param("view") ?? "queue") === view ? "page" : null;
  const badge = h(
    extreme ? "span.count.extreme" : "span.count",
    number(waiting),
    h("span.unseen", " unclaimed"),
  );
  return h("a", { href: urlOf(view), "aria-current": current }, sentence(view), waiting > 0 && badge);
}

function switchTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", dataset.theme);
}
