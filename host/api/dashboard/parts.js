// What several pages are made of.

import { call, queryString } from "./api.js";
import { h } from "./dom.js";
import { cut, number } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{ tenant: string, type: string, source?: string | null }} Queue */
/** @typedef {{ me: { tenant: string, scopes: string[], operator: boolean }, query: Record<string, string> }} View */

/** @type {Record<string, string>} */
const TONES = {
  done: "good",
  claimed: "good",
  current: "good",
  ready: "good",
  abandoned: "bad",
  silent: "bad",
  paused: "wait",
  canary: "wait",
  delayed: "wait",
  waiting: "wait",
  running: "good",
  sleeping: "wait",
  retrying: "wait",
  failed: "bad",
};

/** @param {string} state */
export const tone = (state) => TONES[state] ?? "";

/** @type {(word: string, kind?: string) => Element} */
export const badge = (word, kind = tone(word)) => h(`span.badge.${kind}`, {}, word);

/** @type {(page: string, query: import("./api.js").Query) => string} */
export const address = (page, query) => `#/${page}${queryString(query)}`;

/** @type {(href: string, text: Child, isCurrent?: boolean) => Element} */
export const link = (href, text, isCurrent) =>
  h("a", { href, "data-key": href, "aria-current": isCurrent && "page" }, text);

/** @param {Queue} queue */
export const queueName = ({ type, source }) => (source ? `${source}:${type}` : type);

/** @param {Queue} queue */
export const queueLink = (queue) =>
  link(address("queue", { tenant: queue.tenant, type: queue.type, source: queue.source }), queueName(queue));

/** @type {(tenant: string, id: string) => Element} */
export const jobLink = (tenant, id) => link(address("job", { tenant, id }), h("code", {}, id));

/** @type {(title: Child, ...children: Child[]) => Element} */
export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), ...children);

/** @type {(view: View, scope: string) => boolean} */
export const may = ({ me }, scope) => me.scopes.includes(scope) || me.scopes.includes("admin");

/**
 * @param {string[]} columns A title, perhaps with its cells' class, as in `Ready.number`.
 * @param {Child[][]} rows
 * @param {string} empty What to say if there are none.
 */
export function table(columns, rows, empty) {
  if (!rows.length) return h("p.muted", {}, withCode(empty));
  const parts = columns.map((column) => column.split("."));
  const head = parts.map(([title, kind = ""]) => h(`th.${kind}`, { scope: "col" }, title));
  // On a narrow screen each cell shows its own title.
  const cells = (/** @type {Child[]} */ row) =>
    parts.map(([title, kind = ""], index) => h(`td.${kind}`, { "data-title": title }, row[index]));
  const body = rows.map((row) => h("tr", {}, cells(row)));
  return h("div.scroll", {}, h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, body)));
}

export const STATES = ["ready", "delayed", "waiting", "claimed", "abandoned", "done"];

/** @param {Record<string, number>[]} queues */
export function tiles(queues) {
  const tile = (/** @type {string} */ state) => {
    const count = queues.reduce((sum, queue) => sum + (queue[state] ?? 0), 0);
    const kind = state === "abandoned" && count > 0 ? "bad" : "";
    return h("div", {}, h("dt", {}, capitalised(state)), h(`dd.${kind}`, {}, number(count)));
  };
  return h("section.card", {}, h("dl.tiles", {}, STATES.map(tile)));
}

/** @param {string} word */
export const capitalised = (word) => word.charAt(0).toUpperCase() + word.slice(1);

/** @param {string} text What stands between backticks is set as code. */
export const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? h("code", {}, part) : part));

/** @param {string} message A line from the daemon. */
export const sentence = (message) => h("p", {}, withCode(capitalised(message)));

/** @param {string} detail Shown for a moment, while the page refreshes. */
export const tell = (detail) => dispatchEvent(new CustomEvent("acted", { detail }));

/**
 * A button that posts to the API. Its key holds all that it does, because an update keeps an equal button.
 * @param {string} label
 * @param {string[]} segments
 * @param {import("./api.js").Query} options
 * @param {string} [question] Asked first.
 */
export function action(label, segments, options, question) {
  const click = () => {
    if (question && !confirm(question)) return;
    call("POST", segments, options).then(
      () => tell(`${label}: done`),
      (error) => tell(error.message),
    );
  };
  return h("button", { type: "button", "data-key": JSON.stringify([segments, options]), click }, label);
}

/**
 * @param {View} view
 * @param {Queue} queue
 */
export async function causes(view, { tenant, type, source }) {
  const { items } = await call("GET", ["queues", type, "causes"], { tenant, source });
  const row = (/** @type {any} */ { cause, count, newest, message }) => [
    badge(cause, "bad"),
    number(count),
    link(address("job", { tenant, id: newest }), cut(message, 200) || newest),
    may(view, "control") &&
      action(
        "Retry",
        ["queues", type, "retry"],
        { tenant, source, cause },
        `Retry every ${type} job that was abandoned for "${cause}"?`,
      ),
  ];
  return table(["Cause.cause", "Jobs.number", "Newest.prose", ".actions"], items.map(row), "No job is abandoned.");
}
