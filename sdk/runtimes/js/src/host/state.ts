// `jobcell:job/state`.

import { call } from "./call.ts";

export const get = (key: string): Uint8Array | undefined => call({ getState: key });
export const set = (key: string, value: Uint8Array): void => call({ setState: key }, value);
export const add = (key: string, amount: bigint): void => call({ addToState: [key, Number(amount)] });
export const expire = (key: string, afterMs: bigint): void => call({ expireState: [key, Number(afterMs)] });
/** The host replies with the keys, and then has their values in memory. */
export const scan = (prefix: string, after?: string): unknown[] =>
  call<string[]>({ scanState: [prefix, after] }).map((key) => [key, get(key)]);
const remove = (key: string): void => call({ deleteState: key });
export { remove as delete };
