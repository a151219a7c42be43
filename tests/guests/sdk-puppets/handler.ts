// Does what its payload says, with the SDK and with what the engine would otherwise lack.

import { Abandon, batch, config, context, enqueue, files, handler, json, progress, Retry, Snooze, state, text } from "jobcell";
import { z } from "zod";

const Order = z.object({
  do: z.string().default(""), // A follow-up's payload has none
  url: z.string().default(""),
  lines: z.array(z.object({ count: z.number() })).default([]),
  children: z.array(z.string()).default([]),
  batch: z.string().default(""),
  at_ms: z.number().default(0),
  data: z.array(z.number()).default([]),
});

const HOUR_MS = 3_600_000;
const atLoadTime = Math.random();
const { random } = Math;
let timerFired = false;

class ValueError extends Error {}

function crash(): never {
  throw new ValueError("as told"); // The line of the crash
}

function aboutTheJob(): unknown[] {
  const keys = [context.orderKey(), context.dedupKey(), context.debounceKey(), context.idempotencyKey(), context.root()];
  const origin = [context.schedule(), context.parent(), context.batch()];
  return [context.enqueuedAt()?.getTime(), context.tick()?.getTime(), origin, keys];
}

function scan(): unknown[] {
  const [later, all] = [[...state.scan("a/", text, { after: "a/2" })], [] as unknown[]];
  for (const [key, value] of state.scan("a/", json)) {
    state.delete(key);
    all.push([key, value]);
  }
  return [later, all];
}

export default handler(Order, async (order) => {
  switch (order.do) {
    case "text":
      return "é";
    case "json":
      return { total: order.lines.reduce((total, line) => total + line.count, 0) };
    case "nothing":
      return console.log("printed");
    case "unwritable":
      return new Set([1, 2]);
    case "retry":
      throw new Retry("later", { afterMs: 1499.5 });
    case "snooze":
      throw new Snooze(2000, "later");
    case "negative-delay":
      throw new Snooze(-5);
    case "abandon":
      throw new Abandon("never");
    case "crash":
      await new Promise((resolve) => setTimeout(resolve, 1));
      return crash();
    case "effects":
      state.set("seen", [state.get("seen", text), config.get("colour")]);
      state.add("count", 2);
      return enqueue(context.jobType(), { do: "nothing" }, { delayMs: 3000 });
    case "options": {
      progress(50.5, "half");
      const keys = { debounce: "d", idempotencyKey: "i", orderKey: "o", priority: "high", joinBatch: true } as const;
      return enqueue("next", "", { maxWaitMs: 1000, expiresInMs: 2000, followUp: "last", followUpData: [7], ...keys });
    }
    case "http": {
      const response = await fetch(order.url, { method: "POST", body: '{"n":1}' });
      return `${response.status} ${await response.text()}`;
    }
    case "files":
      files.write("/out/b/loud.txt", files.readText("/in/a/note.txt").toUpperCase());
      files.append("/out/b/loud.txt", files.read("/assets/end.txt"));
      return enqueue("next", "", { files: { loud: "/out/b/loud.txt" } });
    case "context":
      return aboutTheJob();
    case "secrets":
      return ["shared_token", "private"].map((name) => config.secret(name)?.length);
    case "expire":
      state.set("a/1", 1, { expiresInMs: HOUR_MS });
      state.add("a/2", 2, { expiresInMs: HOUR_MS });
      for (const key of ["a/3", "a/4", "b/1"]) state.set(key, 3);
      return state.expire("a/3", HOUR_MS);
    case "scan":
      return scan();
    case "fan-out": {
      const made = batch.create({ followUp: "greet", onSuccess: "greet", data: [7] });
      const children = order.children.map((verb) => enqueue("greet", { do: verb }, { batch: made }));
      made.seal();
      return [made.id, children];
    }
    case "join": {
      const child = enqueue("next", "", { at: new Date(order.at_ms), batch: order.batch });
      batch.seal(order.batch);
      return [child];
    }
    case "": {
      const failures = [...batch.failures()].map((it) => [it.id, it.state, it.cause, it.message]);
      return [order.data, [...batch.results(text)], failures];
    }
    case "time-and-delay":
      return enqueue("next", "", { at: new Date(0), delayMs: 1000 });
    case "bad-time":
      return enqueue("next", "", { at: new Date("never") });
    case "large-file": {
      files.write("/tmp/gone", "");
      files.remove("/tmp/gone");
      files.write(
        "/tmp/a/large",
        new Uint8Array(2_500_000).fill(7, 2_400_000),
      );
      const lengths = [...files.chunks("/tmp/a/large")].map((chunk) => chunk.length);
      return [files.list("/tmp/"), files.size("/tmp/a/large"), lengths, files.read("/tmp/a/large").indexOf(7)];
    }
    case "write":
      return files.write(order.url, "x");
    case "random":
      return [random() + atLoadTime, Math.random()];
    case "fetch":
      return (await fetch(`${order.url}/moved`)).text();
    case "leave-timer":
      return void setInterval(() => (timerFired = true), 1);
    case "timer-fired":
      await new Promise((resolve) => setTimeout(resolve, 20));
      return timerFired;
    case "letters":
      return /^\p{L}+$/u.test("Zoë");
  }
});
