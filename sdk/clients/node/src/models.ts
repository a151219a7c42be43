// What the daemon replies. The fields are those of /openapi.json in camel case, and one that is null is left out.

import type { Priority } from "./options.js";

/** A later release can add states, which are all endings. */
export type State =
  | "ready"
  | "delayed"
  | "waiting"
  | "claimed"
  | "done"
  | "abandoned"
  | "cancelled"
  | "expired"
  | "superseded"
  | (string & {});

export interface Enqueued {
  id: string;
  /** It was dropped for one of its keys, and `id` is the job that stands for it. */
  duplicate: boolean;
  /** Its type has no handler, so it waits until one is deployed. */
  noHandler: boolean;
}

export interface HasResult {
  result?: Uint8Array;
  /** The result as text. */
  text(): string;
  /** The result as the value of its JSON. */
  json<T = unknown>(): T;
}

export interface JobFile {
  id: string;
  name: string;
  size: number;
  sha256: string;
}

export interface Failure {
  attempt: number;
  cause: string;
  message: string;
  backtrace: string;
  log: string;
  failedAt?: Date;
}

export interface Step extends HasResult {
  name: string;
  kind: string;
  state: string;
  attempts: number;
  startedAt?: Date;
  finishedAt?: Date;
  dueAt?: Date;
  resultOmitted?: boolean;
  failure?: { cause: string; message: string };
  children?: { type: string; total: number; done: number; id?: string };
}

export interface Job extends HasResult {
  id: string;
  tenant: string;
  type: string;
  state: State;
  attempts: number;
  priority: Priority;
  failures: Failure[];
  files: JobFile[];
  outputFiles: JobFile[];
  source?: string;
  payload?: Uint8Array;
  resultOmitted?: boolean;
  progress?: { percent: number; message: string };
  enqueuedAt?: Date;
  dueAt?: Date;
  startedAt?: Date;
  finishedAt?: Date;
  deadline?: Date;
  orderKey?: string;
  dedup?: string;
  debounce?: string;
  idempotencyKey?: string;
  root?: string;
  parent?: string;
  batch?: string;
  schedule?: string;
  tick?: Date;
  followUp?: string;
  traceparent?: string;
  version?: number;
  steps?: Step[];
  signals?: string[];
}

export interface Batch {
  id: string;
  total: number;
  pending: number;
  succeeded: number;
  failed: number;
  sealed: boolean;
  createdAt?: Date;
  finishedAt?: Date;
  followUp?: string;
  onSuccess?: string;
}

export interface BatchResult extends HasResult {
  id: string;
}

export interface BatchFailure {
  id: string;
  state: State;
  cause?: string;
  message?: string;
}

export interface Schedule {
  tenant: string;
  name: string;
  type: string;
  cron: string;
  timeZone: string;
  payload: string;
  priority: Priority;
  missed: string;
  overlap: string;
  paused: boolean;
  next: Date[];
  followUp?: string;
  followUpData?: string;
  lastJob?: string;
  lastState?: State;
}

export interface Deployed {
  type: string;
  digest: string;
  deployedAt: Date;
  tenant?: string;
  canary?: { version: number; digest: string; percent: number };
  /** The settings that differ from those of the handler before. */
  changes: { setting: string; from?: string; to?: string }[];
}
