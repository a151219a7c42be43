// What an operator relies on when something is wrong. Beside what dashboard.test.js needs, it needs JS_RUNTIME.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, before, describe } from "node:test";

import { eventually, required, startDaemon } from "./harness.js";
import {
  acceptQuestion,
  api,
  blocks,
  button,
  card,
  daemon,
  deploy,
  finish,
  heading,
  rows,
  run,
  scenario,
  signIn,
  start,
  stop,
  tenantWith,
  visit,
} from "./scenario.js";

const status = (page) => page.getByRole("status").textContent();

/** Enqueues many at once. */
const flood = (tenant, type, count, job = {}) =>
  api(tenant, `queues/${type}/jobs/bulk`, { method: "POST", body: JSON.stringify(Array(count).fill(job)) });

describe("an operator at the dashboard", () => {
  before(() => start());
  after(stop);

  scenario("acts on no other version than the one on the page", { expected: /status of 409/ }, async (page) => {
    await tenantWith("racing", "app");
    const roles = async () => (await api("racing", "handlers/app/versions")).items.map((it) => it.role).join();
    await signIn(page);
    for (const [label, flags, expected] of [
      ["Promote", ["--canary", "10%"], "canary,earlier,current"],
      ["End canary", [], "current,earlier,earlier,earlier,earlier"],
    ]) {
      await deploy("racing", "app", expected.length, "--canary", "10%");
      await visit(page, "queue", { tenant: "racing", type: "app", state: "ready", label });
      await eventually(async () => (await rows(card(page, "Versions"), 2))[0], [flags.length ? "2" : "4", "canary"]);
      page.once("dialog", (dialog) =>
        deploy("racing", "app", expected.length + 1, ...flags).then(() => dialog.accept()),
      );
      await button(page, label).click();
      assert.match(await page.getByRole("alert").textContent(), /nothing was done, because the versions have changed/);
      assert.equal(await roles(), expected);
      // It outlasts a refresh and another page.
      await page.getByRole("link", { name: "Overview" }).click();
      await heading(page, "All tenants");
      await button(page, "Dismiss").click();
    }
  });

  scenario("pauses and retries once for a double click, and is told what has happened", {}, async (page) => {
    await tenantWith("clicking", "work");
    const id = await finish("clicking", "work", "abandon no use");
    const queue = async () => (await api("clicking", "queues")).items[0];
    await signIn(page);
    await visit(page, "job", { tenant: "clicking", id });
    const held = resolvers();
    await page.route("**/retry", (route) => held.promise.then(() => route.continue()));
    await button(page, "Retry").dblclick();
    await button(page, "Retry").click();
    assert.equal(await button(page, "Retry").getAttribute("aria-busy"), "true");
    held.resolve();
    await eventually(() => status(page), "1 job retried");
    await eventually(() => button(page, "Retry").getAttribute("aria-busy"), null);
    assert.equal((await api("clicking", `jobs/${id}`)).failures.length, 2);

    await visit(page, "queue", { tenant: "clicking", type: "work" });
    await button(page, "Pause").dblclick({ delay: 150 });
    await eventually(() => status(page), "work is paused");
    await run("clicking", "pause", "--all");
    await button(page, "Resume all of clicking").waitFor();
    assert.equal((await queue()).type_paused, true);
    await button(page, "Resume").click();
    await eventually(() => status(page), /still wait, because all of clicking is paused/);
    // The refresh that follows the notice replaces the next button.
    await button(page, "Resume").waitFor({ state: "detached" });
    acceptQuestion(page);
    await button(page, "Resume all of clicking").click();
    await eventually(async () => (await queue()).paused, false);
  });

  scenario("keeps the scope that was chosen, and shows it", {}, async (page) => {
    await tenantWith("scoped", "work");
    const id = await finish("scoped", "work", "fine");
    const abandonedHeading = async (expected) => {
      await page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name: "Abandoned" }).click();
      await heading(page, `Abandoned jobs of ${expected}`);
    };
    await signIn(page);
    await visit(page, "job", { tenant: "scoped", id });
    await heading(page, id);
    await abandonedHeading("all tenants");
    await page.getByRole("link", { name: "Tenants" }).click();
    await heading(page, "Tenants");
    await page.getByLabel("Part of a name").fill("COPE");
    await eventually(() => rows(page, 1), [["scoped"]]);
    await page.getByRole("link", { name: "scoped" }).click();
    await heading(page, "scoped");
    await abandonedHeading("scoped");
    await page.getByRole("link", { name: "Show all" }).click();
    await heading(page, "Abandoned jobs of all tenants");
  });

  scenario("sees a failing queue, a suspended tenant, a failing schedule and a killed daemon", {}, async (page) => {
    await daemon.run("tenant", "create", "ailing");
    await deploy("ailing", "flaky", 9, "--backoff", "1h");
    await deploy("ailing", "doomed");
    await flood("ailing", "flaky", 3, { payload: "retry later" });
    await run(
      "ailing",
      "schedule",
      "set",
      "tick",
      "--type",
      "doomed",
      "--cron",
      "* * * * * *",
      "--payload",
      "abandon no",
    );
    await signIn(page);
    await visit(page, "", { tenant: "ailing" });
    await eventually(() => rows(card(page, "Queues"), 1), [["doomed failing"], ["flaky failing"]]);
    await daemon.run("tenant", "suspend", "ailing");
    await eventually(async () => (await rows(card(page, "Queues"), 1))[1], ["flaky suspended failing"]);

    await visit(page, "job", { tenant: "ailing", id: (await api("ailing", "queues/flaky/jobs")).items[0].id });
    acceptQuestion(page);
    await button(page, "End the suspension").click();
    await eventually(() => status(page), "ailing is active");
    await button(page, "Run now").click();
    await eventually(() => status(page), "1 job promoted");
    await page.getByRole("link", { name: "Schedules" }).click();
    await eventually(async () => (await rows(page, 6)).join(), /tick.*,abandoned doomed\./);
    await run("ailing", "schedule", "remove", "tick");

    const socket = join(daemon.env.JOBCELL_DATA, "redis", "socket");
    const other = await startDaemon(`redis+unix://${socket}`);
    await eventually(async () => (await api("default", "daemons")).items.length, 2);
    process.kill(other.pid, "SIGKILL");
    await page.getByRole("link", { name: "Overview" }).click();
    await page.getByRole("link", { name: "Daemons in trouble: 1 of 2" }).click();
    await eventually(async () => (await rows(page, 9))[1]?.[8], /stopped reporting/);
  });

  scenario("finds any of many queues, the fullest first, and comes back to the same place", {}, async (page) => {
    await daemon.run("tenant", "create", "many");
    const long = `z${"-long".repeat(25)}`;
    for (let number = 0; number < 150; number++) await flood("many", `type-${number}`, 1);
    await flood("many", long, 2000, { delay: "1h" });
    await signIn(page);
    await visit(page, "", { tenant: "many" });
    await heading(page, "many");
    const queues = card(page, "Queues");
    assert.equal((await rows(queues, 1)).length, 100);
    assert.ok(await queues.locator(".scroll").evaluate((it) => it.scrollWidth <= it.clientWidth), "a figure is hidden");

    await page.getByRole("link", { name: long }).scrollIntoViewIfNeeded();
    const scroll = await page.evaluate(() => scrollY);
    await page.getByRole("link", { name: long }).click();
    await heading(page, `many / ${long}`);
    await page.goBack();
    await eventually(() => page.evaluate(() => scrollY), scroll);
    assert.ok(scroll > 1000);

    await page.getByRole("link", { name: "Next" }).click();
    await eventually(async () => (await rows(queues, 1)).length, 51);
    await page.getByLabel("Part of a name").pressSequentially("pe-149", { delay: 100 });
    await eventually(() => rows(queues, 1), [["type-149 no handler"]]);
  });

  scenario("pages through jobs, and searches them until told to stop", {}, async (page) => {
    await daemon.run("tenant", "create", "looking");
    const { items } = await flood("looking", "work", 30, { payload: "common" });
    await flood("looking", "work", 5000);
    const id = await run("looking", "enqueue", "work", '{"order": "A-48151623"}');
    const ids = async () => (await rows(card(page, "Jobs"), 1)).flat();
    await signIn(page);
    await visit(page, "queue", { tenant: "looking", type: "work" });
    await page.getByRole("link", { name: "Next" }).click();
    await eventually(async () => (await ids())[0], items[25].id);

    await page.getByLabel("Text in the payload or error").fill("a-48151623");
    await page.keyboard.press("Enter");
    await page.getByText("Found 1 job.").waitFor();
    assert.deepEqual(await ids(), [id]);

    const held = resolvers();
    await page.route(/jobs\?.*cursor=/, (route) => held.promise.then(() => route.continue()));
    await page.getByLabel("Text in the payload or error").fill("o");
    await page.keyboard.press("Enter");
    await page.getByText("Searching; so far 30 jobs.").waitFor();
    await button(page, "Stop").click();
    held.resolve();
    await button(page, "Go on").click();
    await page.getByText("Found 31 jobs.").waitFor();
  });

  scenario("purges one group of abandoned jobs, and retries a selection", {}, async (page) => {
    await tenantWith("mending", "work");
    const ids = [];
    for (const message of ["order 1 is gone", "order 2 is gone", "no use", "no use", "no use"]) {
      ids.push(await finish("mending", "work", `abandon ${message}`));
    }
    await run("mending", "pause", "work");
    await signIn(page);
    await visit(page, "queue", { tenant: "mending", type: "work", state: "abandoned" });
    acceptQuestion(page);
    await button(card(page, "Abandoned, by cause").getByRole("row", { name: "is gone" }), "Purge").click();
    await eventually(() => status(page), "2 jobs purged");
    await eventually(async () => (await rows(card(page, "Jobs"), 1)).flat(), ids.slice(2));
    for (const id of ids.slice(3)) await page.getByLabel(`Select ${id}`).check();
    await button(page, "Retry 2 selected jobs").click();
    await eventually(async () => (await rows(card(page, "Jobs"), 1)).flat(), [ids[2]]);
    await page.getByRole("link", { name: "Last day" }).click();
    await page.getByRole("img", { name: /Failed attempts.*a day/ }).waitFor();
  });

  scenario("reaches every job among many messages, and a search forgets those that are purged", {}, async (page) => {
    await tenantWith("various", "work");
    for (const letter of "abcdefghijkl") await finish("various", "work", `abandon lost ${letter}`);
    await signIn(page);
    await visit(page, "queue", { tenant: "various", type: "work", text: "lost" });
    await page.getByText("Found 12 jobs.").waitFor();
    const groups = card(page, "Abandoned, by cause");
    const counts = async () => (await rows(groups, 2)).map((row) => Number(row[1]));
    assert.deepEqual(await counts(), [...Array(10).fill(1), 12]);
    await button(groups, "More messages").click();
    await eventually(counts, Array(12).fill(1));
    await page.reload();
    await page.getByText("Found 12 jobs.").waitFor();
    acceptQuestion(page);
    await button(groups.getByRole("row", { name: "Any message" }), "Purge").click();
    await page.getByText("Found 0 jobs.").waitFor();
  });

  scenario("reads a payload that is not UTF-8, and fetches a large one only once", {}, async (page) => {
    const body = Buffer.concat([Buffer.from('{"name": "Zo\xeb", "more": "', "latin1"), Buffer.alloc(4 << 20, "x")]);
    const { id } = await api("default", "queues/idle/jobs", { method: "POST", body });
    const asked = [];
    page.on("request", (request) => request.url().includes(`${id}?`) && asked.push(request.url()));
    await signIn(page);
    await visit(page, "job", { id });
    assert.match(
      await card(page, "Payload").textContent(),
      /4 MiB.*not UTF-8.*"name": "Zo\ufffd".*first 100,000 characters/,
    );
    const [saved] = await Promise.all([page.waitForEvent("download"), button(page, "Save the payload").click()]);
    assert.ok(readFileSync(await saved.path()).equals(body));
    await eventually(() => asked.length >= 3, true);
    assert.equal(asked.filter((url) => url.includes("payload=true")).length, 1);
  });

  scenario("sees the versions of a handler for all tenants", {}, async (page) => {
    await deploy("default", "shared", 1, "--all-tenants");
    await deploy("default", "shared", 2, "--all-tenants");
    await finish("default", "shared", "fine");
    await signIn(page);
    await visit(page, "queue", { type: "shared" });
    acceptQuestion(page);
    await button(card(page, "Versions for all tenants"), "Switch to it").click();
    await eventually(() => status(page), "Version 1 gets all the jobs");
  });

  scenario("works behind a proxy with a path prefix", { expected: /^request: / }, async (page, { t }) => {
    const proxy = createServer((incoming, outgoing) => {
      const [, path] = /^\/ops\/jobs(\/.*)/.exec(incoming.url) ?? assert.fail(`${incoming.url} lacks the prefix`);
      const { method, headers } = incoming;
      incoming.pipe(
        request(daemon.url + path, { method, headers }, (it) => it.pipe(outgoing.writeHead(it.statusCode, it.headers))),
      );
    });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    t.after(() => proxy.close().closeAllConnections());
    await deploy("default", "proxied");
    await page.goto(`http://127.0.0.1:${proxy.address().port}/ops/jobs/`);
    await signIn(page);
    await page.getByLabel("Part of a name").fill("proxied");
    await page.getByRole("link", { name: "proxied" }).click();
    await button(page, "Pause").click();
    await eventually(() => status(page), "proxied is paused");
  });

  scenario("mends a script in the editor, and runs it", { expected: /status of 4(04|22)/ }, async (page) => {
    await daemon.run("runtime", "install", "js", "--from", required("JS_RUNTIME"));
    await daemon.run("tenant", "create", "writing");
    await signIn(page, await run("writing", "token", "create", "--scope", "deploy,enqueue,read"));
    await page.getByRole("link", { name: "Editor" }).click();
    await page.getByLabel("Job type").fill("hello");
    const example = await page.getByLabel("Code").inputValue();
    await page.getByLabel("Code").fill(`${example}let = ;`);
    await button(page, "Deploy and run").click();
    assert.match(await page.getByRole("alert").textContent(), /handler\.js:4/);
    await button(page, "Dismiss").click();
    await eventually(() => button(page, "Deploy and run").getAttribute("aria-busy"), null);

    await page.getByLabel("Code").fill(example.replace("=> ", "=> console.log('called') ?? "));
    await page.waitForResponse(/me$/);
    await button(page, "Deploy and run").click();
    await eventually(
      async () => [await blocks(page, "Result"), await blocks(page, "Output")],
      [["Hello, Ada!"], ["called\n"]],
    );

    await eventually(() => button(page, "Deploy and run").getAttribute("aria-busy"), null);
    await button(page, "Deploy and run").click();
    await eventually(() => button(page, "Deploy and run").getAttribute("aria-busy"), null);
    assert.equal(await status(page), "hello is deployed");
    await deploy("writing", "hello", 1);
    page.once("dialog", (dialog) => dialog.dismiss());
    await button(page, "Deploy and run").click();
    await eventually(() => status(page), "Nothing was deployed");

    await page.getByRole("link", { name: "Overview" }).click();
    await heading(page, "writing");
    await page.goBack();
    assert.match(await page.getByLabel("Code").inputValue(), /console\.log\('called'\)/);
  });
});

function resolvers() {
  const held = {};
  held.promise = new Promise((resolve) => (held.resolve = resolve));
  return held;
}
