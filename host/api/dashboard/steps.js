// A run's steps as a timeline, and sending it a signal.

import { submit as send } from "./api.js";
import { h } from "./dom.js";
import { cut, duration, number, time } from "./format.js";
import { refresh, tell, tellError } from "./notices.js";
import { badge, card, jobLink, table, tone } from "./parts.js";

const STEPS_SHOWN = 200;
const TEXT_SHOWN = 500;

/** @param {any} job */
export function timeline({ tenant, steps }) {
  if (!steps?.length) return false;
  const shown = steps.slice(-STEPS_SHOWN).map((/** @type {any} */ step) => ({ step, ...period(step) }));
  const first = Math.min(...shown.map((/** @type {any} */ it) => it.start));
  const last = Math.max(first + 1, ...shown.map((/** @type {any} */ it) => it.end));
  const position = (/** @type {number} */ at) => `${(100 * (at - first)) / (last - first)}%`;
  const row = (/** @type {any} */ { step, start, end }) => [
    cut(step.name, 40),
    step.kind,
    badge(step.state),
    number(step.attempts),
    h(
      `svg.period.${tone(step.state)}`,
      { role: "img", "aria-label": `From ${time(step.started_at)}` },
      h("line", { x1: position(start), x2: position(end), y1: "50%", y2: "50%" }),
    ),
    duration(end - start),
    outcome(tenant, step),
  ];
  const columns = ["Step", "Kind", "State", "Attempts.number", "When", "Time.number", "Outcome.prose"];
  return card(
    ["Steps ", h("span.muted", {}, number(steps.length))],
    steps.length > STEPS_SHOWN && h("p.muted", {}, `These are the last ${STEPS_SHOWN}. The command line shows all.`),
    h("div.long", {}, table(columns, shown.map(row), "")),
  );
}

/** @param {any} step */
function period({ state, started_at, finished_at }) {
  const start = Date.parse(started_at ?? finished_at);
  const end = finished_at ? Date.parse(finished_at) : state === "unfinished" ? start : Date.now();
  return { start, end: Math.max(start, end) };
}

/** @type {(tenant: string, step: any) => import("./dom.js").Leaf[]} */
function outcome(tenant, { state, result, result_base64, result_omitted, failure, children, due_at }) {
  const line = (/** @type {import("./dom.js").Child[]} */ ...parts) => h("div", {}, ...parts);
  return [
    children &&
      line(`${children.done} of ${children.total} ${children.type} `, children.id && jobLink(tenant, children.id)),
    failure && state !== "done" && line(badge(failure.cause, "bad"), ` ${cut(failure.message, TEXT_SHOWN)}`),
    result && h("code", {}, cut(result, TEXT_SHOWN)),
    result_base64 && `${number(atob(result_base64).length)} bytes that are not text.`,
    result_omitted && "The result is too large for this page.",
    due_at && line(`Until ${time(due_at)}`),
  ];
}

/** @param {any} job A run that has not ended. */
export function signalForm({ tenant, id, steps, signals }) {
  const awaited = steps.filter((/** @type {any} */ it) => it.kind === "wait" && it.state === "waiting");
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const form = /** @type {HTMLFormElement} */ (event.currentTarget);
    const fields = new FormData(form);
    const name = String(fields.get("name"));
    // Emptied at once, so that a double click sends one signal.
    form.reset();
    try {
      await send("POST", ["jobs", id, "signals", name], { tenant }, String(fields.get("payload")));
      tell(`The signal ${name} has been sent`);
    } catch (error) {
      form.querySelectorAll("input").forEach((input) => (input.value = String(fields.get(input.name))));
      tellError("Send", error);
    }
    refresh();
  };
  return card(
    "Send a signal",
    h(
      "form.row",
      { submit, "data-key": JSON.stringify([tenant, id]) },
      h("label", {}, "Name ", h("input", { name: "name", required: true, list: "awaited", autocomplete: "off" })),
      h("label", {}, "Payload ", h("input", { name: "payload", autocomplete: "off" })),
      h("button", {}, "Send"),
      h(
        "datalist",
        { id: "awaited" },
        awaited.map((/** @type {any} */ it) => h("option", { value: it.name })),
      ),
    ),
    signals?.length > 0 &&
      h("p.muted", {}, `Kept until the run waits for them: ${cut(signals.join(", "), TEXT_SHOWN)}`),
  );
}
