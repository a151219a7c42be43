// Payloads and options, as the API takes them.

import { isUtf8 } from "node:buffer";

export type Fields = Record<string, unknown>;

/** Bytes and text stay as they are, `undefined` is empty, and all else is JSON. */
export function toBytes(payload: unknown): Buffer {
  if (payload instanceof Uint8Array) return Buffer.from(payload.buffer, payload.byteOffset, payload.byteLength);
  return Buffer.from(typeof payload === "string" ? payload : payload === undefined ? "" : toJson(payload));
}

export function payloadField(payload: unknown): Fields {
  const bytes = toBytes(payload);
  return isUtf8(bytes) ? { payload: bytes.toString() } : { payload_base64: bytes.toString("base64") };
}

export function options(given: object): Fields {
  const entries = Object.entries(given).filter(([, value]) => value !== undefined && value !== null);
  return Object.fromEntries(entries.map(([name, value]) => [snakeCase(name.replace(/Ms$/, "")), option(name, value)]));
}

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

function option(name: string, value: unknown): unknown {
  if (name.endsWith("Ms")) {
    if (typeof value === "number" && value >= 0 && value < Infinity) return `${Math.round(value)}ms`;
    throw new RangeError(`${name} is a number of milliseconds, and not negative; this is ${value}`);
  }
  if (["followUpData", "args", "env"].includes(name)) return toJson(value);
  return value instanceof Date ? value.toISOString() : Array.isArray(value) ? value.join() : value;
}

function toJson(value: unknown): string {
  return JSON.stringify(value, (key, item: unknown) => {
    const isLost =
      [Map, Set, Promise, Blob, ArrayBuffer, Function].some((kind) => item instanceof kind) ||
      (typeof item === "number" && !Number.isFinite(item));
    if (isLost) throw new TypeError(`JSON would lose ${key ? `"${key}", which is ` : ""}${item}`);
    return item;
  });
}
