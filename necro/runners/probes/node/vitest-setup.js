// Runs before each test file: leaves tests out, and afterwards checks that assertions still fail.
import { createRequire } from "node:module";
import { afterAll, beforeAll, expect } from "vitest";

const load = createRequire(`${process.env.NECRO_NODE_PROBES}/`);
const { isAssertDisarmed, isExpectDisarmed } = load("./assertions.cjs");
const { ProbeSession } = load("./session.cjs");
const session = new ProbeSession("vitest");

function leaveOut(file, suite, outerTitles) {
  for (const task of suite.tasks) {
    const titles = [...outerTitles, task.name];
    if (task.type === "suite") leaveOut(file, task, titles);
    else if (!session.isTestWanted(file, titles)) task.mode = "skip";
  }
}

// The file is a hook's first argument, or its second from vitest 4.1, which reads parameter lists.
function passFileTo(hook) {
  return function () {
    hook([...arguments].find((given) => given?.filepath));
  };
}

beforeAll(passFileTo((file) => leaveOut(file.filepath, file, [])));
afterAll(
  passFileTo((file) => {
    const inUse = new Set([expect, globalThis.expect ?? expect]);
    file.meta.necroDisarmed = isAssertDisarmed() || [...inUse].some(isExpectDisarmed);
    // From vitest 4, an obsolete snapshot fails a run that may write none. The user's own passes.
    if (!process.env.CI) expect.getState().snapshotState?._uncheckedKeys?.clear();
  }),
);
