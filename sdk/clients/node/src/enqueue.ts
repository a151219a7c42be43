// Adding jobs.

import { randomUUID } from "node:crypto";
import { openAsBlob } from "node:fs";
import { stat } from "node:fs/promises";

import * as encode from "./encode.js";
import type { Fields } from "./encode.js";
import { JobcellError } from "./errors.js";
import type { Enqueued } from "./models.js";
import type { FileSource, NewJob } from "./options.js";
import { LONGEST_RETRY_MS, transferMs, type Transport } from "./transport.js";

// The daemon stores a request up to this size whole or not at all.
const REQUEST_JOBS = 500;
const REQUEST_BYTES = 1 << 20;

let openTelemetry: Promise<typeof import("@opentelemetry/api") | undefined> | undefined;

export async function send(transport: Transport, type: string, jobs: NewJob[], source?: string): Promise<Enqueued[]> {
  const encoded = jobs.map(({ payload, ...options }) => ({
    ...encode.options(options),
    ...encode.payloadField(payload),
  }));
  await checkPaths(jobs);
  const query = encode.options({ source, idempotencyWindowMs: 2 * LONGEST_RETRY_MS });
  const [trace, enqueued] = [await traceHeaders(), [] as Enqueued[]];
  try {
    for (const request of requests(encoded)) {
      // An upload goes with the last job that has it, so only the jobs of one request can share it.
      const uploads = new Map<FileSource, unknown>();
      for (const job of request)
        job.files &&= await upload(transport, job.files as Record<string, FileSource>, uploads);
      const headers = { "content-type": "application/json", "idempotency-key": randomUUID(), ...trace };
      const call = { query, headers, body: JSON.stringify(request) };
      const { items } = await transport.send<{ items: Fields[] }>("POST", ["queues", type, "jobs", "bulk"], call);
      enqueued.push(...items.map((item, index) => toEnqueued(item, request[index])));
    }
  } catch (error) {
    if (error instanceof JobcellError) error.enqueued = enqueued;
    throw error;
  }
  return enqueued;
}

/** A job that was dropped only for the client's own key is the first try's, and no duplicate. */
export function toEnqueued(reply: Fields, job: Fields = {}): Enqueued {
  const hasKey = ["idempotency_key", "dedup", "debounce"].some((key) => key in job);
  return { id: String(reply.id), duplicate: hasKey && reply.duplicate === true, noHandler: reply.no_handler === true };
}

function* requests(jobs: Fields[]): Generator<Fields[]> {
  let [request, bytes] = [[] as Fields[], 0];
  for (const job of jobs) {
    request.push(job);
    for (const value of Object.values(job)) bytes += typeof value === "string" ? Buffer.byteLength(value) : 0;
    if (request.length === REQUEST_JOBS || bytes >= REQUEST_BYTES) {
      yield request;
      [request, bytes] = [[], 0];
    }
  }
  if (request.length) yield request;
}

/** It fails before any job is stored. The error of `openAsBlob` would name neither the file nor the cause. */
async function checkPaths(jobs: NewJob[]): Promise<void> {
  for (const file of new Set(jobs.flatMap((job) => Object.values(job.files ?? {})))) {
    if (typeof file === "string" && !(await stat(file)).isFile()) throw new TypeError(`${file} is not a file`);
  }
}

async function upload(
  transport: Transport,
  files: Record<string, FileSource>,
  uploads: Map<FileSource, unknown>,
): Promise<Fields> {
  for (const file of Object.values(files)) {
    if (uploads.has(file)) continue;
    const body = typeof file === "string" ? await openAsBlob(file) : file;
    const takesMs = transferMs(body instanceof Blob ? body.size : body.length);
    uploads.set(file, (await transport.send("POST", ["files"], { body, takesMs })).id);
  }
  return Object.fromEntries(Object.entries(files).map(([name, file]) => [name, uploads.get(file)]));
}

/** The current OpenTelemetry trace, if the application has that package and a span. */
async function traceHeaders(): Promise<Record<string, string>> {
  const api = await (openTelemetry ??= import("@opentelemetry/api").catch(() => undefined));
  const span = api?.trace.getSpanContext(api.context.active());
  if (!span || !api?.isSpanContextValid(span)) return {};
  return { traceparent: `00-${span.traceId}-${span.spanId}-${span.traceFlags.toString(16).padStart(2, "0")}` };
}
