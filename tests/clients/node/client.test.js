// The installed package, against a daemon and against its own fake.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { describe, test } from "node:test";

import { NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import * as jc from "jobcell-client";
import { FakeDaemon } from "jobcell-client/testing";

const LATER = new Date("2099-01-02T03:04:05Z");
const BINARY = Buffer.from([0xff, 0]);

const through = (faults, options) =>
  new jc.Client({ url: `${process.env.PROXY_URL}/${randomUUID()}.${faults}/`, ...options });
const jobs = (count, payload) => Array.from({ length: count }, () => ({ payload }));

const fake = new FakeDaemon();
fake.succeed("echo", { a: 1 });
fake.succeed("copy", "", { files: { "b/é": BINARY } });
fake.fail("refuse", "never");

// `echo` returns its payload, `refuse` abandons, `copy` has /in/a in /out/b/é, and nothing runs `idle`.
for (const [name, client] of Object.entries({ "a daemon": new jc.Client(), "the fake": fake.client() })) {
  describe(`with ${name}`, () => {
    test("payloads come back", async () => {
      for (const [payload, expected] of [
        ["Zoë", "Zoë"],
        [BINARY, BINARY],
        [undefined, ""],
        [{ at: LATER }, '{"at":"2099-01-02T03:04:05.000Z"}'],
      ]) {
        const { id } = await client.enqueue("idle", payload);
        assert.deepEqual((await client.job(id, { payload: true })).payload, Buffer.from(expected));
      }
      const { id } = await client.enqueue("echo", { a: 1 }, { awaited: true });
      assert.deepEqual((await client.wait(id)).json(), { a: 1 });
    });

    test("a failure, a timeout and a cancel", async () => {
      const refused = client.wait((await client.enqueue("refuse", "abandon never")).id);
      await assert.rejects(refused, { name: "JobFailed", message: /is abandoned .*: never/ });
      const { id } = await client.enqueue("idle");
      await assert.rejects(client.wait(id, { timeoutMs: 50 }), { name: "WaitTimeout", message: /ready\n- .*`idle`/ });
      assert.deepEqual([await client.cancel(id), await client.cancel(id)], [true, false]);
      await assert.rejects(client.wait(id), (error) => error.job.state === "cancelled");
      await assert.rejects(client.signal(id, "go"), jc.Conflict);
      await assert.rejects(client.job("idle.none"), jc.NotFound);
    });

    test("keys drop repeats", async () => {
      for (const options of [{ idempotencyKey: randomUUID() }, { dedup: randomUUID() }]) {
        const [first, second] = [await client.enqueue("idle", 1, options), await client.enqueue("idle", 1, options)];
        assert.deepEqual([second.id, first.duplicate, second.duplicate], [first.id, false, true]);
      }
    });

    test("files", async () => {
      writeFileSync("a.bin", BINARY);
      for (const a of ["a.bin", BINARY, new Blob([BINARY])]) {
        const { id } = await client.enqueue("copy", "folder /out/b; copy /in/a /out/b/é", { files: { a } });
        await client.wait(id);
        const folder = randomUUID();
        assert.deepEqual(await client.download(id, folder), [`${folder}/b/é`]);
        assert.deepEqual(readFileSync(`${folder}/b/é`), BINARY);
      }
      await assert.rejects(client.enqueue("copy", "", { files: { a: "missing" } }), { code: "ENOENT" });
    });

    test("a batch", { timeout: 60_000 }, async () => {
      const { id: batch } = await client.createBatch({ followUp: "idle", followUpData: { n: 1 } });
      const added = await client.enqueueMany("echo", jobs(600, { a: 1 }), { batch });
      const { id } = await client.enqueue("refuse", "abandon never", { batch });
      assert.ok((await client.sealBatch(batch)).sealed);
      await assert.rejects(client.enqueue("echo", "", { batch }), jc.Conflict);
      while (!(await client.batch(batch)).finishedAt);
      const results = (await client.batchResults(batch)).map((it) => [it.id, it.json()]);
      assert.deepEqual(new Map(results), new Map(added.map((it) => [it.id, { a: 1 }])));
      const [failure] = await client.batchFailures(batch);
      assert.deepEqual([failure.id, failure.message], [id, "never"]);
    });

    test("a schedule", async () => {
      const options = { type: "echo", cron: "@yearly", payload: { a: 1 }, timeZone: "Europe/Berlin" };
      assert.deepEqual([await client.setSchedule("nightly", options)], await client.schedules());
      assert.equal((await client.pauseSchedule("nightly")).paused, true);
      assert.equal((await client.resumeSchedule("nightly")).paused, false);
      assert.deepEqual((await client.wait((await client.runSchedule("nightly", LATER)).id)).json(), { a: 1 });
      await client.removeSchedule("nightly");
      await client.removeSchedule("nightly");
      assert.deepEqual(await client.schedules(), []);
    });
  });
}

test("the fake keeps what was sent, and never hangs", async () => {
  const fake = new FakeDaemon();
  const { id } = await fake.client().enqueue("mail", { to: 7 }, { delayMs: 5000, files: { a: BINARY } });
  await fake.client().signal(id, "go", BINARY);
  await fake.client().deploy("mail", "mail.js", "code");
  const [job] = fake.jobs;
  assert.deepEqual([job.json(), job.options, job.files], [{ to: 7 }, { delay: "5000ms" }, { a: BINARY }]);
  assert.deepEqual([job.signals, [...fake.deploys]], [[{ name: "go", payload: BINARY }], [["mail", "code"]]]);
  await assert.rejects(fake.client().wait(id), /would never end/);
});

describe("with a daemon alone", () => {
  const client = new jc.Client();

  test("every option arrives", async () => {
    const options = { priority: "low", orderKey: "a/b é", deadline: LATER, root: "r", dedup: randomUUID() };
    const more = { at: new Date(LATER - 1000), rootTime: LATER, leaf: true, followUp: "idle", followUpData: "text" };
    const { id, noHandler } = await client.enqueue("idle/é", "", { ...options, ...more });
    const job = { ...(await client.job(id)) };
    assert.deepEqual([job, noHandler], [{ ...job, ...options, type: "idle/é", dueAt: more.at }, true]);
    const timed = await client.enqueue("idle", "", { delayMs: 6e4, debounce: "d", maxWaitMs: 7e4, expiresInMs: 8e4 });
    const { enqueuedAt, dueAt, deadline } = await client.job(timed.id);
    assert.deepEqual([dueAt - enqueuedAt, deadline - enqueuedAt], [6e4, 8e4]);
  });

  test("errors have types, and say how to fix them", async () => {
    await assert.rejects(client.enqueue("idle", "", { delayMs: 1, at: LATER }), { status: 400, message: /not both/ });
    await assert.rejects(client.enqueue("idle", "x".repeat(100 << 20)), jc.TooLarge);
    await assert.rejects(new jc.Client({ token: "wrong" }).enqueue("idle"), jc.AuthError);
    await assert.rejects(client.enqueue("idle", "", { delayMs: -1 }), RangeError);
    await assert.rejects(client.enqueue("idle", "", { delay: 5000 }), jc.InvalidRequest);
    await assert.rejects(client.enqueue("idle", { user: Promise.resolve() }), /would lose "user"/);
    await assert.rejects(client.enqueueMany("idle", [{ user: 7 }]), /as { payload/);
    await assert.rejects(client.enqueue(".."), TypeError);
    await assert.rejects(through("503", { retryForMs: 0 }).enqueue("idle"), jc.Unavailable);
    await assert.rejects(through("lose", { retryForMs: 0 }).enqueue("idle"), jc.ConnectionFailed);
    const { id } = await client.enqueue("idle");
    await assert.rejects(client.wait(id, { signal: AbortSignal.timeout(50) }), { name: "TimeoutError" });
  });

  test("a retry makes no second job", async () => {
    const [{ id: batch }, began] = [await client.createBatch(), Date.now()];
    const one = await through("lose.503.cut.429").enqueue("idle", "", { batch });
    assert.ok(Date.now() - began > 1000, "Retry-After");
    const many = await through("lose.pass.lose").enqueueMany("idle", jobs(700, 1), { batch });
    assert.deepEqual([(await client.batch(batch)).total, [one, ...many].some((it) => it.duplicate)], [701, false]);
  });

  test("a full quota refuses new jobs, and not the retry that has filled it", async () => {
    const adding = through("pass.lose", { tenant: "small", retryForMs: 5000 }).enqueueMany("idle", jobs(1001, 1));
    await assert.rejects(adding, (error) => error instanceof jc.QuotaExceeded && error.enqueued.length === 1000);
  });

  test("a run gets one signal, and a cut download is whole", async () => {
    const { id: run } = await client.enqueue("flow", "wait go; wait go 300");
    await through("lose").signal(run, "go", "once");
    const job = await client.wait(run);
    assert.deepEqual([job.text(), job.steps[0].text()], ["once timeout", "once"]);
    writeFileSync("large", randomBytes(3 << 20));
    const { id } = await through("lose.pass.lose").enqueue("copy", "copy /in/a /out/a", { files: { a: "large" } });
    await client.wait(id);
    const [saved] = await through("pass.cut").download(id, randomUUID());
    assert.ok(readFileSync(saved).equals(readFileSync("large")));
  });

  test("many jobs share their options and files, and a bad one stores none", async () => {
    const shared = { idempotencyKey: randomUUID(), files: { a: BINARY } };
    const add = async () =>
      (await client.enqueueMany("idle", [{ payload: 1 }, { payload: 2, idempotencyKey: undefined }], shared)).map(
        (it) => it.id,
      );
    const ids = await add();
    assert.deepEqual(await add(), ids);
    assert.deepEqual((await client.job(ids[0])).files, (await client.job(ids[1])).files);
    const { id: batch } = await client.createBatch();
    await assert.rejects(
      client.enqueueMany("idle", [...jobs(500, 1), { payload: 1, files: { a: "." } }], { batch }),
      /not a file/,
    );
    assert.equal((await client.batch(batch)).total, 0);
  });

  test("neither a wait nor an upload outlasts its timeout", async (t) => {
    await assert.rejects(through("503").wait("echo.none", { timeoutMs: 0 }), jc.Unavailable);
    await assert.rejects(client.wait("echo.none", 500), /{ timeoutMs }/);
    const silent = createServer(() => {}).listen(0, "127.0.0.1");
    await once(silent, "listening");
    t.after(() => silent.close().closeAllConnections());
    const impatient = new jc.Client({ url: `http://127.0.0.1:${silent.address().port}`, timeoutMs: 50, retryForMs: 0 });
    await assert.rejects(impatient.enqueue("idle", "", { files: { a: BINARY } }), jc.ConnectionFailed);
  });

  test("it passes on the trace", async () => {
    const provider = new NodeTracerProvider();
    provider.register();
    const traceOfNewJob = async () => (await client.job((await client.enqueue("idle")).id)).traceparent;
    await provider.getTracer("shop").startActiveSpan("checkout", async (span) => {
      assert.equal(await traceOfNewJob(), `00-${span.spanContext().traceId}-${span.spanContext().spanId}-01`);
    });
    assert.equal(await traceOfNewJob(), undefined);
  });

  test("it deploys a tenant's source", async () => {
    const acme = new jc.Client({ tenant: "acme" });
    const code = 'import { handler } from "jobcell"; export default handler(() => 7);';
    await acme.deploy("quote", "quote.js", code);
    const { changes } = await acme.deploy("quote", "quote.js", code, {
      timeoutMs: 5000,
      env: ["A=1"],
      memory: 1 << 26,
    });
    assert.deepEqual(changes[0], { setting: "timeout", from: "30s", to: "5s" });
    await assert.rejects(acme.deploy("quote", "quote.js", "let = ;"), {
      name: "InvalidRequest",
      message: /quote.js:1/,
    });
    assert.equal((await acme.wait((await acme.enqueue("quote", {})).id)).json(), 7);
  });
});

test("CommonJS can require it", () => assert.equal(createRequire(import.meta.url)("jobcell-client").Client, jc.Client));
