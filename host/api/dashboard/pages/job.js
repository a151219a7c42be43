import { jobButton } from "../actions.js";
import { call } from "../api.js";
import { block, dataCard, decode } from "../data.js";
import { h } from "../dom.js";
import { fileCards } from "../files.js";
import { time } from "../format.js";
import { address, badge, card, jobLink, link, may, queueLink } from "../parts.js";
import { reasonCard } from "../remedies.js";
import { signalForm, timeline } from "../steps.js";

/** @typedef {import("../parts.js").View} View */

const PENDING = ["ready", "delayed", "waiting", "claimed"];

/** @param {View} view */
export async function job(view) {
  const { job, payload, result } = await read(view);
  const { tenant, id } = job;
  const [isPending, isAbandoned] = [PENDING.includes(job.state), job.state === "abandoned"];
  const { reasons } = isPending ? await call("GET", ["jobs", id, "why"], { tenant }) : { reasons: [] };
  const maySend = isPending && !job.source && (may(view, "enqueue") || may(view, "control"));
  return [
    h(
      "div.row",
      {},
      h("h1", {}, id),
      badge(job.state),
      isAbandoned && may(view, "control") && jobButton("Retry", "retry", job),
      maySend && jobButton("Cancel", "cancel", job, `Cancel the job ${id}?`),
    ),
    isPending && (await reasonCard(view, job, reasons)),
    maySend && job.steps && signalForm(job),
    timeline(job),
    h("div.grid", {}, card("Details", fields(job)), dataCard("Payload", payload), dataCard("Result", result)),
    ...job.failures.toReversed().map(failure),
    ...fileCards(job, isPending || isAbandoned),
  ];
}

/**
 * A payload or a result can have megabytes, so each is fetched and decoded only once.
 * @param {View} view
 */
async function read({ me, query: { tenant, id = "" }, memory }) {
  memory.tenant ??= tenant ?? (me.operator ? (await call("GET", ["jobs", id, "tenant"])).tenant : me.tenant);
  const get = (/** @type {boolean} */ payload) => call("GET", ["jobs", id], { tenant: memory.tenant, payload });
  const isOver = memory.job && ![...PENDING, "abandoned"].includes(memory.job.state);
  if (!isOver) {
    let job = await get(!memory.job);
    // A debounced job takes a later one's payload, and then has another due time.
    if (memory.job && job.debounce && job.due_at !== memory.job.due_at) job = await get(true);
    memory.payload = decode(job.payload, job.payload_base64) ?? memory.payload;
    [memory.job, memory.result] = [job, decode(job.result, job.result_base64)];
  }
  return { job: memory.job, payload: memory.payload, result: memory.result };
}

/** @param {any} job */
function fields(job) {
  /** @type {(name: string, value: string) => Element} */
  const sameQueue = (name, value) =>
    link(address("queue", { tenant: job.tenant, type: job.type, [name]: value }), value);
  const shown = Object.entries({
    Queue: [`${job.tenant} / `, queueLink(job)],
    Attempts: String(job.attempts),
    Version: job.version,
    Progress: job.progress && `${job.progress.percent}% ${job.progress.message}`,
    Priority: job.priority !== "normal" && job.priority,
    Enqueued: time(job.enqueued_at),
    Due: time(job.due_at),
    Deadline: time(job.deadline),
    Started: time(job.started_at),
    Finished: time(job.finished_at),
    "Order key": job.order_key && sameQueue("key", job.order_key),
    "De-duplication key": job.dedup,
    "Debounce key": job.debounce,
    "Idempotency key": job.idempotency_key,
    Root: job.root,
    Parent: job.parent && jobLink(job.tenant, job.parent),
    Batch: job.batch && sameQueue("batch", job.batch),
    Schedule: job.schedule,
    Tick: time(job.tick),
    "Follow-up": job.follow_up && jobLink(job.tenant, job.follow_up),
    Trace: job.traceparent,
  }).filter(([, value]) => value);
  return h(
    "dl.fields",
    {},
    shown.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/** @param {any} failure */
function failure({ attempt, cause, message, backtrace, log, failed_at }) {
  return h(
    "section.card",
    {},
    h("div.row", {}, h("h2", {}, `Attempt ${attempt} `, badge(cause, "bad")), h("span.muted", {}, time(failed_at))),
    block(message),
    Boolean(backtrace) && [h("h3", {}, "Backtrace"), block(backtrace, "lines")],
    Boolean(log) && [h("h3", {}, "Output"), block(log.replace(/^\n+/, ""))],
  );
}
