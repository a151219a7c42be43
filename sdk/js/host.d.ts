// The imports of wit/job.wit, as the engine gives them.

declare module "jobcell:job/context@1.2.0" {
  export function id(): string;
  export function tenant(): string;
  export function jobType(): string;
  export function attempt(): number;
  export function maxAttempts(): number;
  export function timeLeftMs(): bigint;
  export function enqueuedAtMs(): bigint | undefined;
  export function key(kind: "order" | "dedup" | "debounce" | "idempotency" | "root"): string | undefined;
  export function parent(): string | undefined;
  export function batch(): string | undefined;
  export function schedule(): string | undefined;
  export function tickMs(): bigint | undefined;
}

declare module "jobcell:job/config@1.2.0" {
  export function get(name: string): string | undefined;
  export function secret(name: string): string | undefined;
}

declare module "jobcell:job/state@1.2.0" {
  export function get(key: string): Uint8Array | undefined;
  export function set(key: string, value: Uint8Array): void;
  function remove(key: string): void;
  export { remove as delete };
  export function add(key: string, amount: bigint): void;
  export function expire(key: string, afterMs: bigint): void;
  export function scan(prefix: string, after: string | undefined): [string, Uint8Array][];
}

declare module "jobcell:job/children@1.2.0" {
  export class Child {
    constructor(jobType: string, payload: Uint8Array);
    setDelayMs(delayMs: bigint): void;
    setDedup(key: string): void;
    setDebounce(key: string, maxWaitMs: bigint | undefined): void;
    setIdempotencyKey(key: string): void;
    setPriority(priority: "high" | "normal" | "low"): void;
    setOrderKey(key: string): void;
    setExpiresInMs(expiresInMs: bigint): void;
    setFollowUp(jobType: string, data: string | undefined): void;
    joinBatch(): void;
    addFile(name: string, path: string): void;
    setAtMs(atMs: bigint): void;
    setBatch(id: string): void;
  }
  export function enqueueWithId(job: Child): string;
}

declare module "jobcell:job/batches@1.2.0" {
  export interface JobResult {
    id: string;
    value: Uint8Array | undefined;
  }
  export interface JobFailure {
    id: string;
    state: "abandoned" | "cancelled" | "expired" | "superseded";
    cause: string | undefined;
    message: string | undefined;
  }
  export function create(followUp: string | undefined, onSuccess: string | undefined, data: string | undefined): string;
  export function seal(id: string): void;
  export function results(after: string | undefined): JobResult[];
  export function failures(after: string | undefined): JobFailure[];
}

declare module "jobcell:job/progress@1.2.0" {
  export function report(percent: number, message: string): void;
}

declare module "jobcell:job/files@1.2.0" {
  export function read(path: string, offset: bigint, length: number): Uint8Array;
  export function write(path: string, bytes: Uint8Array, append: boolean): void;
  export function size(path: string): bigint;
  export function find(folder: string): string[];
  export function remove(path: string): void;
}

declare module "jobcell:job/sql@1.2.0" {
  export type Kind = "boolean" | "integer" | "float" | "decimal" | "text" | "bytes" | "date" | "time" | "timestamp" | "timestamp-tz" | "uuid" | "json";
  export interface Parameter {
    kind: Kind;
    isArray: boolean;
    value: string | undefined;
  }
  export interface Column {
    name: string;
    kind: Kind;
    isArray: boolean;
  }
  export interface Batch {
    columns: Column[];
    rows: (string | null | undefined)[][];
    rest?: number;
    affected: bigint;
    lastInsertId: bigint;
  }
  export function connect(name: string): [number, "postgres" | "mysql"];
  export function close(connection: number): void;
  export function query(connection: number, sql: string, parameters: Parameter[]): Batch;
  export function fetch(rest: number): Batch;
  export function discard(rest: number): void;
  export function begin(connection: number): void;
  export function commit(connection: number): void;
  export function rollback(connection: number): void;
}

declare module "jobcell:job/mail@1.2.0" {
  export interface Message {
    sender: string;
    to: string[];
    cc: string[];
    bcc: string[];
    replyTo: string[];
    subject: string;
    text: string | undefined;
    html: string | undefined;
    headers: [string, string][];
    attachments: { name: string; contentType: string; content: Uint8Array }[];
  }
  export function send(connection: string, message: Message): void;
}

declare module "jobcell:job/steps@1.2.0" {
  export type Event =
    | { tag: "start"; val: number }
    | { tag: "done"; val: [number, Uint8Array[]] }
    | { tag: "failed"; val: [number, string] }
    | { tag: "idle"; val: bigint | undefined };
  export type StepFailure =
    | { tag: "retry" | "abandon"; val: string }
    | { tag: "retry-after" | "snooze"; val: [string, bigint] }
    | { tag: "exception"; val: [string, string, string] };
  export function run(name: string): number;
  export function sleep(name: string, durationMs: bigint): number;
  export function wait(name: string, timeoutMs: bigint | undefined): number;
  export function call(name: string, jobType: string, payload: Uint8Array): number;
  export function map(name: string, jobType: string, payloads: Uint8Array[]): number;
  export function next(mayWait: boolean): Event;
  export function enter(step: number | undefined): void;
  export function finish(step: number, value: Uint8Array): void;
  export function fail(step: number, failure: StepFailure): void;
}

// The author's src/handler.ts.
declare module "jobcell-handler" {
  const handler: unknown;
  export default handler;
}
