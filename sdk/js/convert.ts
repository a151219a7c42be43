// Converts and checks what crosses to the host, where a wrong type would trap or be taken for nothing.

// Through `globalThis`, because for the bare names jco would bundle Node's, which are slower.
const [decoder, encoder] = [new globalThis.TextDecoder("utf-8", { fatal: true }), new globalThis.TextEncoder()];

/** Turns a payload's bytes into a value, or throws. */
export type Reader<T> = (data: Uint8Array) => T;

export const bytes: Reader<Uint8Array> = (data) => data;
export const text: Reader<string> = (data) => decoder.decode(data);
export const json: Reader<unknown> = (data) => JSON.parse(decoder.decode(data));

/** Text and bytes stay as they are, `undefined` is empty, and the rest becomes JSON. */
export function toBytes(value: unknown): Uint8Array {
  if (typeof value === "string") return encoder.encode(value);
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  if (value === undefined) return new Uint8Array();
  return encoder.encode(JSON.stringify(value, refuseLoss));
}

const LOST_IN_JSON = [Promise, Map, Set, Response, Blob, Function];

export function refuseLoss(key: string, value: unknown): unknown {
  const kind = LOST_IN_JSON.find((kind) => value instanceof kind)?.name;
  if (kind || typeof value === "symbol" || (typeof value === "number" && !Number.isFinite(value))) {
    throw new TypeError(`${key ? `"${key}"` : "the value"} is ${kind ? `a ${kind}` : String(value)}, which JSON cannot hold`);
  }
  return value;
}

export function milliseconds(delay: number): bigint {
  if (typeof delay !== "number" || !(delay >= 0)) {
    throw new RangeError(`a delay must be a number of milliseconds, and not negative; got ${String(delay)}`);
  }
  return BigInt(Math.ceil(Math.min(delay, Number.MAX_SAFE_INTEGER)));
}

export function unixMs(time: Date): bigint {
  if (!(time instanceof Date) || Number.isNaN(time.getTime())) throw new TypeError(`a time must be a valid Date; got ${String(time)}`);
  return BigInt(Math.max(time.getTime(), 0));
}

export function checkedText(value: string, what: string): string {
  if (typeof value !== "string") throw new TypeError(`${what} must be a string, not ${typeof value}`);
  return value;
}
