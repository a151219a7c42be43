// Prints, for each job, the microseconds from just before `add` until an idle worker in another process starts it.
//
// Usage: node latency.js PORT JOBS GAP_MS PAYLOAD_FILE
import assert from "node:assert/strict";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { data, finish, jobs, queue, setting, startWorker } from "./common.js";

const WARM_UP_JOBS = 1000;

const gap = Number(setting);
assert.ok(gap >= 0, "GAP_MS is a number of milliseconds");
const worker = await startWorker({ concurrency: 1, stamp: true });
worker.send("run");

// `hrtime` reads CLOCK_MONOTONIC, which both processes share.
async function timeOneJob() {
  const reported = once(worker, "message");
  const began = process.hrtime.bigint();
  await queue.add("field", data);
  const [{ started }] = await reported;
  return (BigInt(started) - began) / 1000n;
}

for (let job = 0; job < WARM_UP_JOBS; job++) await timeOneJob();
const latencies = [];
while (latencies.length < jobs) {
  await sleep(gap);
  latencies.push(await timeOneJob());
}
await finish([worker]);
console.log(latencies.join("\n"));
