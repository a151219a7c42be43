// `jobcell:job/context`.

import { call } from "./call.ts";

const bigint = (value: number | undefined): bigint | undefined => (value === undefined ? value : BigInt(value));

export const id = (): string => call("id");
export const tenant = (): string => call("tenant");
export const jobType = (): string => call("jobType");
export const attempt = (): number => call("attempt");
export const maxAttempts = (): number => call("maxAttempts");
export const timeLeftMs = (): bigint => BigInt(call<number>("timeLeftMs"));
export const enqueuedAtMs = (): bigint | undefined => bigint(call("enqueuedAtMs"));
export const key = (kind: string): string | undefined => call({ key: kind });
export const parent = (): string | undefined => call("parent");
export const batch = (): string | undefined => call("batch");
export const schedule = (): string | undefined => call("schedule");
export const tickMs = (): bigint | undefined => bigint(call("tickMs"));
