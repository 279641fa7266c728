// Finding out who is here: by a link, by the session that the browser holds, or by asking.

import { get, post } from "../kit/api.js";
import { field } from "../kit/dialog.js";
import { h } from "../kit/dom.js";

const secretInAddress = () => /^#sign-in=(.+)/.exec(location.hash)?.[1];

addEventListener("hashchange", () => secretInAddress() && location.reload());

export async function signIn() {
  const secret = secretInAddress();
  let fault = "";
  if (secret) {
    history.replaceState(null, "", location.pathname + location.search);
    try {
      return await post("/session/link", { secret });
    } catch (error) {
      fault = error.message;
    }
  }
  return get("/session").catch((error) => askForPassword(error.status === 401 ? fault : error.message));
}

function askForPassword(reason) {
  const fault = h("p.fault", { role: "alert" }, reason);
  const name = {
    name: "name",
    required: true,
    autocomplete: "username",
    autocapitalize: "none",
    dir: "auto",
  };
  const password = { name: "password", type: "password", required: true, autocomplete: "current-password" };
  const form = h(
    "form",
    h("h1.brand", h("img", { src: "/static/icon.svg", alt: "" }), "Tocsin"),
    field("Name", h("input", name)),
    field("Password", h("input", password)),
    fault,
    h("button.primary", "Sign in"),
    h(
      "p.quiet",
      "No password? Whoever runs Tocsin can make you a link with ",
      h("code", "tocsin users link"),
      ".",
    ),
  );
  document.title = "Sign in · Tocsin";
  document.body.replaceChildren(h("main.sign-in", form));
  form.elements.name.focus();
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      post("/session", Object.fromEntries(new FormData(form))).then(resolve, (error) => {
        fault.textContent = error.message;
      });
    };
  });
}
