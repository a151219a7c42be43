// Fills a BullMQ queue, drains it with no sandbox, and prints the seconds that the draining took.
//
// Usage: node drain.js PORT JOBS [PROCESSESx]CONCURRENCY[+pipelined] PAYLOAD_FILE
import { measureDrain, setting } from "./common.js";

await measureDrain(setting);
