// The options of calls. They have the names of the command's flags, and a duration is in milliseconds.

export type Priority = "high" | "normal" | "low";

export interface ClientOptions {
  /** The default is JOBCELL_URL, or else the daemon on this machine. */
  url?: string;
  /** The default is JOBCELL_TOKEN. */
  token?: string;
  /** For the operator's token: the tenant to act on. */
  tenant?: string;
  /** How long a request may take. One that moves a file gets a second more for each 100 kB. The default is 10 s. */
  timeoutMs?: number;
  /** No retry begins later than this after the call. The default is 30 s. */
  retryForMs?: number;
  fetch?: typeof fetch;
}

/** The file's bytes, or its path. */
export type FileSource = Uint8Array | Blob | string;

export interface JobOptions {
  files?: Record<string, FileSource>;
  source?: string;
  delayMs?: number;
  at?: Date;
  priority?: Priority;
  dedup?: string;
  debounce?: string;
  maxWaitMs?: number;
  orderKey?: string;
  deadline?: Date;
  expiresInMs?: number;
  batch?: string;
  followUp?: string;
  followUpData?: unknown;
  traceparent?: string;
  idempotencyKey?: string;
  root?: string;
  rootTime?: Date;
  leaf?: boolean;
  awaited?: boolean;
}

/** For `enqueueMany`: a payload, with any options of its own. */
export interface NewJob extends Omit<JobOptions, "source"> {
  payload: unknown;
}

export interface BatchOptions {
  followUp?: string;
  onSuccess?: string;
  followUpData?: unknown;
}

export interface ScheduleOptions {
  type: string;
  cron: string;
  payload?: unknown;
  timeZone?: string;
  priority?: Priority;
  missed?: "once" | "skip";
  overlap?: "allow" | "skip" | "wait";
  followUp?: string;
  followUpData?: unknown;
}

/** A size is bytes, or a text such as "64MiB". A rate is a text such as "100/1m". */
export interface DeployOptions {
  allTenants?: boolean;
  canary?: number;
  canaryTimeMs?: number;
  timeoutMs?: number;
  memory?: number | string;
  allowHttp?: string[];
  allowState?: boolean;
  allowChildren?: boolean;
  allowSteps?: boolean;
  allowSecrets?: string[];
  allowConnection?: string[];
  transactional?: string;
  allowFiles?: boolean;
  disk?: number | string;
  assets?: string;
  args?: string[];
  env?: string[];
  reuse?: boolean;
  record?: boolean;
  logAll?: boolean;
  rawPhp?: boolean;
  maxAttempts?: number;
  backoffMs?: number;
  maxBackoffMs?: number;
  concurrency?: number;
  rate?: string;
  keyConcurrency?: number;
  keyRate?: string;
  maxSnoozeAgeMs?: number;
  keepResults?: number;
  keepResultsForMs?: number;
  keepPayloads?: boolean;
  keepAbandonedForMs?: number;
  onAbandoned?: string;
  onRollback?: string;
}
