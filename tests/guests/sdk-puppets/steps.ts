// A run that does what its payload names, as steps.py does.

import { Abandon, context, files, handler, StepFailed, state, steps, text } from "jobcell";

const draw = (): unknown[] => [Math.random(), crypto.randomUUID(), Date.now()];
const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

const VERBS: Record<string, (url: string) => unknown> = {
  async "every-kind"() {
    const receipt = await steps.run("charge", () => ({ cents: 250 }));
    await steps.sleep("cool-off", 3_600_000);
    const approval = await steps.wait("approved", { timeoutMs: 86_400_000 });
    const missed = await steps.wait("missed", { timeoutMs: 60_000 });
    const labels = await steps.map("labels", "label", ["a", "b"]);
    const shipped = await steps.call("ship", "label", labels);
    const raw = await steps.run("raw", () => new Uint8Array());
    return [receipt.cents, approval, missed ?? null, labels, shipped, [...raw]];
  },

  async failures() {
    const attempts = await steps.run("flaky", async () => {
      if (context.attempt() < 2) throw new Error("not yet");
      return context.attempt();
    });
    try {
      return await steps.run("charge", () => Promise.reject(new Abandon("declined")));
    } catch (error) {
      const undone = (await steps.run("undo", () => state.add("undone", 1))) ?? null;
      return [attempts, undone, error instanceof StepFailed && error.message.includes("declined")];
    }
  },

  async repeats() {
    const [agreed, drawn] = [[] as boolean[], new Set()];
    for (let round = 0; round < 4; round++) {
      const outside = draw();
      agreed.push(String(await steps.run("keep", () => outside)) === String(outside));
      [outside, await steps.run("draw", draw)].forEach(([number, id]) => drawn.add(number).add(id));
    }
    return [agreed.every(Boolean), drawn.size];
  },

  async forgets() {
    await steps.run("write", () => files.write("/tmp/note", "kept"));
    return steps.run("read", () => files.list("/tmp").length > 0);
  },

  outside: () => state.get("seen", text), // line of the refusal
  crash: () =>
    steps.run("divide", () => {
      throw new RangeError("division by zero"); // line of the crash
    }),
  nested: () => steps.run("outer", () => steps.run("inner", () => 1)),
  large: () => steps.run("report", () => "x".repeat(2 << 20)),

  /** The server answers neither request until it has both. */
  overlap: (url) => Promise.all(["a", "b"].map((name) => steps.run(name, async () => (await fetch(url)).status))),

  /** The order in which steps end is the same after a resume, where none takes any time. */
  async order() {
    const ended: string[] = [];
    const step = (name: string, ms: number) => steps.run(name, () => pause(ms)).then(() => ended.push(name));
    await Promise.all([step("slow", 2000), step("quick", 1)]);
    const before = await steps.run("keep", () => ended.join());
    const winner = await Promise.race([steps.wait("never"), steps.sleep("deadline", 1100).then(() => "late")]);
    return [before, ended.join(), winner];
  },
};

export default handler(text, (payload) => {
  const [verb = "", url = ""] = payload.split(" ");
  return VERBS[verb]?.(url);
});
