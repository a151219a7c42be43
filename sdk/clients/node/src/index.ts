// Enqueue jobcell jobs from an application. A handler imports "jobcell" instead.

export { Client } from "./client.js";
export * from "./errors.js";
export type * from "./models.js";
export type * from "./options.js";
export { verifyWebhook, type WebhookJob } from "./webhooks.js";
