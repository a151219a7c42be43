// What several pages are made of.

import { queryString } from "./api.js";
import { h } from "./dom.js";
import { number } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{ tenant: string, type: string, source?: string | null }} Queue */
/**
 * @typedef {{ me: { tenant: string, scopes: string[], operator: boolean }, query: Record<string, string>, memory: Record<string, any> }} View
 * `memory` lasts as long as the page is shown.
 */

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

/** So many failures in a row. */
const FAILING = 3;

/**
 * What keeps a queue from working.
 * @param {any} queue Its status.
 */
export const troubles = (queue) =>
  [
    queue.suspended && badge("suspended", "bad"),
    queue.tenant_paused && badge("tenant paused", "wait"),
    queue.type_paused && badge("paused"),
    queue.excluded && badge("no daemon takes it", "bad"),
    !queue.handler && badge("no handler", "bad"),
    queue.failures_in_a_row >= FAILING && badge("failing", "bad"),
  ].filter(Boolean);

/** @type {(title: string, view: View) => Element} */
export const scopedHeading = (title, { me, query }) =>
  h("h1", {}, `${title} `, h("span.muted", {}, `of ${query.tenant ?? (me.operator ? "all tenants" : me.tenant)}`));
