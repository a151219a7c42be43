// Pairs the author's function with the way that its payload is read.

import { json, toBytes, type Reader } from "./convert.ts";
import { Abandon } from "./errors.ts";

type Issue = { readonly message: string; readonly path?: readonly unknown[] | undefined };
type Checked<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/** What zod, valibot and arktype have in common. */
interface Schema<T> {
  readonly "~standard": { validate(value: unknown): Checked<T> | Promise<Checked<T>> };
}

export class Handler {
  constructor(readonly run: (payload: Uint8Array) => Promise<Uint8Array>) {}
}

/** A handler whose payload is JSON. Nothing checks that it is a `T`. */
export function handler<T>(run: (payload: T) => unknown): Handler;
/** A handler whose payload is `text`, `bytes`, or JSON that fits a schema. Any other abandons the job. */
export function handler<T>(reader: Reader<T> | Schema<T>, run: (payload: T) => unknown): Handler;
export function handler<T>(first: Reader<T> | Schema<T> | ((payload: T) => unknown), second?: (payload: T) => unknown) {
  const run = second ?? (first as (payload: T) => unknown);
  const reader = (second ? first : (data: Uint8Array) => (data.length ? json(data) : undefined)) as Reader<T> | Schema<T>;
  return new Handler(async (data) => toBytes(await run((await read(reader, data)).value)));
}

async function read<T>(reader: Reader<T> | Schema<T>, data: Uint8Array): Promise<{ readonly value: T }> {
  let checked: Checked<T>;
  try {
    checked = "~standard" in reader ? await reader["~standard"].validate(json(data)) : { value: reader(data) };
  } catch (error) {
    throw new Abandon(`the payload cannot be read: ${error instanceof Error ? error.message : String(error)}`);
  }
  if (checked.issues) throw new Abandon(`the payload is not valid: ${checked.issues.map(describe).join("; ")}`);
  return checked;
}

function describe({ message, path = [] }: Issue): string {
  const keys = path.map((step) => String(step instanceof Object && "key" in step ? step.key : step));
  return keys.length ? `${keys.join(".")}: ${message}` : message;
}
