// Deploys a script, and runs it on a test payload. It is the example for a platform's own editor, which needs these calls:
//
//   PUT  /v1/handlers/TYPE?source=FILE     with the code; a refusal names the line
//   POST /v1/queues/TYPE/jobs?awaited=true with the payload
//   GET  /v1/jobs/ID?wait=…                for the result or the failure
//   GET  /v1/logs?type=TYPE                for what it has printed

import { button } from "../actions.js";
import { call, ifStatus, submit } from "../api.js";
import { block, dataCard, decode } from "../data.js";
import { h } from "../dom.js";
import { badge, card, jobLink } from "../parts.js";

/** @typedef {import("../parts.js").View} View */
/** @typedef {{ type: string, file: string, code: string, payload: string }} Draft */

const PAYLOAD = '{"name": "Ada"}';

/** @type {Record<string, string>} */
const EXAMPLES = {
  "handler.js": 'import { handler } from "jobcell";\n\nexport default handler((job) => `Hello, ${job.name}!`);\n',
  "handler.ts":
    'import { handler } from "jobcell";\n\nexport default handler((job: { name: string }) => `Hello, ${job.name}!`);\n',
  "handler.py":
    "import jobcell\n\n@jobcell.handler\ndef hello(job: dict) -> str:\n    return f\"Hello, {job['name']}!\"\n",
};

/** @param {View} view */
export async function editor(view) {
  const { tenant = view.me.tenant, type = "" } = view.query;
  // What is typed outlasts a visit to another page.
  const key = `jobcell-draft ${tenant}/${type}`;
  const example = { type, file: "handler.js", code: EXAMPLES["handler.js"], payload: PAYLOAD };
  /** @type {Draft} */
  const draft = (view.memory.draft ??= JSON.parse(sessionStorage.getItem(key) ?? "null") ?? example);
  const input = () => sessionStorage.setItem(key, JSON.stringify(draft));
  const deployAndRun = button({
    label: "Deploy and run",
    subject: tenant,
    async act() {
      const type = draft.type.trim();
      if (!type) throw new Error("give a job type");
      if (!(await mayReplace(view, tenant, type))) return "Nothing was deployed";
      view.memory.deployed = await submit("PUT", ["handlers", type], { tenant, source: draft.file }, draft.code);
      const { id } = await submit("POST", ["queues", type, "jobs"], { tenant, awaited: true }, draft.payload);
      view.memory.job = await call("GET", ["jobs", id], { tenant, wait: "1s" });
      return `${type} is deployed`;
    },
  });
  return [
    h("h1", {}, "Editor ", h("span.muted", {}, `of ${tenant}`)),
    h("section.card", { input, change: input }, fields(draft), h("div", {}, deployAndRun)),
    ...(view.memory.job ? await outcome(view) : []),
  ];
}

/** @param {Draft} draft It gets what is typed, and so outlasts an outage. */
function fields(draft) {
  /** @type {(label: string, name: keyof Draft, element: Element) => Element} */
  const field = (label, name, element) => {
    const control = Object.assign(element, { value: draft[name] });
    control.addEventListener("input", () => (draft[name] = control.value));
    return h("label", {}, label, control);
  };
  const code = h("textarea", { rows: 14, spellcheck: "false" });
  const change = () => {
    if (Object.values(EXAMPLES).includes(draft.code))
      Object.assign(code, { value: (draft.code = EXAMPLES[draft.file] ?? "") });
  };
  const files = Object.keys(EXAMPLES).map((name) => h("option", {}, name));
  return h(
    "div.stack",
    {},
    h(
      "div.fields-row",
      {},
      field("Job type", "type", h("input")),
      field("File", "file", h("select", { change }, files)),
    ),
    field("Code", "code", code),
    field("Test payload", "payload", h("textarea", { rows: 2, spellcheck: "false" })),
  );
}

/** @type {(view: View, tenant: string, type: string) => Promise<boolean>} */
async function mayReplace({ memory }, tenant, type) {
  const existing = await call("GET", ["handlers", type], { tenant }).catch(ifStatus(404, null));
  return (
    !existing ||
    // Nobody else has deployed since this page did.
    existing.deployed_at === memory.deployed?.deployed_at ||
    confirm(`${type} has a handler. Replace it for all its jobs, and put its settings back to the defaults?`)
  );
}

/** @param {View} view */
async function outcome({ memory }) {
  const { tenant, id, type, finished_at } = memory.job;
  const [job, log] = await Promise.all([
    finished_at ? memory.job : call("GET", ["jobs", id], { tenant }),
    call("GET", ["logs"], { tenant, type }),
  ]);
  memory.job = job;
  const [failure, output] = [job.failures.at(-1), log.items.findLast((/** @type {any} */ it) => it.id === id)?.output];
  return [
    h("div.row", {}, jobLink(tenant, id), badge(job.state)),
    dataCard("Result", decode(job.result, job.result_base64)),
    job.state !== "done" && failure && card("Failure", block(failure.message)),
    Boolean(output) && card("Output", block(output)),
  ];
}
