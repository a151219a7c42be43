// A queue's jobs: a page of those in one state, or what a search has found so far.

import { actOnJobs, button } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { count, cut, time } from "./format.js";
import { refresh, tellError } from "./notices.js";
import { address, badge, capitalised, card, jobLink, link, may, STATES, table } from "./parts.js";

/** @typedef {import("./parts.js").View} View */
/** @typedef {import("./parts.js").Queue} Queue */
/** @typedef {{ items: any[], cursor: string | null, wanted: number, isRunning: boolean }} Search */

const PAGE_SIZE = 25;
const PAGES_READ = 8;
const FOUND_AT_ONCE = 100;
const FILTERS = { text: "Text in the payload or error", key: "Key", batch: "Batch", cause: "Cause" };
const TIMES = { since: "Enqueued since", until: "Enqueued before" };

/** @type {(view: View, queue: any) => Promise<Element>} */
export async function jobCard(view, queue) {
  const { tenant, type, source } = queue;
  const filters = Object.fromEntries(Object.entries(view.query).filter(([name]) => name in FILTERS || name in TIMES));
  const isSearch = Object.keys(filters).length > 0;
  // Chosen once, or a busy queue would change tabs at every refresh.
  const state = isSearch ? view.query.state : (view.query.state ??= STATES.find((it) => queue[it] > 0) ?? "ready");
  const tab = (/** @type {string | undefined} */ it) =>
    link(address("queue", { tenant, type, source, state: it, ...filters }), capitalised(it ?? "all"), it === state);
  const tabs = [...(isSearch ? [undefined] : []), ...STATES, "cancelled", "expired"].map(tab);
  const { items, footer } = isSearch ? search(view, queue, { state, ...filters }) : await page(view, queue);
  return card(
    "Jobs",
    searchForm(view, queue),
    h("nav", { "aria-label": "States" }, tabs),
    jobTable(view, queue, items),
    h("div.row", {}, ...footer),
    selectionButtons(view, queue, items),
  );
}

/** @type {(view: View, queue: Queue) => Element} */
function searchForm(view, { tenant, type, source }) {
  const { query } = view;
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    const typed = [...new FormData(/** @type {HTMLFormElement} */ (event.target))];
    const filters = Object.fromEntries(typed.map(([name, value]) => [name, String(value).trim()]));
    for (const name in TIMES) filters[name] &&= new Date(filters[name]).toISOString();
    const next = address("queue", { tenant, type, source, ...filters });
    if (next !== location.hash) return void (location.hash = next);
    forgetSearch(view);
    refresh();
  };
  /** @type {(name: string, label: string, type: string, value?: string) => Element} */
  const field = (name, label, type, value) => h("label", {}, label, h("input", { name, type, value }));
  return h(
    "form.fields-row",
    { submit },
    Object.entries(FILTERS).map(([name, label]) => field(name, label, "search", query[name])),
    Object.entries(TIMES).map(([name, label]) => field(name, label, "datetime-local", localTime(query[name]))),
    h("button", {}, "Search"),
  );
}

/** @param {string | undefined} at */
function localTime(at) {
  const date = new Date(at ?? NaN);
  return date.getTime() ? new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16) : "";
}

/** @type {(view: View, queue: Queue) => Promise<{ items: any[], footer: import("./dom.js").Child[] }>} */
async function page({ query }, { tenant, type, source }) {
  const { state } = query;
  const items = [];
  /** @type {string | null} */
  let cursor = query.cursor ?? "";
  // A page of the API can be empty before the end.
  for (let read = 0; read < PAGES_READ && cursor !== null && items.length < PAGE_SIZE; read++) {
    const limit = PAGE_SIZE - items.length;
    /** @type {any} */
    const listing = await call("GET", ["queues", type, "jobs"], { tenant, source, state, cursor, limit });
    items.push(...listing.items);
    cursor = listing.next;
  }
  const at = (/** @type {string | null} */ cursor) => address("queue", { tenant, type, source, state, cursor });
  const none = query.cursor || cursor ? "There is none on this page." : `No job is ${state}.`;
  return {
    items,
    footer: [
      !items.length && h("p.muted", {}, none),
      Boolean(query.cursor) && link(at(null), "First page"),
      cursor !== null && link(at(cursor), "Next"),
    ],
  };
}

