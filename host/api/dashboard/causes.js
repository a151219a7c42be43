// A queue's abandoned jobs, by cause and message.

import { actOnJobs, button } from "./actions.js";
import { call } from "./api.js";
import { h } from "./dom.js";
import { count, cut, number } from "./format.js";
import { forgetSearch } from "./job-list.js";
import { refresh } from "./notices.js";
import { address, badge, link, may, queueName, table } from "./parts.js";

/** @typedef {import("./parts.js").View} View */
/** @typedef {{ cause: string, count: number, newest: string, message: string | null }} Group A null message is any. */

/** The daemon compares no more of a message. */
const COMPARED = 200;
const SHOWN_AT_ONCE = 10;

/** @param {Group[]} groups */
const total = (groups) => groups.reduce((sum, group) => sum + group.count, 0);

/** @type {(view: View, queue: any) => Promise<Element>} */
export async function causes(view, queue) {
  const { tenant, type, source, abandoned } = queue;
  /** @type {(by_message: boolean) => Promise<Group[]>} */
  const read = async (by_message) =>
    (await call("GET", ["queues", type, "causes"], { tenant, source, by_message })).items;
  const groups = await read(true);
  const isPartial = total(groups) < abandoned;
  const key = `groups of ${tenant}/${queueName(queue)}`;
  const shown = groups.slice(0, (view.memory[key] ??= SHOWN_AT_ONCE));
  const showMore = () => {
    view.memory[key] += SHOWN_AT_ONCE;
    refresh();
  };
  // Through these, the jobs that are in none of the rows above can be acted on.
  const byCause = total(shown) < abandoned ? (await read(false)).map((group) => ({ ...group, message: null })) : [];
  const rows = [...shown, ...byCause].map((group) => row(view, queue, group, isPartial));
  return h(
    "div",
    {},
    table(["Cause.cause", "Jobs.number", "Newest.prose", ".actions"], rows, "No job is abandoned."),
    shown.length < groups.length && h("button", { type: "button", "data-key": key, click: showMore }, "More messages"),
    total(shown) < abandoned &&
      h("p.muted", {}, `The messages shown are those of ${number(total(shown))} of ${count(abandoned, "job")}.`),
  );
}

/** @type {(view: View, queue: any, group: Group, isPartial: boolean) => import("./dom.js").Child[]} */
function row(view, { tenant, type, source }, group, isPartial) {
  // An empty one would not be sent, and the action would take every message.
  const message = group.message === null ? null : `${[...group.message].slice(0, COMPARED).join("")}\n`;
  const chosen = { tenant, source, state: "abandoned", cause: group.cause, message };
  const jobs = `${isPartial ? "at least " : ""}${count(group.count, `${type} job`)}`;
  const reason = message ? `a message like this?\n\n${message}` : `the cause ${group.cause}, whatever the message?`;
  /** @type {(label: string, verb: import("./actions.js").Verb) => Element} */
  const act = (label, verb) =>
    button({
      label,
      subject: [type, chosen, jobs],
      question: `${label} ${jobs} of ${tenant}, abandoned with ${reason}`,
      act(clickedAt) {
        // Those that are abandoned while the question is open stay.
        const older_than = `${Math.floor(performance.now() - clickedAt)}ms`;
        return actOnJobs(verb, ["queues", type], { ...chosen, older_than }).finally(() => forgetSearch(view));
      },
    });
  return [
    badge(group.cause, "bad"),
    number(group.count),
    group.message === null
      ? h("em", {}, "Any message")
      : link(address("job", { tenant, id: group.newest }), cut(group.message, COMPARED) || group.newest),
    [may(view, "control") && act("Retry", "retry"), " ", may(view, "admin") && !source && act("Purge", "purge")],
  ];
}
