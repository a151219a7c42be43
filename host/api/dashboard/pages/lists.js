import { all } from "../api.js";
import { causes } from "../causes.js";
import { h } from "../dom.js";
import { number, size, time } from "../format.js";
import { paged } from "../lists.js";
import { address, badge, card, jobLink, link, queueLink, queueName, scopedHeading, table, withCode } from "../parts.js";

/** @typedef {import("../parts.js").View} View */

const QUEUES_SHOWN = 10;

/** @type {(tenant: string, name: import("../dom.js").Leaf) => import("../dom.js").Leaf[]} */
const ofTenant = (tenant, name) => [h("span.muted", {}, `${tenant} / `), name];

/** @param {any} it */
const qualifiedName = (it) => `${it.tenant}/${it.name}`;

/**
 * @param {View} view
 * @param {any[]} items
 * @param {{ nameOf: (item: any) => string, columns: string[], row: (item: any) => import("../dom.js").Child[], none: string }} list
 */
function listCard(view, items, { nameOf, columns, row, none }) {
  const { field, shown, pages, noMatch } = paged(view, items, { nameOf });
  return h("section.card", {}, field, table(columns, shown.map(row), noMatch || none), pages);
}

/** @param {View} view */
export async function abandoned(view) {
  const queues = (await all(["queues"], { tenant: view.query.tenant })).filter((queue) => queue.abandoned > 0);
  queues.sort((one, other) => other.abandoned - one.abandoned);
  const nameOf = (/** @type {any} */ queue) => `${queue.tenant}/${queueName(queue)}`;
  const { field, shown, pages, noMatch } = paged(view, queues, { nameOf, size: QUEUES_SHOWN });
  const cards = shown.map(async (queue) => card(ofTenant(queue.tenant, queueLink(queue)), await causes(view, queue)));
  return [
    h("div.row", {}, scopedHeading("Abandoned jobs", view), field),
    ...(await Promise.all(cards)),
    !shown.length && h("section.card", {}, h("p.muted", {}, noMatch || "No job is abandoned.")),
    pages,
  ];
}

/** @param {View} view */
export async function schedules(view) {
  const row = (/** @type {any} */ it) => [
    ofTenant(it.tenant, it.name),
    queueLink(it),
    h("code", {}, it.cron),
    it.time_zone,
    it.paused ? badge("paused") : (time(it.next[0]) ?? "Never"),
    it.last_job && [it.last_state && badge(it.last_state), " ", jobLink(it.tenant, it.last_job)],
  ];
  const columns = ["Name.name", "Job type.name", "Cron", "Zone", "Next, in your zone", "Last job.name"];
  const list = { nameOf: qualifiedName, columns, row, none: "There are none. `jobcell schedule set` makes one." };
  return [
    scopedHeading("Schedules", view),
    listCard(view, await all(["schedules"], { tenant: view.query.tenant }), list),
  ];
}

/** @param {View} view */
export async function connections(view) {
  const row = (/** @type {any} */ it) => [
    ofTenant(it.tenant, it.name),
    h("code", {}, it.url),
    it.outbox ? "Drained" : h("span.muted", {}, "None"),
    it.problem ? withCode(it.problem) : h("span.muted", {}, "None"),
  ];
  const columns = ["Name.name", "Server.name", "Outbox", "Problem.prose"];
  const list = { nameOf: qualifiedName, columns, row, none: "There are none. `jobcell connection set` makes one." };
  return [
    scopedHeading("Connections", view),
    listCard(view, await all(["connections"], { tenant: view.query.tenant }), list),
  ];
}

/** @param {View} view */
export async function tenants(view) {
  const row = (/** @type {any} */ it) => [
    link(address("", { tenant: it.name }), it.name),
    it.suspended ? badge("suspended", "bad") : badge("active", "good"),
    number(it.weight),
  ];
  const list = {
    nameOf: (/** @type {any} */ it) => it.name,
    columns: ["Name.name", "State", "Weight.number"],
    row,
    none: "",
  };
  return [h("h1", {}, "Tenants"), listCard(view, await all(["tenants"], {}), list)];
}

/** @param {View} view */
export async function daemons(view) {
  const row = (/** @type {any} */ it) => [
    it.host,
    it.pid,
    badge(!it.alive ? "silent" : it.problems.length ? "troubled" : "ready", it.problems.length ? "bad" : "good"),
    it.version,
    time(it.started_at),
    `${number(it.running)} of ${number(it.concurrency)}`,
    size(it.memory_bytes),
    [it.only.join(", ") || "All", it.except.length > 0 && `, except ${it.except.join(", ")}`],
    it.problems.length
      ? it.problems.map((/** @type {string} */ problem) => h("p", {}, withCode(problem)))
      : h("span.muted", {}, "None"),
  ];
  const columns = [
    "Host.name",
    "Process",
    "State",
    "Version",
    "Started",
    "Running.number",
    "Memory.number",
    "Queues.name",
    "Problems.prose",
  ];
  const list = { nameOf: (/** @type {any} */ it) => it.host, columns, row, none: "None is running." };
  return [h("h1", {}, "Daemons"), listCard(view, await all(["daemons"], {}), list)];
}
