// How a handler says that its job is not done.

import { milliseconds } from "./convert.ts";

/** Try again: after the job type's backoff, or after `afterMs`. */
export class Retry extends Error {
  override name = "Retry";
  readonly delayMs: bigint | undefined;

  constructor(message?: string, options: ErrorOptions & { afterMs?: number } = {}) {
    super(message, options);
    this.delayMs = options.afterMs === undefined ? undefined : milliseconds(options.afterMs);
  }
}

/** Not yet: run again after this many milliseconds, without using an attempt. */
export class Snooze extends Error {
  override name = "Snooze";
  readonly delayMs: bigint;

  constructor(delayMs: number, message?: string) {
    super(message);
    this.delayMs = milliseconds(delayMs);
  }
}

/** No attempt can succeed: abandon the job now. */
export class Abandon extends Error {
  override name = "Abandon";
}

/** A step has failed for good. Catch it to undo earlier work. Uncaught, it abandons the job. */
export class StepFailed extends Abandon {
  override name = "StepFailed";
}
