// Runs before each test file: leaves tests out, and afterwards checks that assertions still fail.
import { createRequire } from "node:module";
import { afterAll, beforeAll, expect } from "vitest";

const load = createRequire(`${process.env.NECRO_NODE_PROBES}/`);
const { assertIsDisarmed, expectIsDisarmed } = load("./assertions.cjs");
const session = new (load("./session.cjs").Session)("vitest");

function leaveOut(file, suite, outer) {
  for (const task of suite.tasks) {
    const titles = [...outer, task.name];
    if (task.type === "suite") leaveOut(file, task, titles);
    else if (!session.wantsTest(file, titles)) task.mode = "skip";
  }
}

// The file is a hook's first argument, or its second from vitest 4.1, which reads parameter lists.
function withFile(hook) {
  return function () {
    hook([...arguments].find((given) => given?.filepath));
  };
}

beforeAll(withFile((file) => leaveOut(file.filepath, file, [])));
afterAll(
  withFile((file) => {
    const inUse = new Set([expect, globalThis.expect ?? expect]);
    file.meta.necroDisarmed = assertIsDisarmed() || [...inUse].some(expectIsDisarmed);
  }),
);
