// `jobcell:job/batches`.

import { call } from "./call.ts";

interface JobFailure {
  cause: string | null;
  message: string | null;
}

const { fromBase64 } = Uint8Array as unknown as { fromBase64(text: string): Uint8Array };

export const create = (followUp?: string, onSuccess?: string, data?: string): string =>
  call({ createBatch: [followUp, onSuccess, data] });
export const seal = (id: string): void => call({ sealBatch: id });

export function results(after?: string): object[] {
  const page = call<{ id: string; value: string | null }[]>({ batchResults: after ?? null });
  return page.map(({ id, value }) => ({ id, value: value === null ? undefined : fromBase64(value) }));
}

export function failures(after?: string): object[] {
  const page = call<JobFailure[]>({ batchFailures: after ?? null });
  return page.map((job) => ({ ...job, cause: job.cause ?? undefined, message: job.message ?? undefined }));
}
