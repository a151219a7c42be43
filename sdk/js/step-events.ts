// Between the promises of `steps` and the host's events. Each engine has a driver, which asks for those.

import * as host from "jobcell:job/steps@1.2.0";

import { StepFailed } from "./errors.ts";
import { failure, type Frame } from "./failure.ts";

interface OpenStep {
  resolve(results: Uint8Array[]): void;
  reject(error: Error): void;
  work: (() => Uint8Array | Promise<Uint8Array>) | undefined;
}

/** The host refuses a result that is over this, and needs no more of it. */
const RESULT_BYTES = 1 << 20;

export const openSteps = new Map<number, OpenStep>();

export const driver = { onDeclared(): void {} };

/** Gives the results of a step that has just been declared. */
export function resultsOf(step: number, work?: OpenStep["work"]): Promise<Uint8Array[]> {
  driver.onDeclared();
  return new Promise((resolve, reject) => openSteps.set(step, { resolve, reject, work }));
}

export function settle(event: Extract<host.Event, { tag: "done" | "failed" }>): void {
  const step = openSteps.get(event.val[0]);
  openSteps.delete(event.val[0]);
  if (event.tag === "done") step?.resolve(event.val[1]);
  else step?.reject(new StepFailed(event.val[1]));
}

/** Runs one attempt. `ended` gets the function that tells the host how it went. */
export function attempt(step: number, frames: (stack: string) => Frame[], ended: (tell: () => void) => void): void {
  const succeed = (result: Uint8Array): void =>
    ended(() => host.finish(step, result.length > RESULT_BYTES ? result.subarray(0, RESULT_BYTES + 1) : result));
  const fail = (thrown: unknown): void => ended(() => host.fail(step, ofStep(failure(thrown, frames))));
  let result: Uint8Array | Promise<Uint8Array> | undefined;
  try {
    result = openSteps.get(step)?.work?.();
  } catch (thrown) {
    return fail(thrown);
  }
  if (result instanceof Promise) result.then(succeed, fail);
  else if (result) succeed(result);
}

function ofStep(failed: ReturnType<typeof failure>): host.StepFailure {
  switch (failed.tag) {
    case "exception":
      return { tag: failed.tag, val: [failed.val.kind, failed.val.message, failed.val.trace] };
    case "snooze":
    case "retry-after":
      return { tag: failed.tag, val: [failed.val.message, failed.val.delayMs] };
    default:
      return failed;
  }
}
