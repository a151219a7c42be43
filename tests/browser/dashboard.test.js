// The dashboard in Chromium, as the daemon serves it.
// Needs JOBCELL_BINARY, and PUPPET, FILES_GUEST and STEPS_GUEST for the paths of those guests.

import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, describe } from "node:test";

import { eventually, required } from "./harness.js";
import {
  acceptQuestion,
  address,
  api,
  blocks,
  button,
  card,
  daemon,
  deploy,
  download,
  finish,
  heading,
  isFocused,
  operator,
  otherSite,
  rows,
  run,
  scenario,
  signIn,
  start,
  stop,
  tabTo,
  tenantWith,
  visit,
} from "./scenario.js";

const MARKUP = `<img src=x onerror="alert(1)"><b>bold</b>`;
const PHONE = { width: 390, height: 800 };

describe("the dashboard", () => {
  const jobs = {};

  // The tenants `shop` and `wiki` stay as they are made here. A test that changes something makes its own.
  before(async () => {
    await start();
    for (const tenant of ["shop", "wiki"]) await daemon.run("tenant", "create", tenant);
    await deploy("shop", "receipt", 2, "--backoff", "1ms");
    await deploy("wiki", "render");
    jobs.done = await finish("shop", "receipt", "return 5");
    jobs.crashed = await finish("shop", "receipt", "panic out of paper");
    jobs.wiki = await finish("wiki", "render", "compute 300");
    jobs.unhandled = await run("shop", "enqueue", "export", "all orders");
    await run("shop", "schedule", "set", "yearly", "--type", "receipt", "--cron", "0 0 1 1 *");
    await run(
      "wiki",
      "schedule",
      "set",
      "leap",
      "--type",
      "render",
      "--cron",
      "0 0 29 2 *",
      "--time-zone",
      "Asia/Tokyo",
    );
  });

  after(stop);

  scenario(
    "refuses a wrong token, and forgets a right one at signing out",
    { expected: /status of 401/ },
    async (page) => {
      await page.getByLabel("Token").fill("wrong");
      await button(page, "Sign in").click();
      await eventually(() => page.getByRole("alert").textContent(), /token is not valid/);
      assert.equal(await page.getByRole("navigation").count(), 0);

      await page.getByLabel("Stay signed in").check();
      await signIn(page);
      const second = await page.context().newPage();
      await second.goto(daemon.url);
      await heading(second, "All tenants");
      await second.close();

      await button(page, "Sign out").click();
      await page.getByLabel("Token").waitFor();
      assert.equal(await page.evaluate(() => localStorage.length + sessionStorage.length), 0);
    },
  );

  // This comes before the tests that add tenants.
  scenario("counts the queues' jobs, and ranks the tenants by CPU", {}, async (page) => {
    await signIn(page);
    await eventually(
      () => rows(card(page, "Queues"), 7),
      [
        ["shop / export no handler", "1", "0", "0", "0", "0", "0"],
        ["shop / receipt", "0", "0", "0", "0", "1", "1"],
        ["wiki / render", "0", "0", "0", "0", "0", "1"],
      ],
    );
    const ranking = card(page, "Tenants by CPU").getByRole("link");
    await eventually(() => ranking.allTextContents(), ["wiki", "shop"]);
    await ranking.first().click();
    await heading(page, "wiki");
    assert.deepEqual(await rows(card(page, "Queues"), 1), [["render"]]);
  });

  scenario("moves the charts when jobs run, and keeps focus and typed text meanwhile", {}, async (page) => {
    await tenantWith("live", "work");
    await run("live", "pause", "--all");
    await signIn(page);
    await visit(page, "", { tenant: "live" });
    await heading(page, "live");
    const areFlat = () =>
      page.locator("polyline").evaluateAll((lines) => lines.map((line) => line.getBBox().height === 0));
    assert.deepEqual(await areFlat(), [true, true, true]);

    const field = page.getByLabel("Job id");
    await tabTo(page, field);
    await page.keyboard.type("half an i");
    for (const payload of ["fine", "abandon broken"]) await run("live", "enqueue", "work", payload);
    await run("live", "resume", "--all");
    await eventually(areFlat, [false, false, false]);
    await page.keyboard.type("d");
    assert.equal(await field.inputValue(), "half an id");

    const link = page.getByRole("link", { name: "work" });
    await tabTo(page, link);
    await run("live", "enqueue", "above");
    await eventually(() => rows(card(page, "Queues"), 1), [["above no handler"], ["work"]]);
    assert.ok(await isFocused(link));
  });

  scenario("shows a job's payload, result, failed attempts and what it waits for", {}, async (page) => {
    await signIn(page);
    await visit(page, "queue", { tenant: "shop", type: "receipt" });
    await page.getByRole("link", { name: jobs.crashed }).click();
    await heading(page, jobs.crashed);
    assert.deepEqual(await blocks(page, "Payload"), ["panic out of paper"]);
    for (const attempt of ["Attempt 1 trap", "Attempt 2 trap"]) {
      const [message, backtrace, output] = await blocks(page, attempt);
      assert.match(message, /^panicked at .*out of paper/);
      assert.match(backtrace, /puppet::crash/);
      assert.match(output, /^thread .*\nout of paper/);
    }

    await visit(page, "job", { tenant: "shop", id: jobs.done });
    await eventually(() => blocks(page, "Result"), ["xxxxx"]);
    await visit(page, "job", { tenant: "shop", id: jobs.unhandled });
    assert.match(await card(page, "What it waits for").textContent(), /no handler/i);
  });

  scenario("finds another tenant's job by its id, whatever the scope", {}, async (page) => {
    await signIn(page);
    await visit(page, "", { tenant: "shop" });
    await heading(page, "shop");
    await page.getByLabel("Job id").fill(jobs.wiki);
    await page.keyboard.press("Enter");
    await eventually(() => blocks(page, "Result"), ["compute 300"]);
  });

  scenario("groups abandoned jobs by cause, and retries one group by keyboard alone", {}, async (page) => {
    await tenantWith("retrying", "flaky");
    const crashed = [await finish("retrying", "flaky", "panic 1"), await finish("retrying", "flaky", "panic 2")];
    await finish("retrying", "flaky", "abandon no use");
    // Or they would be abandoned again before the page showed them gone.
    await run("retrying", "pause", "--all");

    await tabTo(page, page.getByLabel("Token"));
    await page.keyboard.type(`${operator}\n`);
    await heading(page, "All tenants");
    await tabTo(page, page.getByRole("link", { name: "Abandoned" }));
    await page.keyboard.press("Enter");
    const groups = card(page, "retrying / flaky");
    await eventually(
      () => rows(groups, 2),
      [
        ["trap", "2"],
        ["rejected", "1"],
      ],
    );
    await tabTo(page, button(groups.getByRole("row", { name: "trap" }), "Retry"));
    acceptQuestion(page);
    await page.keyboard.press("Enter");
    await eventually(() => rows(groups, 2), [["rejected", "1"]]);
    for (const id of crashed) assert.equal((await api("retrying", `jobs/${id}`)).state, "ready");
  });

  scenario("lists versions, switches back, and promotes a canary", {}, async (page) => {
    await tenantWith("rolling", "app");
    await deploy("rolling", "app", 2);
    await signIn(page);
    await visit(page, "queue", { tenant: "rolling", type: "app" });
    const roles = async () => (await rows(card(page, "Versions"), 2)).join(" ");
    const attempts = async () => (await api("rolling", "handlers/app")).max_attempts;
    await eventually(roles, "2,current 1,earlier");

    acceptQuestion(page);
    await button(page, "Switch to it").click();
    await eventually(roles, "2,earlier 1,current");
    assert.equal(await attempts(), 1);

    await deploy("rolling", "app", 3, "--canary", "10%");
    await eventually(roles, "3,canary 2,earlier 1,current");
    acceptQuestion(page);
    await button(page, "Promote").click();
    await eventually(roles, "3,current 2,earlier 1,earlier");
    assert.equal(await attempts(), 3);
  });

  scenario("stays on a queue's tab while its counts change", {}, async (page) => {
    await tenantWith("steady", "work");
    await signIn(page);
    await visit(page, "queue", { tenant: "steady", type: "work" });
    await heading(page, "steady / work");
    await finish("steady", "work", "abandon broken");
    await card(page, "Abandoned, by cause").waitFor();
    assert.equal(await card(page, "Jobs").locator("[aria-current]").textContent(), "Ready");
  });

  scenario("lists schedules, connections and daemons", {}, async (page) => {
    await signIn(page);
    await page.getByRole("link", { name: "Schedules" }).click();
    await eventually(
      () => rows(page, 4),
      [
        ["shop / yearly", "receipt", "0 0 1 1 *", "UTC"],
        ["wiki / leap", "render", "0 0 29 2 *", "Asia/Tokyo"],
      ],
    );
    await daemon.setConnection("postgres://<i>:hidden@db.example.com/orders", "orders", "--tenant", "shop");
    await page.getByRole("link", { name: "Connections" }).click();
    await eventually(() => rows(page, 3), [["shop / orders", "postgres://<i>@db.example.com:5432/orders", "None"]]);
    await page.getByRole("link", { name: "Daemons" }).click();
    await eventually(async () => (await rows(page, 3)).map((row) => row.slice(1)), [[String(daemon.pid), "ready"]]);
  });

  scenario(
    "shows a tenant's token that tenant only, whatever the address",
    { expected: /status of 40[34]/ },
    async (page) => {
      await signIn(page, await run("wiki", "token", "create", "--scope", "admin"));
      await heading(page, "wiki");
      assert.deepEqual(await rows(page, 1), [["render"]]);
      assert.doesNotMatch(await page.locator("body").textContent(), /shop|Daemons|Tenants by CPU/);
      await page.getByRole("link", { name: "Schedules" }).click();
      await eventually(() => rows(page, 1), [["wiki / leap"]]);

      const shop = { tenant: "shop", type: "receipt", id: jobs.crashed };
      const refusals = ["", "queue", "job", "abandoned", "schedules", "connections"].map((name) => [
        address(name, shop),
        /wiki only/,
      ]);
      refusals.push([address("daemons"), /wiki only/], [address("job", { id: jobs.crashed }), /there is no job/i]);
      for (const [url, refusal] of refusals) {
        await page.goto(url);
        assert.match(await page.getByRole("alert").textContent(), refusal);
        await page.getByRole("link", { name: "jobcell" }).click();
        await heading(page, "wiki");
      }
    },
  );

  scenario("offers a token that may only read no buttons", {}, async (page) => {
    await signIn(page, await run("shop", "token", "create", "--scope", "read"));
    await page.getByRole("link", { name: "receipt" }).click();
    await card(page, "Abandoned, by cause").waitFor();
    assert.deepEqual(await page.getByRole("button").allTextContents(), ["Sign out", "Search"]);
  });

  scenario("keeps markup in job types, payloads, results, messages and output as text", {}, async (page) => {
    const type = `a${MARKUP}`;
    await tenantWith("markup", type);
    const done = await finish("markup", type, MARKUP);
    const crashed = await finish("markup", type, `panic ${MARKUP}`);
    const hasNoMarkup = async () => assert.equal(await page.locator("main :is(img, b)").count(), 0);

    await signIn(page);
    await hasNoMarkup();
    await page.getByRole("link", { name: type }).click();
    await heading(page, `markup / ${type}`);
    await hasNoMarkup();
    await card(page, "Abandoned, by cause").getByRole("link", { name: MARKUP }).click();
    await heading(page, crashed);
    const [message, , output] = await blocks(page, "Attempt 1");
    for (const text of [...(await blocks(page, "Payload")), message, output]) assert.ok(text.includes(MARKUP), text);
    await hasNoMarkup();
    await visit(page, "job", { tenant: "markup", id: done });
    await eventually(() => blocks(page, "Result"), [MARKUP]);
    await hasNoMarkup();
  });

  async function tenantWithFiles(tenant) {
    await daemon.run("tenant", "create", tenant);
    await run(tenant, "deploy", required("FILES_GUEST"), "--type", "files", "--allow-files");
  }

  scenario("saves a job's files while they are kept, and shows none as a page", {}, async (page, { t }) => {
    const [odd, bytes] = [`a/"it's"<b>ü猫%2F?#.bin`, randomBytes(300 << 10)];
    const html = Buffer.from(`<script>localStorage.rendered = true</script>${MARKUP}`);
    const folder = mkdtempSync(join(tmpdir(), "jobcell-files-"));
    t.after(() => rmSync(folder, { recursive: true }));
    writeFileSync(join(folder, "odd"), bytes);
    writeFileSync(join(folder, "page.html"), html);
    await tenantWithFiles("filing");
    await run("filing", "pause", "--all");
    const orders = `folder /out/a; copy /in/${odd} /out/${odd}; copy /in/page.html /out/page.html`;
    const given = ["--file", `${odd}=${folder}/odd`, "--file", `${folder}/page.html`];
    const id = await run("filing", "enqueue", "files", orders, ...given);
    const digest = (content) => createHash("sha256").update(content).digest("hex").slice(0, 12);
    const listsAndSaves = async (title) => {
      await eventually(
        () => rows(card(page, title), 3),
        [
          [odd, "300 KiB", digest(bytes)],
          ["page.html", `${html.length} B`, digest(html)],
        ],
      );
      assert.ok((await download(page, odd)).bytes.equals(bytes));
      assert.deepEqual(await download(page, "page.html"), { name: "page.html", bytes: html });
    };

    await signIn(page);
    await visit(page, "job", { tenant: "filing", id });
    await listsAndSaves("Input files");
    await run("filing", "resume", "--all");
    await listsAndSaves("Output files");
    assert.match(await card(page, "Input files").textContent(), /page\.html.*no longer kept/);
    assert.equal(await card(page, "Input files").getByRole("button").count(), 0);

    assert.equal(await page.locator("img[onerror], b").count(), 0);
    assert.equal(await page.evaluate(() => localStorage.rendered), undefined);
    assert.deepEqual(
      page
        .context()
        .pages()
        .map((it) => it.url()),
      [address("job", { tenant: "filing", id })],
    );
  });

  scenario(
    "saves an abandoned job's files, and says why a download fails",
    { expected: /status of 410/ },
    async (page) => {
      await tenantWithFiles("failing");
      const id = await run("failing", "enqueue", "files", "fail", "--file", `given=${required("PUPPET")}`);
      await signIn(page);
      await visit(page, "job", { tenant: "failing", id });
      await button(page, "Retry").waitFor();
      assert.ok((await download(page, "given")).bytes.equals(readFileSync(required("PUPPET"))));

      for (const [answer, notice] of [
        [{ body: "other bytes" }, /^given: It is damaged/],
        [{ status: 410, json: { detail: "it is gone" } }, /^given: it is gone$/],
      ]) {
        await page.route("**/files/given", (route) => route.fulfill(answer));
        await button(page, "Download given").click();
        await eventually(() => page.getByRole("alert").textContent(), notice);
        await button(page, "Dismiss").click();
      }
    },
  );

  scenario("lists 1,000 files, and gives a command for a large one", { viewport: PHONE }, async (page) => {
    await tenantWithFiles("bulky");
    const id = await finish("bulky", "files", `many /out 999; fill /out/large ${101 << 10}`);
    await signIn(page);
    await visit(page, "job", { tenant: "bulky", id });
    const files = card(page, "Output files");
    await eventually(() => files.locator("tbody tr").count(), 1000);
    assert.deepEqual(await download(page, "998"), { name: "998", bytes: Buffer.alloc(0) });
    assert.equal(await page.getByLabel("Download large").count(), 0);
    assert.ok((await files.boundingBox()).height < PHONE.height);

    assert.deepEqual(await blocks(page, "Output files"), [`jobcell download --tenant bulky -o files -- '${id}'`]);
  });

  scenario(
    "has a policy that the browser enforces",
    { expected: /^(violation|console|request): / },
    async (page, { t, trouble }) => {
      const other = await otherSite(t, `<iframe src="${address()}"></iframe>`);
      await signIn(page);
      await assert.rejects(
        page.evaluate(() => (document.body.innerHTML = "<b>parsed</b>")),
        /TrustedHTML/,
      );
      await assert.rejects(
        page.evaluate((url) => fetch(url), other.url),
        /Failed to fetch/,
      );
      await page.evaluate((url) => {
        new Image().src = url;
        document.body.setAttribute("style", "display: none");
        import(url).catch(() => {});
      }, other.url);
      const directives = ["connect-src", "img-src", "require-trusted-types-for", "script-src-elem", "style-src-attr"];
      await eventually(() => directives.filter((it) => !trouble.includes(`violation: ${it}`)), []);
      assert.ok(await page.getByRole("main").isVisible());
      assert.deepEqual(other.paths, []);

      await page.goto(other.url);
      await eventually(() => trouble.join("\n"), /frame-ancestors/);
    },
  );

  scenario("lets no other site's form act for someone who is signed in", {}, async (page, { t }) => {
    await deploy("default", "target");
    const isPaused = async () => (await api("default", "queues")).items[0].paused;
    const action = `${daemon.url}/v1/queues/target/pause`;
    const other = await otherSite(t, `<form method="post" action="${action}"><button>Send</button></form>`);
    await page.getByLabel("Stay signed in").check();
    await signIn(page);

    const visitor = await page.context().newPage();
    await visitor.goto(other.url);
    const [response] = await Promise.all([visitor.waitForResponse(action), button(visitor, "Send").click()]);
    assert.equal(response.status(), 401);
    assert.equal(await isPaused(), false);

    // The same request does work from the dashboard.
    await visit(page, "queue", { type: "target" });
    await Promise.all([page.waitForResponse(action), button(page, "Pause").click()]);
    assert.equal(await isPaused(), true);
  });

  scenario("shows a run's steps, and sends it one signal for a double click", {}, async (page) => {
    await daemon.run("tenant", "create", "runs");
    await run("runs", "deploy", required("STEPS_GUEST"), "--type", "flow", "--allow-steps", "--max-attempts", "1");
    const code = `run charge say ${MARKUP}; try run ship fail or say; wait approved; wait never`;
    const id = await run("runs", "enqueue", "flow", code);
    await signIn(page);
    await visit(page, "job", { tenant: "runs", id });
    const steps = async () => (await rows(card(page, "Steps"), 7)).map((row) => [row[0], row[2], row[6]]);
    const earlier = [
      ["charge", "done", JSON.stringify(MARKUP)],
      ["ship", "failed", "error as told"],
    ];
    await eventually(steps, [...earlier, ["approved", "waiting", ""]]);

    await page.getByLabel("Name").fill("approved");
    await page.getByLabel("Payload").fill("Zoë");
    await page.waitForResponse(/why/);
    await button(page, "Send").dblclick();
    await eventually(steps, [...earlier, ["approved", "done", "Zoë"], ["never", "waiting", ""]]);
    assert.deepEqual((await api("runs", `jobs/${encodeURIComponent(id)}`)).signals, []);
    await run("runs", "cancel", id);
    await button(page, "Send").waitFor({ state: "detached" });
  });

  scenario("is dark on light, or light on dark, as the system prefers", {}, async (page) => {
    await signIn(page);
    const shades = async (colorScheme) => {
      await page.emulateMedia({ colorScheme });
      const colors = await card(page, "Queues").evaluate((it) => [
        getComputedStyle(it).color,
        getComputedStyle(it).backgroundColor,
      ]);
      return colors.map((color) => (color.match(/\d+/g).every((channel) => channel < 128) ? "dark" : "light"));
    };
    assert.deepEqual(await shades("light"), ["dark", "light"]);
    assert.deepEqual(await shades("dark"), ["light", "dark"]);
  });

  scenario("fits a phone, with no cell or button out of sight", { viewport: PHONE }, async (page) => {
    await signIn(page);
    for (const [name, title] of [
      ["", "shop"],
      ["queue", "shop / receipt"],
      ["job", jobs.crashed],
      ["daemons", "Daemons"],
    ]) {
      await visit(page, name, { tenant: "shop", type: "receipt", id: jobs.crashed });
      await heading(page, title);
      const edges = await page
        .locator("section, td, button, input")
        .evaluateAll((all) => all.map((it) => it.getBoundingClientRect().right));
      assert.ok(Math.max(...edges) <= PHONE.width, `${title} is ${Math.max(...edges)} pixels wide`);
    }
  });

  scenario(
    "shows no stale figures while the daemon is out of reach",
    { expected: /ERR_INTERNET_DISCONNECTED/ },
    async (page) => {
      await signIn(page);
      await page.context().setOffline(true);
      assert.equal(await page.getByRole("alert").textContent(), "The daemon does not answer.");
      assert.equal(await page.getByRole("figure").count(), 0);
      await page.context().setOffline(false);
      await heading(page, "All tenants");
    },
  );
});
