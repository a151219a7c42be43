// What the BullMQ programs share: their arguments, the producer, and the processes that run worker.js.
import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Queue } from "bullmq";

const DEADLINE_MS = 600_000;
const BATCHES_IN_FLIGHT = 2;
const WARM_UP_JOBS = 2000;

assert.equal(process.argv.length, 6, "expected four arguments: PORT JOBS SETTING PAYLOAD_FILE");
const connection = { host: "127.0.0.1", port: positive(process.argv[2]), retryStrategy: null };
export const jobs = positive(process.argv[3]);
export const setting = process.argv[4];
export const data = JSON.parse(readFileSync(process.argv[5], "utf8"));

// One deadline covers every wait. The workers exit when this process does.
setTimeout(() => assert.fail("the run did not finish in time"), DEADLINE_MS).unref();

export const queue = new Queue("field", { connection });
await queue.waitUntilReady();

export function positive(text) {
  assert.match(text, /^[1-9]\d*$/);
  return Number(text);
}

/** Adds `count` jobs, preparing one batch while Redis stores another. */
export async function fill(count, batch = 500) {
  let left = count;
  const produce = async () => {
    while (left > 0) {
      const length = Math.min(batch, left);
      left -= length;
      await queue.addBulk(Array.from({ length }, () => ({ name: "field", data })));
    }
  };
  await Promise.all(Array.from({ length: BATCHES_IN_FLIGHT }, produce));
}

/** Starts worker.js, and returns its process once it is connected. */
export async function startWorker(options) {
  const argument = JSON.stringify({ queue: queue.name, user: data.user, connection, ...options });
  const child = fork(new URL("worker.js", import.meta.url), [argument]);
  child.on("exit", (code, signal) => assert.equal(code ?? signal, 0, "a worker failed"));
  await once(child, "message");
  return child;
}

/** Checks that no job is left in any state, and stops the workers. */
export async function finish(workers) {
  for (const [state, count] of Object.entries(await queue.getJobCounts())) assert.equal(count, 0, `${state} jobs`);
  for (const worker of workers) worker.disconnect();
  await queue.close();
}

/**
 * Prints the seconds that warm workers take to drain the jobs.
 * `shape` is `[PROCESSESx]CONCURRENCY[+pipelined]`, where the suffix turns on ioredis's automatic pipelining.
 */
export async function measureDrain(shape, options = {}) {
  const parts = /^(?:(\d+)x)?(\d+)(\+pipelined)?$/.exec(shape) ?? assert.fail(`unknown setting: ${shape}`);
  const [processes, concurrency, pipelined] = [positive(parts[1] ?? "1"), positive(parts[2]), Boolean(parts[3])];
  const workers = await Promise.all(
    Array.from({ length: processes }, () => startWorker({ concurrency, pipelined, ...options })),
  );
  // Starts the sandboxes and lets V8 compile the hot code.
  await drain(workers, Math.min(jobs, WARM_UP_JOBS));
  const seconds = await drain(workers, jobs);
  await finish(workers);
  console.log(seconds);
}

async function drain(workers, count) {
  await fill(count);
  const completed = workers.map(() => 0);
  const total = () => completed.reduce((sum, each) => sum + each);
  const began = performance.now();
  await new Promise((resolve) => {
    workers.forEach((worker, index) => {
      worker.on("message", (report) => {
        completed[index] = report.completed;
        if (total() >= count) resolve();
      });
      worker.send("run");
    });
  });
  const seconds = (performance.now() - began) / 1000;
  assert.equal(total(), count);

  await Promise.all(
    workers.map((worker) => {
      worker.removeAllListeners("message").send("pause");
      return once(worker, "message");
    }),
  );
  return seconds;
}
