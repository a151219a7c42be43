// Write a jobcell handler as one function, from a payload to a result:
//
//   export default handler(text, (words) => words.toUpperCase());

/// <reference path="./host.d.ts" />

export { type Batch, batch, type BatchOptions, type JobFailure } from "./batch.ts";
export { enqueue, type ChildOptions } from "./children.ts";
export { bytes, json, text, type Reader } from "./convert.ts";
export { Abandon, Retry, Snooze, StepFailed } from "./errors.ts";
export { files } from "./files.ts";
export { handler, type Handler } from "./handler.ts";
export { type Mail, mail } from "./mail.ts";
export { type Connection, SqlError, sql } from "./sql.ts";
export { config, context, progress, state } from "./job.ts";
export { steps } from "./steps.ts";
