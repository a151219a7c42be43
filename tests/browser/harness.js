// A daemon of the test's own, and a browser that notes all that a page should not do.

import assert from "node:assert/strict";
import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";

import { chromium } from "playwright-core";

const DEADLINE_MS = 30_000;
const POLL_MS = 50;

export const required = (name) => process.env[name] || assert.fail(`${name} is not set`);

/** Waits until `read` gives a value that equals `expected`, or matches it if that is a pattern. */
export async function eventually(read, expected) {
  const deadline = Date.now() + DEADLINE_MS;
  for (;;) {
    const value = await read();
    try {
      return expected instanceof RegExp ? assert.match(value, expected) : assert.deepEqual(value, expected);
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await pause(POLL_MS);
  }
}

/** Without a URL, it has a private Redis. */
export async function startDaemon(redis) {
  const binary = required("JOBCELL_BINARY");
  const home = mkdtempSync(join(tmpdir(), "jobcell-browser-"));
  // Nothing is inherited that could name another Redis or a config file.
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    JOBCELL_DATA: join(home, "data"),
    JOBCELL_SECRET_KEY: "0".repeat(64),
    ...(redis && { JOBCELL_REDIS: redis }),
  };
  const flags = ["--listen", "127.0.0.1:0", "--log-format", "json"];
  const child = spawn(binary, ["serve", ...flags], { env, stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(child, "exit").finally(() => rmSync(home, { recursive: true, force: true }));
  const stop = () => {
    child.kill("SIGTERM");
    return ended;
  };
  const log = [];
  const listening = new Promise((resolve, reject) => {
    const fail = (why) => reject(new Error(`the daemon ${why}\n${log.join("\n")}`));
    createInterface(child.stderr).on("line", (line) => {
      log.push(line);
      if (line.includes('"message":"listening"')) resolve(JSON.parse(line).url);
    });
    child.on("close", () => fail("has ended"));
    setTimeout(fail, DEADLINE_MS, "does not listen").unref();
  });
  const url = await listening.catch((error) => stop().then(() => Promise.reject(error)));
  const run = async (...args) => (await promisify(execFile)(binary, args, { env, timeout: 120_000 })).stdout.trim();
  const setConnection = (input, ...args) => execFileSync(binary, ["connection", "set", ...args], { env, input });
  return { url, pid: child.pid, env, run, setConnection, stop };
}

export function startBrowser() {
  const candidates = required("PATH")
    .split(delimiter)
    .map((directory) => join(directory, "chromium"));
  const executablePath = candidates.find((path) => existsSync(path)) ?? assert.fail("chromium is not on PATH");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/** A page in a new profile. `trouble` gathers its errors, policy violations and requests to other origins. */
export async function watchedPage(browser, origin, options) {
  const context = await browser.newContext(options);
  context.setDefaultTimeout(DEADLINE_MS);
  const [page, trouble] = [await context.newPage(), []];
  await page.exposeFunction("noteViolation", (directive) => trouble.push(`violation: ${directive}`));
  await page.addInitScript(() => {
    addEventListener("securitypolicyviolation", (event) => window.noteViolation(event.effectiveDirective));
  });
  page.on("pageerror", (error) => trouble.push(`exception: ${error.message}`));
  page.on("console", (it) => ["error", "warning"].includes(it.type()) && trouble.push(`console: ${it.text()}`));
  page.on("request", (it) => new URL(it.url()).origin !== origin && trouble.push(`request: ${it.url()}`));
  return { page, trouble };
}
