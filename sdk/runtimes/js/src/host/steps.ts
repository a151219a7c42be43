// `jobcell:job/steps`. host/sandbox/src/javascript/steps.rs has the other side.

import { call as callHost } from "./call.ts";

const LENGTH_BYTES = 4;

export const run = (name: string): number => callHost({ step: { run: name } });
export const sleep = (name: string, durationMs: bigint): number => callHost({ step: { sleep: [name, Number(durationMs)] } });
export const wait = (name: string, timeoutMs?: bigint): number =>
  callHost({ step: { wait: [name, timeoutMs === undefined ? null : Number(timeoutMs)] } });
export const call = (name: string, jobType: string, payload: Uint8Array): number =>
  callHost({ step: { call: [name, jobType] } }, payload);
export const enter = (step?: number): void => callHost({ step: { enter: step ?? null } });
export const finish = (step: number, value: Uint8Array): void => callHost({ step: { finish: step } }, value);

export function fail(step: number, { tag, val }: { tag: string; val: string | unknown[] }): void {
  const plain = typeof val === "string" ? val : val.map((part) => (typeof part === "bigint" ? Number(part) : part));
  callHost({ step: { fail: [step, { tag, val: plain }] } });
}

export function map(name: string, jobType: string, payloads: Uint8Array[]): number {
  const body = new Uint8Array(payloads.reduce((sum, payload) => sum + LENGTH_BYTES + payload.length, 0));
  const view = new DataView(body.buffer);
  let offset = 0;
  for (const payload of payloads) {
    view.setUint32(offset, payload.length, true);
    body.set(payload, offset + LENGTH_BYTES);
    offset += LENGTH_BYTES + payload.length;
  }
  return callHost({ step: { map: [name, jobType] } }, body);
}

export function next(mayWait: boolean): object {
  const reply = callHost<Uint8Array | object>({ step: { next: mayWait } });
  if (!(reply instanceof Uint8Array)) return reply;
  const view = new DataView(reply.buffer);
  const results: Uint8Array[] = [];
  for (let offset = LENGTH_BYTES; offset < reply.length; ) {
    const start = offset + LENGTH_BYTES;
    offset = start + view.getUint32(offset, true);
    results.push(reply.slice(start, offset));
  }
  return { tag: "done", val: [view.getUint32(0, true), results] };
}
