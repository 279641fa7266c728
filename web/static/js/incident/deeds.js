// Sends an operator's actions one at a time, in the order given, and keeps them for undoing.

import { post } from "../kit/api.js";
import { button } from "../kit/commands.js";
import { complain, toast } from "../kit/toast.js";

const done = [];
const listeners = new Set();
let last = Promise.resolve();
let pending = 0;

export const busy = () => pending > 0;

/** `listener` is called whenever the actions under way have all ended, well or badly. */
export function onSettled(listener, signal) {
  listeners.add(listener);
  signal.addEventListener("abort", () => listeners.delete(listener));
}

function inTurn(work) {
  pending += 1;
  const result = last.then(work);
  last = result.catch(() => {}).then(() => --pending || listeners.forEach((listener) => listener()));
  return result;
}

/** Gives the event. Throws if the server refuses. */
export const perform = (path, body, news) =>
  inTurn(async () => {
    const event = await post(path, body);
    // Keeping a claim gives the first claim's event again.
    if (!done.some(({ id }) => id === event.id)) done.push({ id: event.id, news });
    toast(news, { action: button("undo", "Undo") });
    return event;
  });

/** The same, for where there is no form to show a refusal in. */
export const attempt = (...deed) => perform(...deed).catch(complain);

export const undo = () =>
  inTurn(async () => {
    const deed = done.at(-1);
    if (!deed) return toast("Nothing to undo.");
    try {
      await post(`/events/${deed.id}/undo`);
      done.pop();
      toast(`Undone: ${deed.news}`);
    } catch (error) {
      if (error.status < 500) done.pop(); // it will never be allowed
      complain(error);
    }
  });
