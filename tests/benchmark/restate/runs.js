// Prints the seconds that Restate takes to work off a backlog of runs of ten steps.
// Arguments: the number of runs, and PARTITIONS/CONCURRENCY. Start it where there is no network but loopback,
// because the server looks for updates.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http2";
import { networkInterfaces, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";

import * as restate from "@restatedev/restate-sdk";

const STEPS = 10;
const SENDERS = 50;
const [ADMIN, INGRESS, SERVICE] = [9070, 8080, 9080].map((port) => `http://127.0.0.1:${port}`);

const runs = Number(process.argv[2]);
const [partitions, concurrency] = process.argv[3].split("/");
if (Object.keys(networkInterfaces()).join() !== "lo") throw new Error("this needs a network with only loopback");

// The runs wait at the gate until all have been accepted, so that sending them is not timed.
const [gate, finished] = [Promise.withResolvers(), Promise.withResolvers()];
const ended = new Set();

async function run(context, number) {
  await gate.promise;
  let sum = 0;
  for (let step = 0; step < STEPS; step++) sum += await context.run("step", () => step);
  if (sum !== 45) finished.reject(new Error(`a run has summed up to ${sum}`));
  if (ended.add(number).size === runs) finished.resolve();
  return sum;
}

async function post(url, body) {
  const deadline = Date.now() + 60_000;
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  for (;;) {
    const response = await fetch(url, request).catch((error) => new Response(error.message, { status: 503 }));
    const text = await response.text();
    if (response.ok) return;
    if (Date.now() > deadline) throw new Error(`${url}: ${text}`);
    await pause(100);
  }
}

const service = restate.service({ name: "flow", handlers: { run }, options: { journalRetention: 0 } });
createServer(restate.createEndpointHandler({ services: [service], logger: () => {} })).listen(9080, "127.0.0.1");

const folder = mkdtempSync(join(tmpdir(), "restate-"));
const binary = join(import.meta.dirname, `node_modules/@restatedev/restate-server-linux-${process.arch}/bin`);
const server = spawn(join(binary, "restate-server"), {
  cwd: folder,
  stdio: "ignore",
  env: {
    RESTATE_DISABLE_TELEMETRY: "true",
    RESTATE_LOG_FILTER: "error",
    RESTATE_ADVERTISED_HOST: "127.0.0.1",
    RESTATE_DEFAULT_NUM_PARTITIONS: partitions,
    RESTATE_WORKER__INVOKER__CONCURRENT_INVOCATIONS_LIMIT: concurrency,
  },
});
try {
  await post(`${ADMIN}/deployments`, { uri: SERVICE });
  let sent = 0;
  const send = async () => {
    while (sent < runs) await post(`${INGRESS}/flow/run/send`, sent++);
  };
  await Promise.all(Array.from({ length: SENDERS }, send));
  const began = performance.now();
  gate.resolve();
  await finished.promise;
  console.log((performance.now() - began) / 1000);
} finally {
  server.kill("SIGKILL");
  await once(server, "exit");
  rmSync(folder, { recursive: true });
}
process.exit();
