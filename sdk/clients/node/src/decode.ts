// Replies, as models.ts describes them.

import type { Fields } from "./encode.js";
import type { HasResult, Job } from "./models.js";

const isTime = (name: string): boolean => name.endsWith("_at") || ["deadline", "tick", "next"].includes(name);

const camelCase = (name: string): string => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

export const model = <T>(reply: unknown): T => convert("", reply) as T;

function convert(name: string, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item) => convert(name, item));
  if (typeof value === "string" && isTime(name)) return new Date(value);
  if (typeof value !== "object" || value === null) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(entries.map(([key, item]) => [camelCase(key), convert(key, item)]));
}

class WithResult implements HasResult {
  declare result?: Uint8Array;

  text(): string {
    if (!this.result) throw new Error("there is no result: it has not succeeded, or its result was not kept");
    return new TextDecoder("utf-8", { fatal: true }).decode(this.result);
  }

  json<T>(): T {
    return JSON.parse(this.text());
  }
}

export function withResult<T extends HasResult>(reply: Fields): T {
  const { result, result_base64, payload, payload_base64, ...rest } = reply;
  const data = { ...bytes("result", result, result_base64), ...bytes("payload", payload, payload_base64) };
  return Object.assign(new WithResult(), model<T>(rest), data);
}

function bytes(name: string, text: unknown, base64: unknown): Fields {
  if (typeof base64 === "string") return { [name]: Buffer.from(base64, "base64") };
  return typeof text === "string" ? { [name]: Buffer.from(text) } : {};
}

export function job({ steps, ...rest }: Fields): Job {
  return Object.assign(withResult<Job>(rest), Array.isArray(steps) && { steps: steps.map(withResult) });
}
