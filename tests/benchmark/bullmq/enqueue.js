// Prints the seconds that BullMQ takes to add the jobs in batches.
//
// Usage: node enqueue.js PORT JOBS BATCH PAYLOAD_FILE
import assert from "node:assert/strict";
import { fill, jobs, positive, queue, setting } from "./common.js";

const began = performance.now();
await fill(jobs, positive(setting));
const seconds = (performance.now() - began) / 1000;

assert.equal(await queue.getWaitingCount(), jobs);
await queue.close();
console.log(seconds);
