import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";

test("a generated client compiles and works, and the package agrees with the document", () => {
  for (const command of [
    "node_modules/.bin/openapi-typescript openapi.json --output generated.ts",
    "node_modules/.bin/tsc --strict --module nodenext --target es2023 --types node document.ts",
    "node document.js",
  ]) {
    const [program, ...args] = command.split(" ");
    const { status, stdout, stderr } = spawnSync(program, args);
    assert.equal(status, 0, `${command}\n${stdout}${stderr}`);
  }
});
