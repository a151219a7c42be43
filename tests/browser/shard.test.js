// The dashboard while a part of Redis is down.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe } from "node:test";

import { eventually } from "./harness.js";
import { card, daemon, rows, run, scenario, signIn, start, stop } from "./scenario.js";

const servers = [];

async function startCluster() {
  const folder = mkdtempSync(join(tmpdir(), "jobcell-cluster-"));
  process.on("exit", () => rmSync(folder, { recursive: true }));
  for (let number = 0; number < 3; number++) {
    const [port, busPort] = await freePorts(2);
    const settings = `--bind 127.0.0.1 --port ${port} --cluster-enabled yes --cluster-port ${busPort} --cluster-config-file ${port}.conf --cluster-require-full-coverage no`;
    servers.push({ port, process: spawn("redis-server", settings.split(" "), { cwd: folder, stdio: "ignore" }) });
    await eventually(() => ask(port, "ping"), "PONG");
  }
  const addresses = servers.map(({ port }) => `127.0.0.1:${port}`);
  execFileSync("redis-cli", ["--cluster", "create", ...addresses, "--cluster-yes"]);
  for (const { port } of servers) await eventually(() => ask(port, "cluster", "info"), /cluster_state:ok/);
  return `redis+cluster://${addresses.join()}`;
}

const ask = (port, ...words) => spawnSync("redis-cli", ["-p", port, ...words], { encoding: "utf8" }).stdout.trim();

async function freePorts(count) {
  const listeners = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(listeners.map((it) => once(it, "listening")));
  const ports = listeners.map((it) => String(it.address().port));
  await Promise.all(listeners.map((it) => once(it.close(), "close")));
  return ports;
}

describe("the dashboard on a Cluster", () => {
  before(async () => start(await startCluster()));
  after(() => stop().finally(() => servers.forEach((it) => it.process.kill("SIGKILL"))));

  scenario(
    "shows what it can while a shard is down, and says what it leaves out",
    { expected: /status of 503/ },
    async (page) => {
      const tenants = Array.from({ length: 12 }, (_, number) => `t${number}`);
      for (const tenant of tenants) {
        await daemon.run("tenant", "create", tenant);
        await run(tenant, "enqueue", "work");
      }
      await signIn(page);
      const lost = servers.find(({ port }) => !ask(port, "keys", "*h-daemons") && ask(port, "keys", "*:work:*"));
      const left = tenants.filter((tenant) => !ask(lost.port, "keys", `*:${tenant}:work:*`));
      lost.process.kill("SIGKILL");
      await page.getByText(`This leaves out what is on 127.0.0.1:${lost.port}, which is down.`).waitFor();
      const shown = (await rows(card(page, "Queues"), 1)).map(([name]) => name.split(" ")[0]);
      assert.deepEqual(shown, left.toSorted());

      const refusal = await fetch(`${daemon.url}/v1/queues`, { headers: { authorization: "Bearer wrong" } });
      assert.doesNotMatch(await refusal.text(), /127\.0\.0\.1/);
    },
  );
});
