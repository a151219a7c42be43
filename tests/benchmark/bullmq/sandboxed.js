// Fills a BullMQ queue, drains it with a sandboxed processor, and prints the seconds that the draining took.
//
// Usage: node sandboxed.js PORT JOBS {threads|processes}:[PROCESSESx]CONCURRENCY[+pipelined] PAYLOAD_FILE
import assert from "node:assert/strict";
import { measureDrain, setting } from "./common.js";

assert.match(setting, /^(threads|processes):/);
const [sandbox, shape] = setting.split(":");
await measureDrain(shape, { sandbox });
