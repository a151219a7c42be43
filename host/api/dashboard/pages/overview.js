import { all, call, ifStatus } from "../api.js";
import { charts } from "../chart.js";
import { h } from "../dom.js";
import { duration, number } from "../format.js";
import { paged } from "../lists.js";
import { address, capitalised, card, link, queueLink, queueName, STATES, table, tiles, troubles } from "../parts.js";

/** @param {import("../parts.js").View} view */
export async function overview(view) {
  const [{ me }, { tenant }] = [view, view.query];
  const [queues, activity, daemons] = await Promise.all([
    all(["queues"], { tenant }),
    // The sums over all tenants cannot be had while a shard is down.
    call("GET", ["activity"], { tenant }).catch(ifStatus(503, null)),
    me.operator ? all(["daemons"], {}) : [],
  ]);
  const isEverybody = me.operator && !tenant;
  const troubled = daemons.filter((daemon) => daemon.problems.length).length;
  return [
    h(
      "div.row",
      {},
      h("h1", {}, isEverybody ? "All tenants" : (tenant ?? me.tenant)),
      troubled > 0 &&
        h("a.bad", { href: address("daemons", {}) }, `Daemons in trouble: ${troubled} of ${daemons.length}`),
    ),
    activity ? charts(activity, "ten minutes") : h("p.muted", {}, "The charts cannot be had."),
    tiles(queues),
    h("div.split", {}, queueTable(view, queues, isEverybody), isEverybody && activity && busiest(activity.tenants)),
  ];
}

/** @param {any} queue */
const jobs = (queue) => queue.ready + queue.delayed + queue.waiting + queue.claimed + queue.abandoned;

/** @type {(view: import("../parts.js").View, queues: any[], withTenant: boolean) => Element} */
function queueTable(view, queues, withTenant) {
  const ranked = queues.map((queue) => ({ queue, isTroubled: jobs(queue) > 0 && troubles(queue).length > 0 }));
  ranked.sort((one, other) => Number(other.isTroubled) - Number(one.isTroubled) || jobs(other.queue) - jobs(one.queue));
  const nameOf = (/** @type {any} */ { queue }) => `${queue.tenant}/${queueName(queue)}`;
  const { field, shown, pages, noMatch } = paged(view, ranked, { nameOf });
  // Within a page they stay in order of name, so that no row moves away from under the pointer.
  const onPage = new Set(shown.map((it) => it.queue));
  const row = (/** @type {any} */ queue) => [
    [
      withTenant && h("span.muted", {}, `${queue.tenant} / `),
      queueLink(queue),
      ...troubles(queue).flatMap((it) => [" ", it]),
    ],
    ...STATES.map((state) =>
      h(`span.${!queue[state] ? "muted" : state === "abandoned" ? "bad" : ""}`, {}, number(queue[state])),
    ),
    queue.oldest_ready_ms !== null && duration(queue.oldest_ready_ms),
  ];
  const columns = ["Queue.name", ...[...STATES, "oldest"].map((title) => `${capitalised(title)}.number`)];
  const rows = queues.filter((queue) => onPage.has(queue)).map(row);
  return card(
    "Queues",
    field,
    table(columns, rows, noMatch || "There are none yet. Deploy a handler, or enqueue a job."),
    pages,
    pages && h("p.muted", {}, "The first pages have the queues in trouble, and then the fullest."),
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
