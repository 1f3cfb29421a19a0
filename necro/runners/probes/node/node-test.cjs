// node:test, watched from inside each test file's process. A reporter would not do: adding one
// breaks a script that names its own, and it can neither leave a test out nor see who skipped it.
"use strict";

const { AsyncResource, executionAsyncId } = require("async_hooks");
const { spawnSync } = require("child_process");
const Module = require("module");
const { fileURLToPath } = require("url");
const { isAssertDisarmed, isChaiDisarmed } = require("./assertions.cjs");
const { ProbeSession, isInsideRunner, resolveRealPath, readText } = require("./session.cjs");
const { isCalledFrom, isDeclaredBy, captureTrace } = require("./skips.cjs");

const UNWANTED_FLAG = /^--watch(-preserve-output)?$/;
const MAIN_SCRIPT = 1; // its async id
const IMPORTS_NODE_TEST = /["']node:test["']/;

const session = new ProbeSession("node-test");
const isParent = process.execArgv.includes("--test");
const entryFile = !isParent && process.argv[1] ? resolveRealPath(process.argv[1]) : "";
const notes = new WeakMap(); // test -> { trace, leftOut }
let root; // the test that Node puts above all others
let started = false;
let counting = false; // whether this process's tests are the contract's
let startsFiles = false; // whether this process starts others, one for each test file
let reachedEnd = false;
let ended = false;
let uncaught;

const isSuite = (test) => test.constructor.name === "Suite";
const isFile = (test) => test.constructor.name === "FileTest";
// Returns the outermost suite or test below the root, and so on down to this one.
const listLineage = (test) => (test.parent ? [...listLineage(test.parent), test] : []);
const listTitles = (test) => listLineage(test).map(({ name }) => name);

function unwrapError(error) {
  if (error?.code !== "ERR_TEST_FAILURE") return error;
  return error.cause ?? error;
}

// With isolation off, one process holds many files, and a test stands for each that has none.
function findFile(test) {
  if (entryFile) return entryFile;
  const [outermost] = listLineage(test);
  return outermost.entryFile || outermost.loc?.file || "";
}

function start() {
  if (!started) session.start();
  started = true;
}

function end() {
  if (!ended) session.end();
  ended = true;
}

function startCounting() {
  session.claim();
  start();
  counting = true;
}

function callAfter(prototype, name, callback) {
  const original = prototype[name];
  const guarded = session.guard(callback);
  prototype[name] = function () {
    const result = original.apply(this, arguments);
    if (notes.has(this) || this === root) guarded(this);
    return result;
  };
}

// Node exports no Test class, but every test is an AsyncResource that sets `waitingOn` when made.
function onEachTest(callback) {
  Object.defineProperty(AsyncResource.prototype, "waitingOn", {
    configurable: true,
    set(value) {
      Object.defineProperty(this, "waitingOn", {
        value,
        writable: true,
        enumerable: true,
        configurable: true,
      });
      if (Array.isArray(this.subtests)) callback(this);
    },
  });
}

function trackTest(test) {
  if (isFile(test)) startsFiles = true;
  if (!test.parent || isFile(test) || (!counting && isInsideRunner())) return;
  if (!root) adoptRoot(listLineage(test)[0].parent);
  if (listLineage(test)[0].parent !== root) return;
  notes.set(test, { trace: captureTrace() });
  if (session.hasSelectors && !isSuite(test)) select(test);
}

function adoptRoot(test) {
  root = test;
  startCounting();
  // However it was asked for: by a flag, in node.config.json, or through run().
  if (root.config?.updateSnapshots) root.config.updateSnapshots = false;
  const prototype = Object.getPrototypeOf(root);
  callAfter(prototype, "finalize", record);
  callAfter(prototype, "postRun", (ranTest) => {
    if (ranTest === root) reachedEnd = true;
  });
  for (const name of ["skip", "todo"]) {
    callAfter(prototype, name, (skipped) => {
      if (skipped !== root) notes.get(skipped).trace = captureTrace();
    });
  }
}

function select(test) {
  const file = findFile(test);
  const titles = listTitles(test);
  const isLeftOut = session.isTestLeftOut(file, titles);
  const isInWantedTest = listLineage(test.parent).some(
    (outer) => !isSuite(outer) && !notes.get(outer)?.leftOut,
  );
  if (!isLeftOut && (isInWantedTest || session.isTestWanted(file, titles))) return;
  notes.get(test).leftOut = true;
  session.recordLeftOut();
  if (isLeftOut || !session.hasWantedTestBelow(file, titles)) {
    Object.assign(test, { fn() {}, skipped: true, expectedAssertions: undefined });
  }
}

function readOutcome(test) {
  if (test.isTodo && !test.skipped) {
    if (!test.passed) return "xfailed";
    const hasNoBody = test.fn.name === "noop" || test.fn === Function.prototype;
    return hasNoBody ? "skipped" : "xpassed";
  }
  if (!test.passed) return "failed";
  if (test.skipped) return "skipped";
  return test.expectFailure ? "xfailed" : "passed";
}

// A test that a suite's hook kept from running has only "cancelled" to say for itself.
function findError(test) {
  const cancelled = test.error?.failureType === "cancelledByParent";
  return cancelled && test.parent?.error ? findError(test.parent) : unwrapError(test.error);
}

function hasDeclaredSkip(test, file) {
  return listLineage(test)
    .filter((node) => node.skipped || node.isTodo || node.expectFailure)
    .some((node) => isDeclaredBy(file, notes.get(node)?.trace));
}

function record(test) {
  if (test === root || notes.get(test).leftOut) return;
  const file = findFile(test);
  const titles = listTitles(test);
  const outcome = readOutcome(test);
  const declared = outcome !== "passed" && outcome !== "failed" && hasDeclaredSkip(test, file);
  // Node never enters a skipped suite, so the suite stands for tests that its file did not skip.
  const hidesTests = outcome === "skipped" && !declared && !test.subtests.length;
  const standsForFile =
    !entryFile && test.parent === root && resolveRealPath(test.name) === resolveRealPath(file);
  if (standsForFile || (isSuite(test) && test.error?.failureType === "testCodeFailure")) {
    if (outcome === "failed") session.recordUnloaded(file, findError(test));
  } else if (!isSuite(test) || (hidesTests && session.isTestWanted(file, titles))) {
    const error = findError(test);
    session.recordCase({ file, titles, outcome, declared, error, reason: test.message });
  } else if (outcome === "failed" && test.error?.failureType !== "subtestsFailed") {
    session.blameLastTest(file, findError(test));
  }
}

function endTests() {
  const file = entryFile || findFile(root.subtests.at(-1) ?? root);
  const allRan = root.subtests.every((test) => test.finished);
  const failure = root.hooks?.after.find((hook) => hook.error)?.error;
  if (failure) session.blameLastTest(file, unwrapError(failure));
  if (isAssertDisarmed() || isChaiDisarmed()) session.recordDisarmed();
  if (reachedEnd || (allRan && isCalledFrom(file, captureTrace()))) end();
}

function endWithoutTests(drained) {
  const leftEarly = !drained && !isCalledFrom(entryFile, captureTrace());
  if (!counting) {
    if (!(uncaught || leftEarly) || isInsideRunner() || startsFiles) return;
    if (!IMPORTS_NODE_TEST.test(readText(entryFile))) return;
    start();
  }
  if (uncaught || leftEarly)
    session.recordUnloaded(entryFile, uncaught?.error ?? "the process exited while it loaded");
  if (uncaught || !leftEarly) end();
}

function listenForTheEnd() {
  let drained = false;
  process.on("beforeExit", () => (drained = true));
  process.on("uncaughtExceptionMonitor", (error) => {
    uncaught ??= { error };
    // The file threw after declaring some tests. Node may now stop without an exit event.
    const isLoading = entryFile && root && executionAsyncId() <= MAIN_SCRIPT;
    if (isLoading && !root.subtests.some((test) => test.finished)) {
      session.recordUnloaded(entryFile, error);
      end();
    }
  });
  process.on("exit", () => {
    if (root) session.guard(endTests)();
    else if (isParent) end();
    else endWithoutTests(drained);
  });
}

function restartWithout(flags) {
  const kept = process.execArgv.filter((flag) => !flags.test(flag));
  const args = [...kept, ...process.argv.slice(1)];
  const { status } = spawnSync(process.execPath, args, { stdio: "inherit" });
  process.exit(status ?? 1);
}

// With isolation off there is no process to end, so a file that is left out is loaded as empty.
function blankUnwantedFiles() {
  Module.registerHooks?.({
    load(url, context, next) {
      if (url.startsWith("file:") && session.isFileLeftOut(fileURLToPath(url)))
        return { format: "module", source: "", shortCircuit: true };
      return next(url, context);
    },
  });
}

exports.watch = function () {
  const isChild = Boolean(entryFile && process.env.NODE_TEST_CONTEXT);
  if (isParent && process.execArgv.some((flag) => UNWANTED_FLAG.test(flag)))
    restartWithout(UNWANTED_FLAG);
  if (isParent && session.hasSelectors && /isolation[= ]none/.test(process.execArgv.join(" ")))
    blankUnwantedFiles();
  if (isParent) start();
  if (entryFile && session.isFileLeftOut(entryFile)) process.exit(0);
  if (isChild && !session.isFileWanted(entryFile)) process.exit(0);
  if (isChild) startCounting();
  onEachTest(session.guard(trackTest));
  listenForTheEnd();
};
