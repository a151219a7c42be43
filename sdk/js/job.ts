// What a handler can read and keep.

import * as hostConfig from "jobcell:job/config@1.2.0";
import * as hostContext from "jobcell:job/context@1.2.0";
import { report } from "jobcell:job/progress@1.2.0";
import * as hostState from "jobcell:job/state@1.2.0";

import { checkedText, milliseconds, toBytes, type Reader } from "./convert.ts";
import { paged } from "./pages.ts";

const toDate = (unixMs: bigint | undefined): Date | undefined => (unixMs === undefined ? unixMs : new Date(Number(unixMs)));

/** The job being run. */
export const context = {
  /** The same on every attempt, so it can serve as an idempotency key. */
  id: (): string => hostContext.id(),
  tenant: (): string => hostContext.tenant(),
  jobType: (): string => hostContext.jobType(),
  /** Counts from 1. */
  attempt: (): number => hostContext.attempt(),
  maxAttempts: (): number => hostContext.maxAttempts(),
  timeLeftMs: (): number => Number(hostContext.timeLeftMs()),
  /** A PHP queue may not say. */
  enqueuedAt: (): Date | undefined => toDate(hostContext.enqueuedAtMs()),
  /** The name of the schedule that enqueued it. */
  schedule: (): string | undefined => hostContext.schedule(),
  /** The tick of that schedule that it is for. It is the same however late the job runs. */
  tick: (): Date | undefined => toDate(hostContext.tickMs()),
  /** The id of the job that enqueued it. */
  parent: (): string | undefined => hostContext.parent(),
  /** The id of the batch that it is in. */
  batch: (): string | undefined => hostContext.batch(),
  orderKey: (): string | undefined => hostContext.key("order"),
  dedupKey: (): string | undefined => hostContext.key("dedup"),
  debounceKey: (): string | undefined => hostContext.key("debounce"),
  idempotencyKey: (): string | undefined => hostContext.key("idempotency"),
  /** Its `--root` signature. */
  root: (): string | undefined => hostContext.key("root"),
};

/** Says how far the job has got, for `jobcell job` and `enqueue --wait`. */
export function progress(percent: number, message = ""): void {
  report(Math.trunc(Math.min(Math.max(percent, 0), 100)) || 0, checkedText(message, "a message"));
}

/** What was set for this handler with `jobcell config` and `jobcell secret`. */
export const config = {
  get: (name: string): string | undefined => hostConfig.get(checkedText(name, "a name")),
  secret: (name: string): string | undefined => hostConfig.secret(checkedText(name, "a name")),
};

interface Expiry {
  /** As with `state.expire`. */
  expiresInMs?: number;
}

/** The tenant's key-value state, with `allow_state`. Writes take effect when the job is done, or not at all. */
export const state = {
  /** A value, read with `text`, `json` or `bytes`. It sees this attempt's own writes. */
  get<T>(key: string, reader: Reader<T>): T | undefined {
    const value = hostState.get(checkedText(key, "a key"));
    return value && reader(value);
  },
  /** The keys that begin with `prefix` and come after `after`, in order, with their values. Each counts as read. */
  *scan<T>(prefix: string, reader: Reader<T>, { after }: { after?: string } = {}): Generator<[key: string, value: T], void> {
    checkedText(prefix, "a prefix");
    if (after !== undefined) checkedText(after, "a key");
    for (const [key, value] of paged((last) => hostState.scan(prefix, last), ([key]) => key, after)) yield [key, reader(value)];
  },
  /** The value is converted as a result is. Without `expiresInMs`, it is kept until it is deleted. */
  set(key: string, value: unknown, { expiresInMs }: Expiry = {}): void {
    const afterMs = expiresInMs === undefined ? undefined : milliseconds(expiresInMs);
    hostState.set(checkedText(key, "a key"), toBytes(value));
    if (afterMs !== undefined) hostState.expire(key, afterMs);
  },
  delete: (key: string): void => hostState.delete(checkedText(key, "a key")),
  /** Adds to a counter. It reads nothing, so it never conflicts. */
  add(key: string, amount = 1, { expiresInMs }: Expiry = {}): void {
    if (!Number.isSafeInteger(amount)) throw new RangeError(`an amount must be a whole number; got ${amount}`);
    const afterMs = expiresInMs === undefined ? undefined : milliseconds(expiresInMs);
    hostState.add(checkedText(key, "a key"), BigInt(amount));
    if (afterMs !== undefined) hostState.expire(key, afterMs);
  },
  /** Has the key deleted this long after the job is done. A later `set` undoes that, and `add` does not. */
  expire: (key: string, afterMs: number): void => hostState.expire(checkedText(key, "a key"), milliseconds(afterMs)),
};
