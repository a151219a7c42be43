import { all, call } from "../api.js";
import { chart } from "../chart.js";
import { h } from "../dom.js";
import { duration, number } from "../format.js";
import { address, badge, capitalised, card, link, queueLink, STATES, table, tiles, withCode } from "../parts.js";

const QUEUES_SHOWN = 100;

/** @param {import("../parts.js").View} view */
export async function overview({ me, query: { tenant } }) {
  const [queues, activity] = await Promise.all([all(["queues"], { tenant }), call("GET", ["activity"], { tenant })]);
  const isEverybody = me.operator && !tenant;
  return [
    h("h1", {}, isEverybody ? "All tenants" : (tenant ?? me.tenant)),
    charts(activity),
    tiles(queues),
    h("div.split", {}, queueTable(queues, isEverybody), isEverybody && busiest(activity.tenants)),
  ];
}

/** @param {{ step_ms: number, slots: { done: number, attempts: number, failures: number, waited_ms: number }[] }} activity */
function charts({ step_ms, slots }) {
  // The last slot is not over, and would always look like a drop.
  const [whole, seconds] = [slots.slice(0, -1), step_ms / 1000];
  return h(
    "div.grid",
    {},
    chart(
      "Throughput",
      whole.map((it) => it.done / seconds),
      { show: number, unit: "jobs a second", tone: "good" },
    ),
    chart(
      "Waiting time",
      whole.map((it) => it.waited_ms / (it.attempts || 1)),
      { show: duration, unit: "on average", tone: "wait" },
    ),
    chart(
      "Failed attempts",
      whole.map((it) => it.failures / seconds),
      { show: number, unit: "a second", tone: "bad" },
    ),
  );
}

/** @type {(queues: any[], withTenant: boolean) => Element} */
function queueTable(queues, withTenant) {
  const load = (/** @type {any} */ queue) => queue.ready + queue.waiting + queue.abandoned;
  const fullest = new Set(queues.toSorted((one, other) => load(other) - load(one)).slice(0, QUEUES_SHOWN));
  const row = (/** @type {any} */ queue) => [
    [
      withTenant && h("span.muted", {}, `${queue.tenant} / `),
      queueLink(queue),
      " ",
      queue.paused ? badge("paused") : !queue.handler && badge("no handler", "bad"),
    ],
    ...STATES.map((state) =>
      h(`span.${!queue[state] ? "muted" : state === "abandoned" ? "bad" : ""}`, {}, number(queue[state])),
    ),
    queue.oldest_ready_ms !== null && duration(queue.oldest_ready_ms),
  ];
  const columns = ["Queue", ...[...STATES, "oldest"].map((title) => `${capitalised(title)}.number`)];
  const rest = `These are the fullest ${QUEUES_SHOWN} of ${number(queues.length)}; \`jobcell status\` lists all.`;
  return card(
    "Queues",
    table(
      columns,
      queues.filter((queue) => fullest.has(queue)).map(row),
      "There are none yet. Deploy a handler, or enqueue a job.",
    ),
    queues.length > QUEUES_SHOWN && h("p.muted", {}, withCode(rest)),
  );
}

/** @param {{ tenant: string, cpu_ms: number }[]} tenants */
function busiest(tenants) {
  const max = tenants[0]?.cpu_ms || 1;
  const bars = tenants.map(({ tenant, cpu_ms }) =>
    h(
      "div",
      {},
      h("p.spread", {}, link(address("", { tenant }), tenant), h("span.muted", {}, duration(cpu_ms))),
      h("meter", { max, value: cpu_ms, "aria-label": tenant }),
    ),
  );
  return card(
    "Tenants by CPU",
    bars,
    h("p.muted", {}, bars.length ? "In the last 5 to 10 minutes." : "No job has run lately."),
  );
}
