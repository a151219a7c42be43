// What `jobcell deploy --webhook URL` deploys. It posts each job to the URL, signed as Standard Webhooks says.

import { Abandon, bytes, config, context, handler, Retry, Snooze } from "jobcell";

const ENDPOINT = "{{url}}";
const SECRET = "jobcell/webhook-secret";
const EXCERPT_LENGTH = 500;

/** So that "Retry-After: 0" cannot make a busy loop. */
const LEAST_DELAY_MS = 1000;
const MOST_DELAY_MS = 86_400_000;

export default handler(bytes, async (payload) => {
  const body = envelope(payload);
  // The same in every attempt. The standard allows no dot in it.
  const id = context.id().replaceAll(".", "_");
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signatures = await Promise.all(keys().map((key) => sign(key, `${id}.${timestamp}.${body}`)));
  const headers = {
    "content-type": "application/json",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": signatures.join(" "),
  };
  const response = await fetch(ENDPOINT, { method: "POST", headers, body, redirect: "manual" }).catch((error) => {
    throw new Retry(`${ENDPOINT} did not answer: ${error.message}`);
  });
  if (!response.ok) throw await failure(response);
  return new Uint8Array(await response.arrayBuffer());
});

function envelope(payload: Uint8Array): string {
  const head = {
    type: context.jobType(),
    timestamp: context.enqueuedAt(),
    id: context.id(),
    tenant: context.tenant(),
    attempt: context.attempt(),
  };
  return `${JSON.stringify(head).slice(0, -1)},${dataField(payload)}}`;
}

/** JSON goes in as it was written, because parsing it would round large numbers. */
function dataField(payload: Uint8Array): string {
  let text;
  try {
    text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(payload);
    const json = text.replace(/^\ufeff/, "");
    JSON.parse(json);
    return `"data":${json}`;
  } catch {
    if (text !== undefined) return `"data":${JSON.stringify(text)}`;
    return `"data_base64":"${Buffer.from(payload).toString("base64")}"`;
  }
}

/** While a key is being replaced, the secret has both, with a space between. */
function keys(): Uint8Array<ArrayBuffer>[] {
  const written = (config.secret(SECRET) ?? "").trim().split(/\s+/);
  if (!written.every((key) => /^whsec_[A-Za-z0-9+/]{32,}=*$/.test(key))) {
    throw new Retry(`the secret ${SECRET} must be whsec_ and at least 24 bytes in base64`);
  }
  return written.map((key) => Buffer.from(key.slice("whsec_".length), "base64"));
}

async function sign(key: Uint8Array<ArrayBuffer>, message: string): Promise<string> {
  const hmac = await crypto.subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signature = await crypto.subtle.sign("HMAC", hmac, new TextEncoder().encode(message));
  return `v1,${Buffer.from(signature).toString("base64")}`;
}

async function failure(response: Response): Promise<Error> {
  const { status, headers } = response;
  const body = (await response.text().catch(() => "")).trim().slice(0, EXCERPT_LENGTH);
  const said = status < 400 ? (headers.get("location") ?? "") : body;
  const message = `the application answered ${status}${said && `: ${said}`}`;
  const afterMs = delayMs(headers.get("retry-after") ?? "");
  if (status === 429 && afterMs) return new Snooze(afterMs, message);
  if (status === 408 || status === 429 || status >= 500) return new Retry(message, { afterMs });
  return new Abandon(status < 400 ? `${message}\nhelp: deploy with the URL that it redirects to` : message);
}

/** The header has seconds, or a date. */
function delayMs(retryAfter: string): number | undefined {
  const delay = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return Number.isNaN(delay) ? undefined : Math.min(Math.max(delay, LEAST_DELAY_MS), MOST_DELAY_MS);
}
