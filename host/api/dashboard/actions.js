// Buttons that change something. Each acts once, shows that it is under way, and reports what has happened.

import { call } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { refresh, tell, tellError } from "./notices.js";

/**
 * @typedef {object} Action
 * @property {string} label
 * @property {unknown} subject All that it acts on, because an update keeps a button whose subject is the same.
 * @property {string | false} [question] Asked first.
 * @property {(clickedAt: number) => Promise<string>} act Gives the report.
 */

/**
 * The keys of the actions that have begun. Each has the time of its end, once it has ended.
 * @type {Map<string, number>}
 */
const underWay = new Map();

/** @param {number} readAt When the page that has just been drawn was read. It shows what had ended by then. */
export function releaseButtons(readAt) {
  for (const [key, endedAt] of underWay) {
    if (endedAt > readAt) continue;
    underWay.delete(key);
    document.querySelector(`[data-key="${CSS.escape(key)}"]`)?.removeAttribute("aria-busy");
  }
}

/** @param {Action} action */
export function button({ label, subject, question, act }) {
  const key = JSON.stringify([label, subject]);
  const click = async (/** @type {Event} */ event) => {
    const [clickedAt, element] = [performance.now(), /** @type {Element} */ (event.currentTarget)];
    // The second click of a double click can land on the button that has taken this one's place.
    if (/** @type {MouseEvent} */ (event).detail > 1 || underWay.has(key) || (question && !confirm(question))) return;
    underWay.set(key, Infinity);
    element.setAttribute("aria-busy", "true");
    await act(clickedAt).then(tell, (error) => tellError(label, error));
    underWay.set(key, performance.now());
    refresh();
  };
  return h("button", { type: "button", "data-key": key, "aria-busy": underWay.has(key) && "true", click }, label);
}

const DONE = { retry: "retried", promote: "promoted", cancel: "cancelled", purge: "purged" };

/** @typedef {keyof typeof DONE} Verb */

/** @type {(verb: Verb, segments: string[], options: import("./api.js").Query) => Promise<string>} */
export async function actOnJobs(verb, segments, options) {
  const reply = await call("POST", [...segments, verb], options);
  return `${count(reply[DONE[verb]], "job")} ${DONE[verb]}`;
}

/** @type {(label: string, verb: Verb, job: { tenant: string, id: string }, question?: string) => Element} */
export const jobButton = (label, verb, { tenant, id }, question) =>
  button({ label, subject: [tenant, id], question, act: () => actOnJobs(verb, ["jobs", id], { tenant }) });

/** @type {(verb: "pause" | "resume", queue: { tenant: string, type: string }) => Element} */
export const pauseButton = (verb, { tenant, type }) =>
  button({
    label: verb === "pause" ? "Pause" : "Resume",
    subject: [tenant, type],
    async act() {
      const { tenant_paused } = await call("POST", ["queues", type, verb], { tenant });
      return `${type} is ${verb}d${tenant_paused ? `, but its jobs still wait, because all of ${tenant} is paused` : ""}`;
    },
  });

/** @param {string} tenant */
export const resumeTenantButton = (tenant) =>
  button({
    label: `Resume all of ${tenant}`,
    subject: tenant,
    question: `Resume every type of ${tenant} that is not paused by itself?`,
    act: () => call("POST", ["resume"], { tenant }).then(() => `${tenant} is resumed`),
  });
