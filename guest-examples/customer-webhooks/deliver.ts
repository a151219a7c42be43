// Sends an event to a customer's endpoint, signed with that customer's secret. The order key names the customer.

import { Abandon, Retry, config, context, handler, state, text } from "jobcell";

export default handler(text, async (event: string): Promise<void> => {
  const customer = context.orderKey();
  if (!customer) throw new Abandon("the job needs its customer as --order-key");

  // Each attempt reads them again, so a new address or secret also holds for the backlog.
  const url = state.get(`endpoints/${customer}`, text);
  const secret = config.secret(`webhooks/${customer}`);
  if (!url || !secret) throw new Retry(`${customer} has no ${url ? "secret" : "endpoint"}`);

  // The id is the same on every attempt, so the receiver can tell a repeat.
  const id = context.id();
  const timestamp = String(Math.floor(Date.now() / 1000));
  const response = await fetch(url, {
    method: "POST",
    headers: {
      "content-type": "application/json",
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      "webhook-signature": await sign(secret, `${id}.${timestamp}.${event}`),
    },
    body: event,
    redirect: "manual",
    signal: AbortSignal.timeout(10_000),
  });
  // Whatever the status, abandoning the event would let the later ones overtake it.
  if (!response.ok) throw new Retry(`the endpoint answered ${response.status}`);
});

/** HMAC-SHA256, in hexadecimal. */
async function sign(secret: string, message: string): Promise<string> {
  const utf8 = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", utf8.encode(secret), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  return Buffer.from(await crypto.subtle.sign("HMAC", key, utf8.encode(message))).toString("hex");
}
