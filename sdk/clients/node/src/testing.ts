// A fake daemon in memory, for an application's unit tests.

import { createHash } from "node:crypto";

import { Client, LONGEST_WAIT_MS } from "./client.js";
import { type Fields, toBytes } from "./encode.js";
import { sign } from "./webhooks.js";

export interface FakeJob {
  id: string;
  type: string;
  payload: Buffer;
  /** The payload as the value of its JSON. */
  json<T = unknown>(): T;
  /** As they were sent, so `delayMs: 5000` reads `delay: "5000ms"`. */
  options: Fields;
  files: Record<string, Buffer>;
  state: string;
  result?: Buffer;
  error?: string;
  outputFiles: Record<string, Uint8Array>;
  signals: { name: string; payload: Buffer }[];
}

interface Received {
  method: string;
  query: Record<string, string>;
  body: Buffer;
}

/** Keeps what its clients send. It runs nothing: a job ends at once if its type has an outcome, or else never. */
export class FakeDaemon {
  readonly jobs: FakeJob[] = [];
  readonly batches = new Map<string, Fields>();
  readonly schedules = new Map<string, Fields>();
  /** Each job type's code. */
  readonly deploys = new Map<string, string>();
  readonly #outcomes = new Map<string, Partial<FakeJob>>();
  readonly #uploads: Buffer[] = [];

  client(): Client {
    const fetch = (url: string | URL | Request, init?: RequestInit) => this.#answer(new Request(url, init));
    return new Client({ url: "http://fake.invalid", token: "fake", retryForMs: 0, fetch });
  }

  /** From now on, jobs of this type are done at once. */
  succeed(type: string, result?: unknown, { files = {} }: { files?: Record<string, Uint8Array> } = {}): void {
    this.#outcomes.set(type, { state: "done", result: toBytes(result), outputFiles: files });
  }

  /** From now on, jobs of this type are abandoned at once. */
  fail(type: string, message: string): void {
    this.#outcomes.set(type, { state: "abandoned", error: message });
  }

