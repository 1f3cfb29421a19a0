// node:test, watched from inside each test file's process. A reporter would not do: adding one
// breaks a script that names its own, and it can neither leave a test out nor see who skipped it.
"use strict";

const { AsyncResource, executionAsyncId } = require("async_hooks");
const { spawnSync } = require("child_process");
const Module = require("module");
const { fileURLToPath } = require("url");
const { assertIsDisarmed, chaiIsDisarmed } = require("./assertions.cjs");
const { Session, insideRunner, realPath, textOf } = require("./session.cjs");
const { calledFrom, declaredBy, here } = require("./skips.cjs");

const UNWANTED_FLAG = /^--(watch(-preserve-output)?|test-update-snapshots)$/;
const MAIN_SCRIPT = 1; // its async id
const IMPORTS_NODE_TEST = /["']node:test["']/;

const session = new Session("node-test");
const isParent = process.execArgv.includes("--test");
const entry = !isParent && process.argv[1] ? realPath(process.argv[1]) : "";
const notes = new WeakMap(); // test -> { trace, hidden }
let root;
let started = false;
let counting = false;
let startsFiles = false;
let reachedEnd = false;
let ended = false;
let uncaught;

const isSuite = (test) => test.constructor.name === "Suite";
const isFile = (test) => test.constructor.name === "FileTest";
const lineage = (test) => (test.parent ? [...lineage(test.parent), test] : []);
const titlesOf = (test) => lineage(test).map(({ name }) => name);
const causeOf = (error) => (error?.code === "ERR_TEST_FAILURE" ? (error.cause ?? error) : error);
// With isolation off, one process holds many files, and a test stands for each that has none.
const fileOf = (test) => entry || lineage(test)[0].entryFile || lineage(test)[0].loc?.file || "";

function start() {
  if (!started) session.start();
  started = true;
}

function end() {
  if (!ended) session.end();
  ended = true;
}

function count() {
  session.claim();
  start();
  counting = true;
}

function wrap(prototype, name, after) {
  const original = prototype[name];
  prototype[name] = function () {
    const result = original.apply(this, arguments);
    if (notes.has(this) || this === root) after(this);
    return result;
  };
}

// Node exports no Test class, but every test is an AsyncResource that sets `waitingOn` when made.
function onEachTest(meet) {
  Object.defineProperty(AsyncResource.prototype, "waitingOn", {
    configurable: true,
    set(value) {
      Object.defineProperty(this, "waitingOn", {
        value,
        writable: true,
        enumerable: true,
        configurable: true,
      });
      if (Array.isArray(this.subtests)) meet(this);
    },
  });
}

function meet(test) {
  if (isFile(test)) startsFiles = true;
  if (!test.parent || isFile(test) || (!counting && insideRunner())) return;
  if (!root) adopt(lineage(test)[0].parent);
  if (lineage(test)[0].parent !== root) return;
  notes.set(test, { trace: here() });
  if (session.selecting && !isSuite(test)) select(test);
}

function adopt(test) {
  root = test;
  count();
  const prototype = Object.getPrototypeOf(root);
  wrap(prototype, "finalize", record);
  wrap(prototype, "postRun", (done) => (reachedEnd ||= done === root));
  for (const name of ["skip", "todo"]) {
    wrap(prototype, name, (skipped) => skipped !== root && (notes.get(skipped).trace = here()));
  }
}

function select(test) {
  const [file, titles] = [fileOf(test), titlesOf(test)];
  const barred = session.leavesOutTest(file, titles);
  const inWanted = lineage(test.parent).some(
    (outer) => !isSuite(outer) && !notes.get(outer)?.hidden,
  );
  if (!barred && (inWanted || session.wantsTest(file, titles))) return;
  notes.get(test).hidden = true;
  session.leftOut();
  if (barred || !session.wantsTestBelow(file, titles)) {
    Object.assign(test, { fn() {}, skipped: true, expectedAssertions: undefined });
  }
}

function outcomeOf(test) {
  if (test.isTodo && !test.skipped) {
    if (!test.passed) return "xfailed";
    return test.fn.name === "noop" || test.fn === Function.prototype ? "skipped" : "xpassed";
  }
  if (!test.passed) return "failed";
  if (test.skipped) return "skipped";
  return test.expectFailure ? "xfailed" : "passed";
}

// A test that a suite's hook kept from running has only "cancelled" to say for itself.
function errorOf(test) {
  const cancelled = test.error?.failureType === "cancelledByParent";
  return cancelled && test.parent?.error ? errorOf(test.parent) : causeOf(test.error);
}

function record(test) {
  if (test === root || notes.get(test).hidden) return;
  const [file, titles, outcome] = [fileOf(test), titlesOf(test), outcomeOf(test)];
  const declared =
    !["passed", "failed"].includes(outcome) &&
    lineage(test).some(
      (t) => (t.skipped || t.isTodo || t.expectFailure) && declaredBy(file, notes.get(t)?.trace),
    );
  // Node never looks inside a skipped suite, so the suite stands for tests that its file did not skip.
  const hidesTests = outcome === "skipped" && !declared && !test.subtests.length;
  const standsForFile = !entry && test.parent === root && realPath(test.name) === realPath(file);
  if (standsForFile || (isSuite(test) && test.error?.failureType === "testCodeFailure")) {
    if (outcome === "failed") session.unloaded(file, errorOf(test));
  } else if (!isSuite(test) || (hidesTests && session.wantsTest(file, titles))) {
    session.case({ file, titles, outcome, declared, error: errorOf(test), reason: test.message });
  } else if (outcome === "failed" && test.error?.failureType !== "subtestsFailed") {
    session.blame(file, errorOf(test));
  }
}

function endTests() {
  const file = entry || fileOf(root.subtests.at(-1) ?? root);
  const allRan = root.subtests.every((test) => test.finished);
  const failure = root.hooks?.after.find((hook) => hook.error)?.error;
  if (failure) session.blame(file, causeOf(failure));
  if (assertIsDisarmed() || chaiIsDisarmed()) session.disarmed();
  if (reachedEnd || (allRan && calledFrom(file, here()))) end();
}

function endWithoutTests(drained) {
  const leftEarly = !drained && !calledFrom(entry, here());
  if (!counting) {
    if (!(uncaught || leftEarly) || insideRunner() || startsFiles) return;
    if (!IMPORTS_NODE_TEST.test(textOf(entry))) return;
    start();
  }
  if (uncaught || leftEarly)
    session.unloaded(entry, uncaught?.error ?? "the process exited while it loaded");
  if (uncaught || !leftEarly) end();
}

function listenForTheEnd() {
  let drained = false;
  process.on("beforeExit", () => (drained = true));
  process.on("uncaughtExceptionMonitor", (error) => {
    uncaught ??= { error };
    // The file threw after declaring some tests. Node may now stop without an exit event.
    if (
      entry &&
      root &&
      executionAsyncId() <= MAIN_SCRIPT &&
      !root.subtests.some((test) => test.finished)
    ) {
      session.unloaded(entry, error);
      end();
    }
  });
  process.on("exit", () => {
    if (root) endTests();
    else if (isParent) end();
    else endWithoutTests(drained);
  });
}

function restartWithout(flags) {
  const kept = process.execArgv.filter((flag) => !flags.test(flag));
  process.exit(
    spawnSync(process.execPath, [...kept, ...process.argv.slice(1)], { stdio: "inherit" }).status ??
      1,
  );
}

// With isolation off there is no process to end, so a file that is left out is loaded as empty.
function blankUnwantedFiles() {
  Module.registerHooks?.({
    load: (url, context, next) =>
      url.startsWith("file:") && session.leavesOutFile(fileURLToPath(url))
        ? { format: "module", source: "", shortCircuit: true }
        : next(url, context),
  });
}

exports.watch = function () {
  const isChild = Boolean(entry && process.env.NODE_TEST_CONTEXT);
  if (isParent && process.execArgv.some((flag) => UNWANTED_FLAG.test(flag)))
    restartWithout(UNWANTED_FLAG);
  if (isParent && session.selecting && /isolation[= ]none/.test(process.execArgv.join(" ")))
    blankUnwantedFiles();
  if (isParent) start();
  if (isChild ? !session.wantsFile(entry) : entry && session.leavesOutFile(entry)) process.exit(0);
  if (isChild) count();
  onEachTest(meet);
  listenForTheEnd();
};
