// Lets a run's steps overlap. Each timer and request belongs to the step that has made it, or to none, and the host is
// told whose callback runs. All microtasks run out before that changes, so they belong to the same.

import * as host from "jobcell:job/steps@1.2.0";
import { attempt, driver, openSteps, settle } from "jobcell-sdk/step-events.ts";

import { beginRun, currentStep, dropCallbacksOf, setStep } from "./event-loop.ts";
import { frames } from "./trace.ts";
import { useNumbersOfStep } from "./web/random.ts";

/** The steps whose functions have ended, each with what tells the host. */
const ended: [number, () => void][] = [];

function note(step: number | undefined): void {
  if (step === currentStep()) return;
  setStep(step);
  useNumbersOfStep(step !== undefined);
}

function enter(step: number | undefined): void {
  if (step !== currentStep()) host.enter(step);
  note(step);
}

function takeEvent(mayWait: boolean): true | number {
  for (let first = ended[0]; first; first = ended[0]) {
    const [step, tell] = first;
    // The microtasks that this sets off are a part of the step.
    if (dropCallbacksOf(step)) return true;
    ended.shift();
    tell();
    note(undefined);
  }
  if (openSteps.size === 0) return Infinity;

  const event = host.next(mayWait);
  note(event.tag === "start" ? event.val : undefined);
  if (event.tag === "idle") return Number(event.val ?? Infinity);
  if (event.tag === "start") attempt(event.val, frames, (tell) => ended.push([event.val, tell]));
  else settle(event);
  return true;
}

driver.onDeclared = () => beginRun({ enter, takeEvent });
