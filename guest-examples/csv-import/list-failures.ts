// The batch's follow-up. It runs when every chunk has ended, and puts what failed into the import's status.

import { batch, handler, state, text } from "jobcell";

const WEEK_MS = 7 * 24 * 3600 * 1000;

export default handler(({ total, data: name }: { total: number; data: string }): void => {
  // Retries may have completed the import before this job ran.
  if (state.get(`imports/${name}`, text) !== "running") return;

  const failures = Array.from(batch.failures(), (job) => `${job.id}: ${job.message ?? job.state}`);
  if (failures.length === 0) return;
  const status = [`${failures.length} of ${total} chunks failed`, ...failures.slice(0, 20)].join("\n");
  state.set(`imports/${name}`, status, { expiresInMs: WEEK_MS });
});
