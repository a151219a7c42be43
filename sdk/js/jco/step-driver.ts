// Runs a run's steps one at a time, since this engine does not say which of them a callback belongs to.

import * as host from "jobcell:job/steps@1.2.0";

import { attempt, driver, openSteps, settle } from "../step-events.ts";
import { frames } from "./trace.ts";

let isBusy = false;

/** A timer lets the handler's own promises settle first. */
function goOnSoon(): void {
  isBusy = true;
  setTimeout(takeEvent);
}

function takeEvent(): void {
  const event = openSteps.size > 0 ? host.next(true) : undefined;
  if (event?.tag === "start") {
    return attempt(event.val, frames, (tell) => {
      tell();
      goOnSoon();
    });
  }
  isBusy = false;
  if (!event || event.tag === "idle") return;
  settle(event);
  goOnSoon();
}

driver.onDeclared = () => {
  if (!isBusy) goOnSoon();
};
