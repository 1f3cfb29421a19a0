// What vitest-setup.js does, for a test file that runs in a browser and so has no Node.
import { afterAll, beforeAll, expect, inject } from "vitest";
import assertionsSource from "./assertions.cjs?raw";

const assertions = {};
new Function("module", assertionsSource)(assertions);
const leftOut = new Set(inject("necroLeftOut"));

function leaveOut(suite, prefix) {
  for (const task of suite.tasks) {
    if (task.type === "suite") leaveOut(task, `${prefix}${task.name} > `);
    else if (leftOut.has(prefix + task.name)) task.mode = "skip";
  }
}

beforeAll(function () {
  const file = [...arguments].find((given) => given?.filepath);
  leaveOut(file, `${file.filepath}::`);
});
afterAll(function () {
  const file = [...arguments].find((given) => given?.filepath);
  const inUse = [expect, globalThis.expect ?? expect];
  file.meta.necroDisarmed = inUse.some(assertions.exports.isExpectDisarmed);
});
