// Durable steps. A run that resumes calls the handler again, and the steps that have ended give what they gave.

import * as host from "jobcell:job/steps@1.2.0";

import { checkedText, json, milliseconds, type Reader, refuseLoss, text, toBytes } from "./convert.ts";
import { resultsOf } from "./step-events.ts";

/** No JSON begins with it. */
const IS_BYTES = 0xff;

const stepName = (name: string): string => checkedText(name, "a step's name");

function toStored(value: unknown): Uint8Array {
  if (!(value instanceof Uint8Array)) return toBytes(JSON.stringify(value, refuseLoss));
  const stored = new Uint8Array(value.length + 1).fill(IS_BYTES, 0, 1);
  stored.set(value, 1);
  return stored;
}

function fromStored([stored]: Uint8Array[]): unknown {
  if (!stored?.length) return undefined;
  return stored[0] === IS_BYTES ? stored.slice(1) : json(stored);
}

/** The value if it is JSON, or else the text, or else the bytes. */
function anyKind<T>(data: Uint8Array): T {
  for (const reader of [json, text]) {
    try {
      return reader(data) as T;
    } catch {
      // It is not of this kind.
    }
  }
  return data as T;
}

/** They need `allow_steps`, and may overlap. HTTP, connections, the state and children can be used only inside `run`. */
export const steps = {
  /**
   * Calls the function, with retries, and stores its result. Once it has finished, it never runs again.
   * The result is a `Uint8Array` or goes through JSON, so a `Date` comes back as a string.
   */
  run<T>(name: string, work: () => T | Promise<T>): Promise<T> {
    if (typeof work !== "function") throw new TypeError("a step takes a function, as in `() => charge(order)`");
    const storable = (): Uint8Array | Promise<Uint8Array> => {
      const value = work();
      const isPromise = typeof (value as PromiseLike<T> | null)?.then === "function";
      return isPromise ? Promise.resolve(value).then(toStored) : toStored(value);
    };
    return resultsOf(host.run(stepName(name)), storable).then(fromStored) as Promise<T>;
  },

  /** A long sleep holds no slot. */
  sleep: (name: string, durationMs: number): Promise<void> =>
    resultsOf(host.sleep(stepName(name), milliseconds(durationMs))).then(() => undefined),

  /** The payload of the next signal of that name, or `undefined` after the timeout. */
  wait<T = unknown>(name: string, options: { timeoutMs?: number; reader?: Reader<T> } = {}): Promise<T | undefined> {
    if (typeof options !== "object") throw new TypeError("a wait's timeout is given as `{ timeoutMs }`");
    const { timeoutMs, reader = anyKind<T> } = options;
    const step = host.wait(stepName(name), timeoutMs === undefined ? undefined : milliseconds(timeoutMs));
    return resultsOf(step).then(([payload]) => payload && reader(payload));
  },

  /** Enqueues a child job, and gives its result. */
  call<T = unknown>(name: string, jobType: string, payload?: unknown, reader: Reader<T> = anyKind): Promise<T> {
    const step = host.call(stepName(name), checkedText(jobType, "a job type"), toBytes(payload));
    return resultsOf(step).then(([result]) => reader(result ?? new Uint8Array()));
  },

  /** Enqueues a child job for each payload, and gives their results in order. */
  map<T = unknown>(name: string, jobType: string, payloads: Iterable<unknown>, reader: Reader<T> = anyKind): Promise<T[]> {
    const step = host.map(stepName(name), checkedText(jobType, "a job type"), Array.from(payloads, toBytes));
    return resultsOf(step).then((results) => results.map((result) => reader(result)));
  },
};
