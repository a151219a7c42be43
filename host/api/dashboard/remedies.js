// What a job waits for, each reason with its remedy.

import { button, jobButton, pauseButton, resumeTenantButton } from "./actions.js";
import { call, submit } from "./api.js";
import { h } from "./dom.js";
import { address, card, jobLink, link, may, sentence } from "./parts.js";

/** @typedef {import("./parts.js").View} View */

/** @type {(view: View, job: any, reasons: { code: string, message: string }[]) => Promise<Element>} */
export async function reasonCard(view, job, reasons) {
  const row = async (/** @type {{ code: string, message: string }} */ { code, message }) =>
    h("div.row", {}, sentence(message), await remedy(view, job, code));
  return card("What it waits for", await Promise.all(reasons.map(row)));
}

/** @type {(view: View, job: any, code: string) => Promise<import("./dom.js").Child>} */
async function remedy(view, job, code) {
  const { tenant, type, source } = job;
  /** @type {(text: string, query?: import("./api.js").Query) => Element} */
  const queueLink = (text, query) => link(address("queue", { tenant, type, source, ...query }), text);
  switch (code) {
    case "delay":
      return may(view, "control") && !source && jobButton("Run now", "promote", job);
    case "paused": {
      const status = await call("GET", ["queues", type], { tenant, source });
      return may(view, "control") && (status.tenant_paused ? resumeTenantButton(tenant) : pauseButton("resume", job));
    }
    case "suspended":
      return view.me.operator && endSuspensionButton(tenant);
    case "no-handler":
      return may(view, "deploy") && link(address("editor", { tenant, type }), "Write one");
    case "broken-handler":
      return queueLink("Choose another version");
    case "order-key":
    case "key-rate":
      return queueLink("See the jobs with its key", { key: job.order_key });
    case "children":
      return job.steps
        .filter((/** @type {any} */ step) => step.state === "waiting" && step.children?.id)
        .map((/** @type {any} */ step) => jobLink(tenant, step.children.id));
    case "concurrency":
    case "rate":
      return queueLink("See the running jobs", { state: "claimed" });
    case "ahead":
      return queueLink("See the jobs ahead", { state: "ready" });
    case "tenant-concurrency":
    case "cpu-budget":
      return link(address("", { tenant }), "See the tenant's queues");
    case "connection":
      return link(address("connections", { tenant }), "See the connections");
    case "no-daemon":
    case "placement":
    case "files":
      return view.me.operator && link(address("daemons", {}), "See the daemons");
    default:
      return false;
  }
}

/** @param {string} tenant */
const endSuspensionButton = (tenant) =>
  button({
    label: "End the suspension",
    subject: tenant,
    question: `Let ${tenant} work again?`,
    act: () => submit("PATCH", ["tenants", tenant], {}, '{"suspended": false}').then(() => `${tenant} is active`),
  });
