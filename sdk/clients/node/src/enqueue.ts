// Adding jobs.

import { randomUUID } from "node:crypto";
import { openAsBlob } from "node:fs";
import { access } from "node:fs/promises";

import * as encode from "./encode.js";
import type { Fields } from "./encode.js";
import { JobcellError } from "./errors.js";
import type { Enqueued } from "./models.js";
import type { FileSource, NewJob } from "./options.js";
import type { Transport } from "./transport.js";

// The daemon stores a request up to this size whole or not at all.
const REQUEST_JOBS = 500;
const REQUEST_BYTES = 1 << 20;

let openTelemetry: Promise<typeof import("@opentelemetry/api") | undefined> | undefined;

export async function send(transport: Transport, type: string, jobs: NewJob[], source?: string): Promise<Enqueued[]> {
  const encoded = jobs.map(({ payload, ...options }) => ({
    ...encode.options(options),
    ...encode.payloadField(payload),
  }));
  const [query, trace, enqueued] = [encode.options({ source }), await traceHeaders(), [] as Enqueued[]];
  try {
    for (const request of requests(encoded)) {
      for (const job of request) job.files &&= await upload(transport, job.files as Record<string, FileSource>);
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

async function upload(transport: Transport, files: Record<string, FileSource>): Promise<Fields> {
  const ids = [];
  for (const [name, file] of Object.entries(files)) {
    // The error of `openAsBlob` names neither the file nor the cause.
    const body = typeof file === "string" ? await access(file).then(() => openAsBlob(file)) : file;
    ids.push([name, (await transport.send("POST", ["files"], { body, takesMs: Infinity })).id]);
  }
  return Object.fromEntries(ids);
}

/** The current OpenTelemetry trace, if the application has that package and a span. */
async function traceHeaders(): Promise<Record<string, string>> {
  const api = await (openTelemetry ??= import("@opentelemetry/api").catch(() => undefined));
  const span = api?.trace.getSpanContext(api.context.active());
  if (!span || !api?.isSpanContextValid(span)) return {};
  return { traceparent: `00-${span.traceId}-${span.spanId}-${span.traceFlags.toString(16).padStart(2, "0")}` };
}
