// A queue's abandoned jobs, by cause and message.

import { actOnJobs, button } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { count, cut, number } from "./format.js";
import { address, badge, link, may, table } from "./parts.js";

/** The daemon compares no more of a message. */
const COMPARED = 200;

/** @type {(view: import("./parts.js").View, queue: any) => Promise<Element>} */
export async function causes(view, { tenant, type, source, abandoned }) {
  const { items } = await call("GET", ["queues", type, "causes"], { tenant, source, by_message: true });
  const grouped = items.reduce((/** @type {number} */ sum, /** @type {any} */ group) => sum + group.count, 0);
  const row = (/** @type {any} */ group) => {
    // An empty one would not be sent, and the action would take every message.
    const message = `${[...group.message].slice(0, COMPARED).join("")}\n`;
    const chosen = { tenant, source, state: "abandoned", cause: group.cause, message };
    const jobs = `${grouped < abandoned ? "at least " : ""}${count(group.count, `${type} job`)}`;
    /** @type {(label: string, verb: import("./actions.js").Verb) => Element} */
    const act = (label, verb) =>
      button({
        label,
        subject: [type, chosen, jobs],
        question: `${label} ${jobs} of ${tenant}, abandoned with a message like this?\n\n${message}`,
        // Those that are abandoned while the question is open stay.
        act: (clickedAt) =>
          actOnJobs(verb, ["queues", type], {
            ...chosen,
            older_than: `${Math.floor(performance.now() - clickedAt)}ms`,
          }),
      });
    return [
      badge(group.cause, "bad"),
      number(group.count),
      link(address("job", { tenant, id: group.newest }), cut(group.message, COMPARED) || group.newest),
      [may(view, "control") && act("Retry", "retry"), " ", may(view, "admin") && !source && act("Purge", "purge")],
    ];
  };
  return h(
    "div",
    {},
    table(["Cause.cause", "Jobs.number", "Newest.prose", ".actions"], items.map(row), "No job is abandoned."),
    grouped < abandoned && h("p.muted", {}, `These groups have ${number(grouped)} of ${count(abandoned, "job")}.`),
  );
}
