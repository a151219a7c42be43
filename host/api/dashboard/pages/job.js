import { call } from "../api.js";
import { h } from "../dom.js";
import { fileCards } from "../files.js";
import { cut, number, time } from "../format.js";
import { action, badge, card, jobLink, may, queueLink, sentence } from "../parts.js";
import { signalForm, timeline } from "../steps.js";

const TEXT_SHOWN = 100_000;
const PENDING = ["ready", "delayed", "waiting", "claimed"];

/** @param {import("../parts.js").View} view */
export async function job(view) {
  const { tenant = view.me.tenant, id = "" } = view.query;
  const job = await call("GET", ["jobs", id], { tenant, payload: true });
  const [isPending, isAbandoned] = [PENDING.includes(job.state), job.state === "abandoned"];
  const { reasons } = isPending ? await call("GET", ["jobs", id, "why"], { tenant }) : { reasons: [] };
  const isSleeping = job.steps?.some((/** @type {any} */ step) => step.state === "sleeping");
  return [
    h(
      "div.row",
      {},
      h("h1", {}, id),
      badge(job.state),
      job.state === "delayed" &&
        !job.source &&
        !isSleeping &&
        may(view, "control") &&
        action("Run now", ["jobs", id, "promote"], { tenant }),
      isAbandoned && may(view, "control") && action("Retry", ["jobs", id, "retry"], { tenant }),
      isPending &&
        !job.source &&
        (may(view, "enqueue") || may(view, "control")) &&
        action("Cancel", ["jobs", id, "cancel"], { tenant }, "Cancel this job?"),
    ),
    isPending &&
      card(
        "What it waits for",
        reasons.map((/** @type {any} */ it) => sentence(it.message)),
      ),
    isPending && job.steps && (may(view, "enqueue") || may(view, "control")) && signalForm(job),
    timeline(job),
    h(
      "div.grid",
      {},
      card("Details", fields(job)),
      bytes("Payload", job.payload, job.payload_base64),
      bytes("Result", job.result, job.result_base64),
    ),
    ...job.failures.toReversed().map(failure),
    ...fileCards(job),
  ];
}

/** @param {any} job */
function fields(job) {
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
    "Order key": job.order_key,
    "De-duplication key": job.dedup,
    "Debounce key": job.debounce,
    "Idempotency key": job.idempotency_key,
    Root: job.root,
    Parent: job.parent && jobLink(job.tenant, job.parent),
    Batch: job.batch,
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

/** @type {(text: string, kind?: string) => Element} */
const block = (text, kind = "") => h(`pre.${kind}`, { tabindex: 0 }, cut(text, TEXT_SHOWN));

/** @type {(title: string, text?: string | null, base64?: string) => Element | false} */
function bytes(title, text, base64) {
  if (base64) return card(title, h("p.muted", {}, `${number(atob(base64).length)} bytes that are not text.`));
  return typeof text === "string" && card(title, text ? block(text) : h("p.muted", {}, "Empty."));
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
