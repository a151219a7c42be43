// An Express route behind the webhook handler.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";

import express from "express";
import { Client, InvalidSignature, verifyWebhook } from "jobcell-client";
import { webhookRequest } from "jobcell-client/testing";
import { Webhook } from "standardwebhooks";

const SECRET = `whsec_${"c2VjcmV0".repeat(4)}`;

test("a job waits out the application's outage, and gets its reply", async (t) => {
  const app = express().post("/jobs", express.raw({ type: "*/*" }), (request, response) => {
    new Webhook(SECRET).verify(request.body, request.headers);
    const { data, attempt } = verifyWebhook(SECRET, request.headers, request.body);
    if (attempt === 1) request.socket.destroy();
    else response.send(data);
  });
  const server = app.listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const jobcell = (line, input) => execFileSync(process.env.JOBCELL_BINARY, line.split(" "), { input }).toString();
  jobcell("secret set jobcell/webhook-secret", SECRET);
  const url = `http://127.0.0.1:${server.address().port}/jobs`;
  assert.match(jobcell(`deploy --webhook ${url} --type invoice --backoff 1ms`), /^deployed invoice/);

  const client = new Client();
  for (const payload of ['{"name":"Zoë"}', Buffer.from([0xff, 0])]) {
    const job = await client.wait((await client.enqueue("invoice", payload)).id, { timeoutMs: 60_000 });
    assert.deepEqual([job.result, job.attempts], [Buffer.from(payload), 2]);
    assert.match(job.failures[0].message, /did not answer/);
  }
});

test("only a fresh request with the right signature passes", () => {
  const { headers, body } = webhookRequest(SECRET, "invoice", { n: 1 });
  assert.deepEqual(verifyWebhook(SECRET, new Headers(headers), body).data, { n: 1 });
  const old = new Date(Date.now() - 360_000);
  const signature = new Webhook(SECRET).sign(headers["webhook-id"], old, body);
  const stale = { "webhook-timestamp": String(Math.floor(old / 1000)), "webhook-signature": signature };
  for (const wrong of [stale, { "webhook-id": "other" }, { "webhook-signature": undefined }]) {
    assert.throws(() => verifyWebhook(SECRET, { ...headers, ...wrong }, body), InvalidSignature);
  }
  assert.throws(() => verifyWebhook(SECRET, headers, `${body} `), InvalidSignature);
  assert.throws(() => verifyWebhook(SECRET, headers, JSON.parse(body)), /express\.raw/);
  assert.throws(() => verifyWebhook(undefined, headers, body), /empty/);
});
