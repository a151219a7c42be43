// Making a batch, and reading one as its follow-up.

import * as host from "jobcell:job/batches@1.2.0";

import { checkedText, refuseLoss, type Reader } from "./convert.ts";
import { paged } from "./pages.ts";

/** Give it to `enqueue`. */
export interface Batch {
  readonly id: string;
  /** Lets it finish, once this job's children have joined it. */
  seal(): void;
}

export interface BatchOptions {
  /** The type of the job that runs when the batch has finished. */
  followUp?: string;
  /** The type of the job that runs if all its jobs have succeeded. */
  onSuccess?: string;
  /** Both get it in their payload. */
  data?: unknown;
}

export interface JobFailure {
  id: string;
  state: "abandoned" | "cancelled" | "expired" | "superseded";
  /** Of its last failed attempt, if it is abandoned. */
  cause: string | undefined;
  message: string | undefined;
}

const jobType = (name: string | undefined): string | undefined => (name === undefined ? name : checkedText(name, "a job type"));

export const batch = {
  /** Has a batch made when this job is done. It needs `allow_children`. */
  create({ followUp, onSuccess, data }: BatchOptions = {}): Batch {
    const id = host.create(jobType(followUp), jobType(onSuccess), JSON.stringify(data, refuseLoss));
    return { id, seal: () => host.seal(id) };
  },
  /** Lets a batch finish, once this job's children have joined it. */
  seal: (id: string): void => host.seal(checkedText(id, "a batch's id")),
  /** For a follow-up: its batch's results that are not empty, by job id. One that is no longer kept is `undefined`. */
  *results<T>(reader: Reader<T>): Generator<[id: string, value: T | undefined], void> {
    for (const { id, value } of paged(host.results, (job) => job.id)) yield [id, value && reader(value)];
  },
  /** For a follow-up: its batch's jobs that have not succeeded, by id. */
  failures: (): Generator<JobFailure, void> => paged(host.failures, (job) => job.id),
};