  async #answer(request: Request): Promise<Response> {
    const { pathname, searchParams } = new URL(request.url);
    const body = Buffer.from(await request.arrayBuffer());
    try {
      const route = pathname.split("/").slice(2).map(decodeURIComponent);
      const reply = this.#route(route, { method: request.method, query: Object.fromEntries(searchParams), body });
      return reply instanceof Uint8Array ? new Response(reply) : Response.json(reply);
    } catch (thrown) {
      if (thrown instanceof Response) return thrown;
      throw thrown;
    }
  }

  #route([kind, name = "", ...rest]: string[], request: Received): unknown {
    switch (kind) {
      case "queues":
        return page(JSON.parse(request.body.toString()).map((job: Fields) => this.#add(name, job)));
      case "files":
        return { id: String(this.#uploads.push(request.body) - 1) };
      case "jobs":
        return actOn(this.jobs.find((job) => job.id === name) ?? refuse(404, `there is no job ${name}`), rest, request);
      case "batches":
        if (!name) this.batches.set((name = `batch${this.batches.size + 1}`), { ...request.query, sealed: false });
        return this.#batch(name, rest[0]);
      case "schedules":
        return name ? this.#schedule(name, rest[0], request) : page([...this.schedules.values()]);
      default:
        this.deploys.set(name, request.body.toString());
        return { digest: sha256(request.body), deployed_at: new Date(), changes: [] };
    }
  }

  #add(type: string, { payload: text, payload_base64: base64, files, ...options }: Fields): Fields {
    const standsFor = (job: FakeJob): boolean =>
      ["idempotency_key", ...(job.state === "ready" ? ["dedup", "debounce"] : [])].some(
        (key) => job.type === type && key in options && options[key] === job.options[key],
      );
    const other = this.jobs.find(standsFor);
    if (other) return { id: other.id, duplicate: true };
    if (options.batch && this.#batch(String(options.batch)).sealed) refuse(409, `the batch ${options.batch} is sealed`);

    const id = `${type}.${this.jobs.length + 1}`;
    const payload = base64 ? Buffer.from(String(base64), "base64") : Buffer.from(String(text));
    const given = Object.entries(files ?? {}).map(([name, upload]) => [name, this.#uploads[Number(upload)]]);
    const sent = { id, type, payload, options, files: Object.fromEntries(given), json: () => JSON.parse(`${payload}`) };
    this.jobs.push({ ...sent, state: "ready", outputFiles: {}, signals: [], ...this.#outcomes.get(type) });
    return { id, duplicate: false };
  }

  #batch(id: string, action?: string): Fields {
    const batch = this.batches.get(id) ?? refuse(404, `there is no batch ${id}`);
    const jobs = this.jobs.filter((job) => job.options.batch === id);
    const done = jobs.filter((job) => job.state === "done");
    const failed = jobs.filter((job) => !["done", "ready"].includes(job.state));
    if (action === "results") return page(done.map((job) => ({ id: job.id, result_base64: base64(job.result) })));
    if (action === "failures") return page(failed.map((job) => ({ id: job.id, state: job.state, message: job.error })));
    const [sealed, pending] = [(batch.sealed ||= action === "seal"), jobs.length - done.length - failed.length];
    const counts = { total: jobs.length, pending, succeeded: done.length, failed: failed.length };
    return { id, sealed, finished_at: sealed && !pending ? new Date() : null, ...counts };
  }

  #schedule(name: string, action: string | undefined, { method, body }: Received): Fields {
    if (method === "PUT") {
      const defaults = { time_zone: "UTC", priority: "normal", missed: "once", overlap: "allow", paused: false };
      this.schedules.set(name, { tenant: "default", name, next: [], ...defaults, ...JSON.parse(body.toString()) });
    }
    const schedule = this.schedules.get(name) ?? refuse(404, `there is no schedule ${name}`);
    if (method === "DELETE") this.schedules.delete(name);
    if (action === "run") return this.#add(String(schedule.type), { payload: schedule.payload });
    if (action) schedule.paused = action === "pause";
    return schedule;
  }
}

function actOn(job: FakeJob, [action, name = ""]: string[], { query, body }: Received): unknown {
  const advice = `give \`${job.type}\` an outcome before the enqueue, with the fake's \`succeed\` or \`fail\``;
  if (action === "output-files") return job.outputFiles[name];
  if (action === "why") return { reasons: [{ message: advice }] };
  if (action && job.state !== "ready") refuse(409, `job ${job.id} is ${job.state} already`);
  if (action === "cancel") job.state = "cancelled";
  if (action === "signals") job.signals.push({ name, payload: body });
  if (job.state === "ready" && query.wait === `${LONGEST_WAIT_MS}ms`) {
    throw new Error(`job ${job.id} would never end; ${advice}`);
  }
  return shown(job);
}

function shown({ id, type, state, options, payload, result, error, outputFiles }: FakeJob): Fields {
  const file = ([name, data]: [string, Uint8Array]) => ({ id: name, name, size: data.length, sha256: sha256(data) });
  return {
    priority: "normal",
    ...options,
    id,
    tenant: "default",
    type,
    state,
    attempts: Number(["done", "abandoned"].includes(state)),
    payload_base64: base64(payload),
    result_base64: base64(result),
    failures: error === undefined ? [] : [{ attempt: 1, cause: "error", message: error, backtrace: "", log: "" }],
    files: [],
    output_files: Object.entries(outputFiles).map(file),
  };
}

function refuse(status: number, detail: string): never {
  throw Response.json({ detail }, { status, headers: { "content-type": "application/problem+json" } });
}

const page = (items: unknown[]): Fields => ({ items, next: null });
const base64 = (data?: Buffer): string | undefined => data?.toString("base64");
const sha256 = (data: Uint8Array): string => createHash("sha256").update(data).digest("hex");

/** The headers and the body that the webhook handler would send for a job with this value as its payload. */
export function webhookRequest(
  secret: string,
  type: string,
  data: unknown,
): { headers: Record<string, string>; body: string } {
  const body = JSON.stringify({ type, timestamp: new Date(), id: `${type}.1`, tenant: "default", attempt: 1, data });
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signed = { "webhook-timestamp": timestamp, "webhook-signature": sign(secret, "fake", timestamp, body) };
  return { headers: { "content-type": "application/json", "webhook-id": "fake", ...signed }, body };
}
