import { all, call, Refusal } from "../api.js";
import { h } from "../dom.js";
import { cut, time } from "../format.js";
import {
  action,
  address,
  badge,
  capitalised,
  card,
  causes,
  jobLink,
  link,
  may,
  queueName,
  STATES,
  table,
  tiles,
  withCode,
} from "../parts.js";

/** @typedef {import("../parts.js").View} View */
/** @typedef {import("../parts.js").Queue} Queue */

const JOBS_SHOWN = 25;
const PAGES_READ = 8;

/** @param {View} view */
export async function queue(view) {
  const { tenant = view.me.tenant, type = "", source = null } = view.query;
  const status = (await all(["queues"], { tenant })).find((it) => it.type === type && it.source === source);
  if (!status) throw new Error(`${tenant} has no queue ${type}.`);
  // Chosen once, or a busy queue would change tabs at every refresh.
  const state = (view.query.state ??= STATES.find((it) => status[it] > 0) ?? "ready");
  const [abandoned, jobs, versions] = await Promise.all([
    status.abandoned > 0 && causes(view, status),
    jobTable(status, state),
    versionTable(view, status),
  ]);
  const toggle = action(status.paused ? "Resume" : "Pause", ["queues", type, status.paused ? "resume" : "pause"], {
    tenant,
  });
  const tabs = [...STATES, "cancelled", "expired"].map((it) =>
    link(address("queue", { tenant, type, source, state: it }), capitalised(it), it === state),
  );
  return [
    h(
      "div.row",
      {},
      h("h1", {}, h("span.muted", {}, `${tenant} / `), queueName(status)),
      status.paused && badge("paused"),
      may(view, "control") && toggle,
    ),
    tiles([status]),
    abandoned && card("Abandoned, by cause", abandoned),
    card("Versions", versions),
    card("Jobs", h("nav", { "aria-label": "States" }, tabs), ...jobs),
  ];
}

/** @type {(queue: Queue, state: string) => Promise<import("../dom.js").Child[]>} */
async function jobTable({ tenant, type, source }, state) {
  // A page can be empty before the end.
  const items = [];
  let cursor = "";
  for (let page = 0; page < PAGES_READ && cursor !== null && items.length < JOBS_SHOWN; page++) {
    const limit = JOBS_SHOWN - items.length;
    /** @type {any} */
    const listing = await call("GET", ["queues", type, "jobs"], { tenant, source, state, cursor, limit });
    items.push(...listing.items);
    cursor = listing.next;
  }
  const row = (/** @type {any} */ job) => [
    jobLink(tenant, job.id),
    job.attempts,
    time(job.enqueued_at),
    job.failures.length > 0 && cut(job.failures.at(-1).message, 120),
  ];
  return [
    table(
      ["Job", "Attempts.number", "Enqueued", "Last failure.prose"],
      items.map(row),
      cursor ? "None was found so far." : `No job is ${state}.`,
    ),
    cursor !== null && h("p.muted", {}, withCode("There may be more; `jobcell jobs` lists all.")),
  ];
}

/** @type {(view: View, queue: Queue) => Promise<Element>} */
async function versionTable(view, { tenant, type }) {
  const { items } = await call("GET", ["handlers", type, "versions"], { tenant }).catch((error) => {
    if (error instanceof Refusal && error.status === 404) return { items: [] };
    throw error;
  });
  const path = ["handlers", type, "rollback"];
  const buttons = (/** @type {any} */ { role, version }) =>
    [
      role === "canary" && [
        action("Promote", ["handlers", type, "promote"], { tenant }, `Give version ${version} all the jobs?`),
        " ",
      ],
      role === "canary" &&
        action("End canary", path, {
          tenant,
          to: items.find((/** @type {any} */ it) => it.role === "current").version,
        }),
      role === "earlier" &&
        action("Switch to it", path, { tenant, to: version }, `Make version ${version} the handler of ${type}?`),
    ].flat();
  const row = (/** @type {any} */ it) => [
    it.version,
    badge(it.role),
    h("code", {}, it.digest.slice(0, 12)),
    time(it.deployed_at),
    it.canary
      ? `Gets ${it.canary.percent}%; has passed ${it.canary.passed} and failed ${it.canary.failed}`
      : it.note && capitalised(it.note),
    may(view, "deploy") && buttons(it),
  ];
  return table(
    ["Version", "Role", "Digest", "Deployed", "Note.prose", ".actions"],
    items.map(row),
    "The tenant has no handler of its own for this type.",
  );
}
