// The runtime's entry, and the module "jobcell". All at its top runs once, when the runtime is built.
//
// The host calls `run` with a handler's bytecode and a job, or with no bytecode and source to compile.

import "./web/globals.ts";
import "./intl/globals.ts";
import "./step-driver.ts";

import { json, toBytes } from "jobcell-sdk/convert.ts";
import { failure } from "jobcell-sdk/failure.ts";
import { type Handler, handler as declare } from "jobcell-sdk/handler.ts";

import { endJob, finishMicrotasks, forgetTime, onRejection, wait } from "./event-loop.ts";
import { job, toJson } from "./host/call.ts";
import { callHost, register } from "./host/native.ts";
import { load, refusal, toBytecode } from "./source.ts";
import { frames } from "./trace.ts";
import { forgetSeed, useFixedSeed } from "./web/random.ts";

export * from "jobcell-sdk/index.ts";

interface Source {
  name: string;
  text: string;
  /** `check` also loads it, as far as that goes without a job. `snapshot` keeps what it has loaded. */
  purpose: "compile" | "check" | "snapshot";
}

let handler: Handler | undefined;

function run(): void {
  try {
    if (!handler) {
      const bytecode = callHost('"program"') as Uint8Array | undefined;
      if (!bytecode) return prepare(json(callHost('"payload"') as Uint8Array) as Source);
      handler = load(bytecode);
    }
    const returned = handler.run(callHost('"payload"') as Uint8Array);
    const result = returned instanceof Promise ? wait(returned) : returned;
    finishMicrotasks();
    callHost('"done"', result);
  } catch (thrown) {
    fail(failure(thrown, frames));
  } finally {
    endJob();
  }
}

function fail({ tag, val }: { tag: string; val: unknown }): void {
  const delayMs = (val as { delayMs?: bigint }).delayMs;
  callHost(toJson({ fail: { tag, val: delayMs === undefined ? val : { ...(val as object), delayMs: Number(delayMs) } } }));
}

function prepare({ name, text, purpose }: Source): void {
  let bytecode: Uint8Array | undefined;
  job.isThere = false;
  useFixedSeed();
  try {
    bytecode = toBytecode(name, text);
    if (purpose !== "compile") handler = load(bytecode);
  } catch (thrown) {
    if (!job.wasNeeded) return fail({ tag: "abandon", val: refusal(thrown, name) });
  }
  callHost('"done"', purpose === "snapshot" && job.wasNeeded ? undefined : bytecode);
  job.isThere = true;
  forgetSeed();
  forgetTime();
}

// The engine makes each built-in function at its first use, which every job would otherwise repeat.
declare((payload) => payload).run(toBytes({ sample: ["text", 1] }));
endJob();

register(run, onRejection);
forgetSeed();
forgetTime();