/** @type {(view: View, queue: Queue, filters: import("./api.js").Query) => { items: any[], footer: import("./dom.js").Child[] }} */
function search(view, queue, filters) {
  const isNew = !view.memory.search;
  /** @type {Search} */
  const found = (view.memory.search ??= { items: [], cursor: "", wanted: 0, isRunning: false });
  const start = () => {
    found.wanted = found.items.length + FOUND_AT_ONCE;
    if (!found.isRunning) read(view, found, queue, filters);
  };
  const goOn = () => {
    start();
    refresh();
  };
  if (isNew) start();
  const status = found.isRunning ? "Searching; so far" : found.cursor === null ? "Found" : "Stopped after";
  const control = found.isRunning
    ? h("button", { type: "button", "data-key": "stop", click: () => (found.wanted = 0) }, "Stop")
    : found.cursor !== null && h("button", { type: "button", "data-key": "go on", click: goOn }, "Go on");
  return { items: found.items, footer: [h("p.muted", {}, `${status} ${count(found.items.length, "job")}.`), control] };
}

/** @param {View} view Its search begins again when it is next drawn. */
export function forgetSearch({ memory }) {
  if (memory.search) memory.search.wanted = 0;
  delete memory.search;
}

/** @type {(view: View, found: Search, queue: Queue, filters: import("./api.js").Query) => Promise<void>} */
async function read({ memory }, found, { tenant, type, source }, filters) {
  found.isRunning = true;
  try {
    while (found.cursor !== null && found.items.length < found.wanted && !memory.isLeft) {
      const { items, next } = await call("GET", ["queues", type, "jobs"], {
        tenant,
        source,
        ...filters,
        cursor: found.cursor,
      });
      if (items.length && !found.items.length) refresh();
      [found.items, found.cursor] = [[...found.items, ...items], next];
    }
  } catch (error) {
    tellError("Search", error);
  }
  found.isRunning = false;
  refresh();
}

/** @type {(view: View) => Set<string>} */
const ticked = ({ memory }) => (memory.ticked ??= new Set());

/** @type {(view: View, queue: Queue, jobs: any[]) => Element} */
function jobTable(view, { tenant }, jobs) {
  const box = (/** @type {string} */ id) => {
    const change = () => {
      if (!ticked(view).delete(id)) ticked(view).add(id);
      refresh();
    };
    const attributes = { type: "checkbox", "aria-label": `Select ${id}`, "data-key": `select ${id}`, change };
    return h("input", { ...attributes, checked: ticked(view).has(id) });
  };
  const row = (/** @type {any} */ job) => [
    [job.state === "abandoned" && may(view, "control") && box(job.id), " ", jobLink(tenant, job.id)],
    badge(job.state),
    job.attempts,
    time(job.enqueued_at),
    job.failures.length > 0 && cut(job.failures.at(-1).message, 120),
  ];
  const columns = ["Job.name", "State", "Attempts.number", "Enqueued", "Last failure.prose"];
  return h("div", {}, jobs.length > 0 && table(columns, jobs.map(row), ""));
}

/** @type {(view: View, queue: Queue, jobs: any[]) => Element | false} */
function selectionButtons(view, { tenant, type, source }, jobs) {
  const ids = jobs.filter((job) => job.state === "abandoned" && ticked(view).has(job.id)).map((job) => job.id);
  /** @type {(label: string, verb: import("./actions.js").Verb) => Element} */
  const act = (label, verb) =>
    button({
      label: `${label} ${count(ids.length, "selected job")}`,
      subject: [tenant, ids],
      question: verb === "purge" && `Delete ${count(ids.length, "job")} for good?`,
      async act() {
        const chosen = { tenant, source, state: "abandoned", ids: JSON.stringify(ids) };
        const report = await actOnJobs(verb, ["queues", type], chosen);
        ticked(view).clear();
        if (view.memory.search) view.memory.search.items = jobs.filter((job) => !ids.includes(job.id));
        return report;
      },
    });
  return (
    ids.length > 0 && h("div.row", {}, act("Retry", "retry"), may(view, "admin") && !source && act("Purge", "purge"))
  );
}
