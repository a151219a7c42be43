// What jco loads, for a project that names it. It calls the author's handler, and turns how that ends into what the host takes.

import { beginJob, endJob, endLoading } from "./globals.ts";

import "./step-driver.ts";

import exported from "jobcell-handler";

import { failure } from "../failure.ts";
import { Handler } from "../handler.ts";
import { frames } from "./trace.ts";
import { warmUp } from "./warm-up.ts";

if (!(exported instanceof Handler)) {
  throw new TypeError('src/handler must have `export default handler(…)`, with `handler` from "jobcell"');
}
const { run } = exported;

export const handler = {
  run(payload: Uint8Array): Uint8Array | Promise<Uint8Array> {
    return attempt(run, payload);
  },
};

await warmUp(attempt);
endLoading();

function attempt(run: Handler["run"], payload: Uint8Array): Uint8Array | Promise<Uint8Array> {
  beginJob();
  try {
    const result = run(payload);
    return result instanceof Promise ? result.then(succeed, fail) : succeed(result);
  } catch (thrown) {
    return fail(thrown);
  }
}

function succeed(result: Uint8Array): Uint8Array {
  endJob();
  return result;
}

function fail(thrown: unknown): never {
  endJob();
  throw failure(thrown, frames);
}
