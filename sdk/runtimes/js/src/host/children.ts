// `jobcell:job/children`. A child's options are gathered here, and sent together.

import { call } from "./call.ts";

const number = (value: bigint | undefined): number | undefined => (value === undefined ? value : Number(value));

export class Child {
  readonly options: (string | object)[] = [];

  constructor(
    readonly jobType: string,
    readonly payload: Uint8Array,
  ) {}

  setDelayMs = (delayMs: bigint): unknown => this.options.push({ delayMs: number(delayMs) });
  setDedup = (key: string): unknown => this.options.push({ dedup: key });
  setDebounce = (key: string, maxWaitMs?: bigint): unknown => this.options.push({ debounce: [key, number(maxWaitMs)] });
  setIdempotencyKey = (key: string): unknown => this.options.push({ idempotencyKey: key });
  setPriority = (priority: string): unknown => this.options.push({ priority });
  setOrderKey = (key: string): unknown => this.options.push({ orderKey: key });
  setExpiresInMs = (expiresInMs: bigint): unknown => this.options.push({ expiresInMs: number(expiresInMs) });
  setFollowUp = (jobType: string, data?: string): unknown => this.options.push({ followUp: [jobType, data] });
  joinBatch = (): unknown => this.options.push("joinBatch");
  addFile = (name: string, path: string): unknown => this.options.push({ file: [name, path] });
  setAtMs = (atMs: bigint): unknown => this.options.push({ atMs: number(atMs) });
  setBatch = (id: string): unknown => this.options.push({ batch: id });
}

export const enqueueWithId = ({ jobType, options, payload }: Child): string =>
  call({ enqueueWithId: [jobType, options] }, payload);
