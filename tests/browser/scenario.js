// What the dashboard's tests are written with. Each file has a daemon and a browser of its own.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { test } from "node:test";

import { required, startBrowser, startDaemon, watchedPage } from "./harness.js";

export let daemon, browser, operator;

export async function start(redis) {
  browser = await startBrowser();
  daemon = await startDaemon(redis);
  operator = await daemon.run("token", "create", "--scope", "admin");
}

export const stop = () => Promise.all([browser?.close(), daemon?.stop()]);

export async function tenantWith(tenant, type) {
  await daemon.run("tenant", "create", tenant);
  await deploy(tenant, type);
}

export const run = (tenant, ...args) => daemon.run("--tenant", tenant, ...args);
export const deploy = (tenant, type, attempts = 1, ...flags) =>
  run(tenant, "deploy", required("PUPPET"), "--type", type, "--max-attempts", String(attempts), ...flags);
export const address = (page = "", query = {}) => `${daemon.url}/dashboard/#/${page}?${new URLSearchParams(query)}`;

export async function api(tenant, path, options) {
  const headers = { authorization: `Bearer ${operator}`, "jobcell-tenant": tenant };
  const response = await fetch(`${daemon.url}/v1/${path}`, { headers, ...options });
  assert.ok(response.ok, await response.clone().text());
  return response.json();
}

/** Runs a job to its end, and gives its id. */
export async function finish(tenant, type, body) {
  const { id } = await api(tenant, `queues/${encodeURIComponent(type)}/jobs`, { method: "POST", body });
  assert.match((await api(tenant, `jobs/${encodeURIComponent(id)}?wait=30s`)).state, /^(done|abandoned)$/);
  return id;
}

/** A test of a page, which fails on any trouble that `expected` does not match, and on any cookie. */
export function scenario(name, { expected, ...options }, body) {
  test(name, async (t) => {
    const { page, trouble } = await watchedPage(browser, daemon.url, options);
    t.after(() => page.context().close());
    await page.goto(daemon.url);
    await body(page, { t, trouble });
    assert.deepEqual(
      trouble.filter((it) => !expected?.test(it)),
      [],
    );
    assert.deepEqual(await page.context().cookies(), []);
  });
}

export async function signIn(page, token = operator) {
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await page.getByRole("figure").first().waitFor();
}

/** Only the hash changes, so `goto` returns while the earlier page, with its links and buttons, is still shown. */
export async function visit(page, name, query) {
  const earlier = await page.locator("main > *").first().elementHandle();
  await page.goto(address(name, query));
  await earlier.waitForElementState("hidden");
}

/** Serves `html` from another origin, and notes the paths that are asked for. */
export async function otherSite(t, html) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    response.writeHead(200, { "content-type": "text/html", "access-control-allow-origin": "*" }).end(html);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, paths };
}

export const heading = (page, name) => page.getByRole("heading", { level: 1, name, exact: true }).waitFor();
export const button = (within, name) => within.getByRole("button", { name, exact: true });
export const card = (page, name) => page.locator("section", { has: page.getByRole("heading", { level: 2, name }) });
export const blocks = (page, name) => card(page, name).locator("pre").allTextContents();
export const isFocused = (locator) => locator.evaluate((element) => element === document.activeElement);
export const acceptQuestion = (page) => page.once("dialog", (dialog) => dialog.accept());

/** The first `columns` cells of each row. */
export const rows = (within, columns) =>
  within
    .locator("tbody tr")
    .evaluateAll(
      (all, end) => all.map((row) => [...row.cells].slice(0, end).map((cell) => cell.textContent.trim())),
      columns,
    );

export async function download(page, name) {
  const [saved] = await Promise.all([page.waitForEvent("download"), page.getByLabel(`Download ${name}`).click()]);
  return { name: saved.suggestedFilename(), bytes: readFileSync(await saved.path()) };
}

export async function tabTo(page, target) {
  await target.waitFor();
  for (let presses = 0; !(await isFocused(target)); presses++) {
    assert.ok(presses < 50, "Tab does not reach it");
    await page.keyboard.press("Tab");
  }
  assert.equal(await target.evaluate((element) => getComputedStyle(element).outlineStyle), "solid");
}
