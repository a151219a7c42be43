// Child jobs.

import * as host from "jobcell:job/children@1.2.0";

import type { Batch } from "./batch.ts";
import { checkedText, milliseconds, toBytes, unixMs } from "./convert.ts";

/** Those of `jobcell enqueue`. */
export interface ChildOptions {
  delayMs?: number;
  /** When it becomes ready, in place of a delay. */
  at?: Date;
  dedup?: string;
  debounce?: string;
  maxWaitMs?: number;
  idempotencyKey?: string;
  priority?: "high" | "normal" | "low";
  orderKey?: string;
  expiresInMs?: number;
  followUp?: string;
  followUpData?: unknown;
  /** A batch for it to join, or its id. */
  batch?: Batch | string;
  /** It joins the batch that this job is in, if there is one. */
  joinBatch?: boolean;
  /** Each file's name for the child, and its path in /in or /out. */
  files?: Record<string, string>;
}

/**
 * Has a job of the same tenant enqueued when this one is done. It needs `allow_children`.
 * Returns the id that the child will have, unless it is dropped as a duplicate.
 */
export function enqueue(jobType: string, payload?: unknown, options: ChildOptions = {}): string {
  const { delayMs, at, dedup, debounce, maxWaitMs, idempotencyKey, orderKey, expiresInMs, followUp, batch } = options;
  if (at !== undefined && delayMs !== undefined) throw new TypeError("a child takes `at` or `delayMs`, not both");
  const child = new host.Child(checkedText(jobType, "a job type"), toBytes(payload));
  if (at === undefined) child.setDelayMs(milliseconds(delayMs ?? 0));
  else child.setAtMs(unixMs(at));
  child.setPriority(options.priority ?? "normal");
  if (dedup !== undefined) child.setDedup(checkedText(dedup, "a key"));
  if (debounce !== undefined) {
    child.setDebounce(checkedText(debounce, "a key"), maxWaitMs === undefined ? undefined : milliseconds(maxWaitMs));
  }
  if (idempotencyKey !== undefined) child.setIdempotencyKey(checkedText(idempotencyKey, "a key"));
  if (orderKey !== undefined) child.setOrderKey(checkedText(orderKey, "a key"));
  if (expiresInMs !== undefined) child.setExpiresInMs(milliseconds(expiresInMs));
  if (followUp !== undefined) child.setFollowUp(checkedText(followUp, "a job type"), JSON.stringify(options.followUpData));
  if (batch !== undefined) child.setBatch(checkedText(batch instanceof Object ? batch.id : batch, "a batch's id"));
  if (options.joinBatch) child.joinBatch();
  for (const [name, path] of Object.entries(options.files ?? {})) child.addFile(name, checkedText(path, "a path"));
  return host.enqueueWithId(child);
}
