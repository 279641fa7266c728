// Calls to the server. A failure is an Error whose message can be shown, with the HTTP `status` if there was one.

const PATIENCE_MS = 45_000;

/** Who is signed in. */
export const me = { name: null, role: null };
export const mayAct = () => me.role === "operator" || me.role === "admin";

/** A list repeats its name; an empty value is left out. */
export function address(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  const search = String(new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")));
  return search ? `${path}?${search}` : path;
}

async function call(method, path, body) {
  let response, answer;
  try {
    response = await fetch(`/api${path}`, {
      method,
      headers: body && { "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    answer = await (response.headers.get("Content-Type")?.includes("json")
      ? response.json()
      : response.text());
  } catch {
    throw new Error("The server cannot be reached.");
  }
  if (response.ok) return answer;
  if (response.status === 401 && me.name) location.reload();
  const message = answer.detail ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const get = (path, query) => call("GET", address(path, query));
export const post = (path, body = {}) => call("POST", path, body);
export const put = (path, body) => call("PUT", path, body);
export const remove = (path) => call("DELETE", path);

/** `work`, never twice at once and at most once in `ms`; a call that comes meanwhile is made up for after. */
export function paced(work, ms) {
  let running = false;
  let again = false;
  return async function run() {
    if (running) return void (again = true);
    running = true;
    try {
      await work();
    } finally {
      setTimeout(() => {
        running = false;
        if (again) run((again = false));
      }, ms);
    }
  };
}

/** Do `work` now and every `ms`, while the page is seen and until `signal`. */
export function keepDoing(work, ms, signal) {
  const run = paced(() => !signal.aborted && work(), 0);
  const timer = setInterval(() => document.hidden || run(), ms);
  signal.addEventListener("abort", () => clearInterval(timer));
  run();
  return run;
}
