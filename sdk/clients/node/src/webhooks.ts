// Checks the requests of the webhook handler, as Standard Webhooks says.

import { createHmac, timingSafeEqual } from "node:crypto";

import { InvalidSignature } from "./errors.js";

const TOLERANCE_SECONDS = 300;

export interface WebhookJob<T = unknown> {
  /** The same in every attempt. */
  id: string;
  type: string;
  tenant: string;
  attempt: number;
  /** When it was enqueued. */
  timestamp?: Date;
  /** Its payload: the value if that is JSON, or else the text, or else the bytes. */
  data: T;
}

/** The job of a request, or it throws `InvalidSignature`. `body` is the request's, before any parsing. */
export function verifyWebhook<T = unknown>(
  secret: string,
  headers: Headers | Record<string, string | string[] | undefined>,
  body: string | Uint8Array,
): WebhookJob<T> {
  if (typeof body !== "string" && !(body instanceof Uint8Array)) {
    throw new TypeError('give the body before any parsing; in Express, use express.raw({ type: "*/*" })');
  }
  const entries = headers instanceof Headers ? [...headers] : Object.entries(headers);
  const header = (name: string): string => String(entries.find(([key]) => key.toLowerCase() === name)?.[1] ?? "");
  const expected = Buffer.from(sign(secret, header("webhook-id"), header("webhook-timestamp"), body));
  const signatures = header("webhook-signature").split(" ");
  if (
    !signatures
      .map((it) => Buffer.from(it))
      .some((it) => it.length === expected.length && timingSafeEqual(it, expected))
  ) {
    throw new InvalidSignature("the request has no signature that matches the secret");
  }
  if (!(Math.abs(Date.now() / 1000 - Number(header("webhook-timestamp"))) <= TOLERANCE_SECONDS)) {
    throw new InvalidSignature("the request's time is over five minutes from this machine's");
  }
  const { timestamp, data, data_base64: binary, ...rest } = JSON.parse(Buffer.from(body).toString());
  return { ...rest, timestamp: timestamp && new Date(timestamp), data: binary ? Buffer.from(binary, "base64") : data };
}

export function sign(secret: string, id: string, timestamp: string, body: string | Uint8Array): string {
  const key = Buffer.from((secret ?? "").trim().replace(/^whsec_/, ""), "base64");
  if (!key.length) {
    throw new TypeError("the webhook secret is empty; give the one that `jobcell deploy --webhook` has printed");
  }
  return `v1,${createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
}
