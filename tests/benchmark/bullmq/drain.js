// Fills a BullMQ queue, drains it in this process, and prints the seconds that the draining took.
//
// Usage: node drain.js PORT JOBS CONCURRENCY PAYLOAD
import assert from 'node:assert/strict';
import { Queue, Worker } from 'bullmq';

const [port, jobs, concurrency] = process.argv.slice(2, 5).map(Number);
const data = JSON.parse(process.argv[5]);
const connection = { host: '127.0.0.1', port };

const queue = new Queue('field', { connection });
const job = { name: 'field', data, opts: { removeOnComplete: true } };
for (let added = 0; added < jobs; added += 1000) {
  await queue.addBulk(Array.from({ length: Math.min(1000, jobs - added) }, () => job));
}

const worker = new Worker('field', async (job) => job.data.user, { connection, concurrency, autorun: false });
await worker.waitUntilReady();
const began = performance.now();
await new Promise((resolve, reject) => {
  let completed = 0;
  worker.on('completed', (_job, result) => {
    assert.equal(result, data.user);
    if (++completed === jobs) resolve();
  });
  worker.on('failed', (_job, error) => reject(error));
  worker.run().catch(reject);
});
console.log((performance.now() - began) / 1000);

assert.equal(await queue.count(), 0);
await Promise.all([worker.close(), queue.close()]);
