// What can go wrong.

import type { Enqueued, Job } from "./models.js";

export class JobcellError extends Error {
  override name = this.constructor.name;
  /** After `enqueueMany`: the first jobs, which were stored before the error. */
  enqueued: Enqueued[] = [];
}

/** The daemon has not answered, so the call may or may not have taken effect. */
export class ConnectionFailed extends JobcellError {}

/** The daemon has refused the call. The message says why, and how to fix it. */
export class ApiError extends JobcellError {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** 400 or 422. */
export class InvalidRequest extends ApiError {}

/** 401 or 403. */
export class AuthError extends ApiError {}

/** 404 or 410. */
export class NotFound extends ApiError {}

/** 409: what the call names is in the wrong state. */
export class Conflict extends ApiError {}

/** 413. */
export class TooLarge extends ApiError {}

/** 429, even after the retries. */
export class QuotaExceeded extends ApiError {}

/** 502, 503 or 504, even after the retries. The call may have taken effect. */
export class Unavailable extends ApiError {}

/** The job has ended without succeeding. */
export class JobFailed extends JobcellError {
  constructor(readonly job: Job) {
    const last = job.failures.at(-1);
    super(`job ${job.id} is ${job.state}${last ? ` (${last.cause}): ${last.message}` : ""}`);
  }
}

/** The job has not ended in time. It goes on, and the message says what it waits for. */
export class WaitTimeout extends JobcellError {}

/** The request is not from the webhook handler, or is too old. */
export class InvalidSignature extends JobcellError {}
