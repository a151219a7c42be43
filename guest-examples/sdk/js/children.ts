// Child jobs.

import * as host from "jobcell:job/children@1.1.0";

import { checkedText, milliseconds, toBytes } from "./convert.ts";

export interface ChildOptions {
  /** It becomes ready only after this long. */
  delayMs?: number;
  /** It is dropped while a job with the same key waits. */
  dedup?: string;
}

/** Has a job of the same tenant enqueued when this one is done. It needs `allow_children`. */
export function enqueue(jobType: string, payload?: unknown, options: ChildOptions = {}): void {
  const child = new host.Child(checkedText(jobType, "a job type"), toBytes(payload));
  child.setDelayMs(milliseconds(options.delayMs ?? 0));
  if (options.dedup !== undefined) child.setDedup(checkedText(options.dedup, "a key"));
  host.enqueue(child);
}
