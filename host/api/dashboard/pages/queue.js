import { pauseButton, resumeTenantButton } from "../actions.js";
import { call } from "../api.js";
import { causes } from "../causes.js";
import { charts } from "../chart.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { jobCard } from "../job-list.js";
import { address, card, link, may, queueName, tiles, troubles } from "../parts.js";
import { versionCard } from "../versions.js";

const PERIODS = { hour: "Last hour", day: "Last day" };

/** @param {import("../parts.js").View} view */
export async function queue(view) {
  const { tenant = view.me.tenant, type = "", source = null, period = "hour" } = view.query;
  const status = await call("GET", ["queues", type], { tenant, source });
  const [history, abandoned, versions, jobs] = await Promise.all([
    call("GET", ["queues", type, "history"], { tenant, period }),
    status.abandoned > 0 && causes(view, status),
    versionCard(view, status),
    jobCard(view, status),
  ]);
  const periods = Object.entries(PERIODS).map(([name, title]) =>
    link(address("queue", { ...view.query, period: name }), title, name === period),
  );
  // Each part keeps its place, or an update would empty the search's fields.
  return [
    h(
      "div.row",
      {},
      h("h1", {}, h("span.muted", {}, `${tenant} / `), queueName(status)),
      troubles(status),
      status.failures_in_a_row > 1 &&
        h("span.bad", {}, `The last ${count(status.failures_in_a_row, "attempt")} have failed.`),
      may(view, "control") && [
        status.tenant_paused && resumeTenantButton(tenant),
        (status.type_paused || !status.tenant_paused) && pauseButton(status.type_paused ? "resume" : "pause", status),
      ],
    ),
    tiles([status]),
    h("nav", { "aria-label": "Periods" }, periods),
    charts(history, period === "day" ? "a day" : "an hour"),
    h("div.stack", {}, abandoned && card("Abandoned, by cause", abandoned), versions),
    jobs,
  ];
}
