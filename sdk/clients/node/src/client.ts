// The client.

import { randomUUID } from "node:crypto";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, isAbsolute, join } from "node:path";

import * as decode from "./decode.js";
import * as encode from "./encode.js";
import { send, toEnqueued } from "./enqueue.js";
import { Conflict, JobFailed, NotFound, WaitTimeout } from "./errors.js";
import type { Batch, BatchFailure, BatchResult, Deployed, Enqueued, Job, Schedule } from "./models.js";
import type { BatchOptions, ClientOptions, DeployOptions, JobOptions, NewJob, ScheduleOptions } from "./options.js";
import { transferMs, Transport } from "./transport.js";

/** Below the minute after which proxies close a silent request. */
export const LONGEST_WAIT_MS = 30_000;

const COMPILE_MS = 280_000;
const PENDING = ["ready", "delayed", "waiting", "claimed"];

/** Calls a daemon. Make one, and share it. */
export class Client {
  readonly #transport: Transport;

  constructor(options: ClientOptions = {}) {
    this.#transport = new Transport(options);
  }

  /** Adds a job. A payload of bytes or text stays as it is, and any other becomes JSON. */
  async enqueue(type: string, payload?: unknown, { source, ...options }: JobOptions = {}): Promise<Enqueued> {
    const [enqueued] = await send(this.#transport, type, [{ ...options, payload }], source);
    return enqueued as Enqueued;
  }

  /** Adds each job, with the options that all share. With `idempotencyKey`, job N gets the key `KEY:N`. */
  async enqueueMany(type: string, jobs: Iterable<NewJob>, options: JobOptions = {}): Promise<Enqueued[]> {
    const { source, idempotencyKey: key, ...shared } = options;
    // With a time each, later jobs would supersede earlier ones.
    if (shared.root) shared.rootTime ??= new Date();
    const complete = (job: NewJob, index: number): NewJob => {
      if (!("payload" in Object(job))) throw new TypeError(`give job ${index + 1} as { payload: … }`);
      const own = Object.fromEntries(Object.entries(job).filter(([, value]) => value !== undefined && value !== null));
      return { idempotencyKey: key ? `${key}:${index + 1}` : undefined, ...shared, ...own, payload: job.payload };
    };
    return send(this.#transport, type, Array.from(jobs, complete), source);
  }

  /** The job as it is now. */
  async job(id: string, options: { payload?: boolean } = {}): Promise<Job> {
    return decode.job(await this.#transport.send("GET", ["jobs", id], { query: encode.options(options) }));
  }

  /** The job, once it is done. Enqueue it with `awaited: true` to be sure that its result is kept. */
  async wait(id: string, options: { timeoutMs?: number; signal?: AbortSignal } = {}): Promise<Job> {
    if (typeof options !== "object") throw new TypeError("a wait's timeout is given as `{ timeoutMs }`");
    const [deadline, signal] = [performance.now() + (options.timeoutMs ?? Infinity), options.signal];
    for (;;) {
      const waitMs = Math.min(Math.max(deadline - performance.now(), 0), LONGEST_WAIT_MS);
      const call = { query: encode.options({ waitMs }), takesMs: waitMs, deadline, signal };
      const job = decode.job(await this.#transport.send("GET", ["jobs", id], call));
      if (job.state === "done") return job;
      if (!PENDING.includes(job.state)) throw new JobFailed(job);
      if (waitMs < LONGEST_WAIT_MS) {
        const { reasons } = await this.#transport.send<{ reasons: { message: string }[] }>("GET", ["jobs", id, "why"], {
          deadline,
          signal,
        });
        throw new WaitTimeout([`job ${id} is still ${job.state}`, ...reasons.map((it) => it.message)].join("\n- "));
      }
    }
  }

  /** Saves the files that a done job has written, and gives their paths. None is ever there in part. */
  async download(id: string, folder: string): Promise<string[]> {
    const { state, outputFiles } = await this.job(id);
    if (state !== "done") {
      throw new Conflict(409, `job ${id} is ${state}, and only a job that is done has files; \`wait\` for it first`);
    }
    for (const { name, size } of outputFiles) {
      if (isAbsolute(name) || name.split(/[\\/]/).includes("..")) {
        throw new RangeError(`the file ${JSON.stringify(name)} would lie outside the folder`);
      }
      const target = join(folder, name);
      const saveTo = join(dirname(target), `.${randomUUID()}`);
      await mkdir(dirname(target), { recursive: true });
      try {
        await this.#transport.send("GET", ["jobs", id, "output-files", name], { saveTo, takesMs: transferMs(size) });
        await rename(saveTo, target);
      } finally {
        await rm(saveTo, { force: true });
      }
    }
    return outputFiles.map(({ name }) => join(folder, name));
  }

  /** False if the job has ended already. */
  async cancel(id: string): Promise<boolean> {
    return succeeds(this.#transport.send("POST", ["jobs", id, "cancel"]), Conflict);
  }

  /** Sends a signal to a run. */
  async signal(id: string, name: string, payload?: unknown, options: { idempotencyKey?: string } = {}): Promise<void> {
    const query = { idempotency_key: options.idempotencyKey || randomUUID() };
    await this.#transport.send("POST", ["jobs", id, "signals", name], { query, body: encode.toBytes(payload) });
  }

  /** Begins a batch. Enqueue jobs with its id as `batch`, and then seal it. */
  async createBatch(options: BatchOptions = {}): Promise<Batch> {
    return decode.model(await this.#transport.send("POST", ["batches"], { query: encode.options(options) }));
  }

  /** Says that the batch has all its jobs, so that it can finish. */
  async sealBatch(id: string): Promise<Batch> {
    return decode.model(await this.#transport.send("POST", ["batches", id, "seal"]));
  }

  /** How far the batch has got. */
  async batch(id: string): Promise<Batch> {
    return decode.model(await this.#transport.send("GET", ["batches", id]));
  }

  /** Only a batch with a follow-up keeps results. */
  async batchResults(id: string): Promise<BatchResult[]> {
    return (await this.#transport.pages(["batches", id, "results"])).map(decode.withResult<BatchResult>);
  }

  /** The batch's jobs that have ended without succeeding. */
  async batchFailures(id: string): Promise<BatchFailure[]> {
    return decode.model(await this.#transport.pages(["batches", id, "failures"]));
  }

  /** Makes the schedule, or replaces it. */
  async setSchedule(name: string, { payload, ...options }: ScheduleOptions): Promise<Schedule> {
    const body = JSON.stringify({ ...encode.options(options), ...encode.payloadField(payload) });
    const headers = { "content-type": "application/json" };
    return decode.model(await this.#transport.send("PUT", ["schedules", name], { headers, body }));
  }

  async schedules(): Promise<Schedule[]> {
    return decode.model(await this.#transport.pages(["schedules"]));
  }

  /** Enqueues the schedule's job now, for that tick or else for the present. */
  async runSchedule(name: string, tick?: Date): Promise<Enqueued> {
    const call = { query: encode.options({ tick }), headers: { "idempotency-key": randomUUID() } };
    return toEnqueued(await this.#transport.send("POST", ["schedules", name, "run"], call));
  }

  async pauseSchedule(name: string): Promise<Schedule> {
    return decode.model(await this.#transport.send("POST", ["schedules", name, "pause"]));
  }

  async resumeSchedule(name: string): Promise<Schedule> {
    return decode.model(await this.#transport.send("POST", ["schedules", name, "resume"]));
  }

  /** It is no error if there is none. */
  async removeSchedule(name: string): Promise<void> {
    await succeeds(this.#transport.send("DELETE", ["schedules", name]), NotFound);
  }

  /** Makes this code the type's handler. The name, such as `hello.ts`, gives its language. */
  async deploy(type: string, fileName: string, code: string, options: DeployOptions = {}): Promise<Deployed> {
    const call = { query: { ...encode.options(options), source: fileName }, body: code, takesMs: COMPILE_MS };
    const reply = await this.#transport.send("PUT", ["handlers", type], call);
    const { digest, deployed_at, tenant, canary, changes } = reply;
    return decode.model({ type, digest, deployed_at, tenant, canary, changes });
  }
}

/** False after the error that is expected. */
async function succeeds(call: Promise<unknown>, expected: typeof Conflict | typeof NotFound): Promise<boolean> {
  try {
    await call;
    return true;
  } catch (error) {
    if (error instanceof expected) return false;
    throw error;
  }
}
