// mocha, watched through its own classes, so that the script's reporter and flags stay as they are.
"use strict";

const path = require("path");
const { types } = require("util");
const { isAssertDisarmed, isChaiDisarmed, isMochaDisarmed } = require("./assertions.cjs");
const { ProbeSession, hasTests, isInsideRunner, isMochaWorker } = require("./session.cjs");
const { isDeclaredBy, captureTrace } = require("./skips.cjs");

const session = new ProbeSession("mocha");
const adapted = new WeakSet();
const traces = new WeakMap(); // suite or test -> where it was declared
const unreported = new WeakSet(); // tests that are left out, or that stand for a file
const runs = new WeakMap(); // root suite -> MochaRun
const firstAttempts = new WeakMap(); // a retry -> the test
const interfaces = new WeakMap(); // Mocha -> the name of its interface, such as "tdd"
let isOurs = isMochaWorker(); // false for a mocha that a test has started
let started = false;
let running = false;
let lastSkip; // where the running test or hook called skip()

// Returns the root suite, and so on down to this suite or test.
const listLineage = (node) => (node.parent ? [...listLineage(node.parent), node] : [node]);
const listTitles = (test) =>
  listLineage(test)
    .slice(1)
    .map(({ title }) => title);
const findFile = (node) =>
  listLineage(node)
    .reverse()
    .find(({ file }) => file)?.file ?? "";

// Starts the session if need be. Returns false for a mocha that a test has started.
function begin() {
  isOurs ||= !isInsideRunner();
  if (!isOurs || running) return false;
  session.claim();
  if (!started) session.start();
  started = true;
  return true;
}

class MochaRun {
  tests = [];
  keys = new Map(); // each test that has an outcome
  failed = new Set();
  matchesGrep = () => true;

  record(attempt, outcome, rest) {
    const test = firstAttempts.get(attempt) ?? attempt;
    if (unreported.has(test) || this.failed.has(test)) return;
    if (outcome === "failed") this.failed.add(test);
    if (!this.keys.has(test)) this.keys.set(test, String(this.keys.size));
    session.recordCase({
      file: findFile(test),
      titles: listTitles(test),
      outcome,
      key: this.keys.get(test),
      ...rest,
    });
  }

  skip(test) {
    const file = findFile(test);
    const skipTraces = listLineage(test)
      .filter((node) => node.pending)
      .map((node) => traces.get(node));
    const declared = [...skipTraces, lastSkip].some((trace) => trace && isDeclaredBy(file, trace));
    this.record(test, "skipped", { declared });
  }

  // A hook's failure is that of the tests that it stops, or else of the last one that ran.
  fail(runnable, error) {
    if (runnable.type === "test") return this.record(runnable, "failed", { error });
    const below = this.tests.filter((test) => listLineage(test).includes(runnable.parent));
    const stopped = runnable.type === "hook" ? this.listUnreached(below) : [];
    const blamed = stopped.length ? stopped : [...this.keys.keys()].slice(-1);
    for (const test of blamed) this.record(test, "failed", { error });
  }

  listUnreached(tests) {
    return tests.filter((test) => !this.keys.has(test) && this.matchesGrep(test));
  }

  follow(runner, Mocha) {
    this.matchesGrep = (test) => {
      const matches = test.fullTitle().search(runner._grep) >= 0;
      return runner._invert ? !matches : matches;
    };
    const on = (event, listener) => runner.on(event, session.guard(listener));
    on("pass", (test) => this.record(test, "passed", { flaky: test.currentRetry() > 0 }));
    on("pending", (test) => this.skip(test));
    on("fail", (runnable, error) => this.fail(runnable, error));
    const onEnd = () => {
      // A run may stop at a failure. Otherwise an `only`, or an abort, passed over these.
      const mayHaveStopped = session.thorough ? runner._abort : this.failed.size > 0;
      if (!mayHaveStopped)
        this.listUnreached(this.tests).forEach((test) => this.record(test, "skipped"));
      if (isAssertDisarmed() || isChaiDisarmed() || isMochaDisarmed(Mocha))
        session.recordDisarmed();
    };
    runner.prependListener("end", session.guard(onEnd));
  }
}

function ensureRun(mocha) {
  if (runs.has(mocha.suite)) return runs.get(mocha.suite);
  const setup = [].concat(mocha.options.file ?? []).map((file) => path.resolve(file));
  const isSetup = (file) =>
    !session.isFileLeftOut(file) && (setup.includes(file) || !hasTests(file));
  mocha.files = mocha.files.filter((file) => session.isFileWanted(file) || isSetup(file));
  mocha.options.bail = false;
  mocha.suite.bail(false);
  if (session.hasSelectors) mocha.options.failZero = false;
  const run = new MochaRun();
  runs.set(mocha.suite, run);
  return run;
}

// One file that does not load would stop them all. It becomes a failing test instead.
function replaceWithFailingTest(Mocha, mocha, file, error) {
  session.recordUnloaded(file, error);
  const { suite } = mocha;
  const isInOtherFile = (node) => path.resolve(findFile(node)) !== path.resolve(file);
  suite.suites = suite.suites.filter(isInOtherFile);
  suite.tests = suite.tests.filter(isInOtherFile);
  const run = ensureRun(mocha);
  run.tests = run.tests.filter(isInOtherFile);
  // A throw inside describe() leaves the interface inside that suite.
  mocha.ui(interfaces.get(mocha));
  const test = new Mocha.Test(`loading ${path.relative("", file)}`, () => Promise.reject(error));
  unreported.add(Object.assign(test, { file }));
  suite.addTest(test);
}

// `replacement` is given `this`, a function that calls the original, and the arguments. If it
// fails by itself, the caller gets what the original gives.
function replace(object, name, replacement) {
  const original = object[name];
  object[name] = function (...args) {
    let state = "not called";
    let result;
    const proceed = () => {
      state = "threw";
      result = original.apply(this, args);
      state = "returned";
      return result;
    };
    try {
      return replacement(this, proceed, ...args);
    } catch (error) {
      if (state === "threw") throw error;
      session.recordProbeError(error);
      return state === "returned" ? result : proceed();
    }
  };
}

function precede(object, name, step) {
  replace(object, name, (_, proceed, ...args) => {
    step(...args);
    return proceed();
  });
}

function adaptDeclarations({ Suite, Runnable, Test }) {
  replace(Test.prototype, "clone", (test, proceed) => {
    const retry = proceed();
    firstAttempts.set(retry, firstAttempts.get(test) ?? test);
    return retry;
  });
  precede(Suite.prototype, "addSuite", (suite) => traces.set(suite, captureTrace()));
  precede(Runnable.prototype, "skip", () => (lastSkip = captureTrace()));
  precede(Runnable.prototype, "run", () => (lastSkip = undefined));
  replace(Suite.prototype, "addTest", (suite, proceed, test) => {
    const result = proceed();
    const run = runs.get(listLineage(suite)[0]);
    if (!run || unreported.has(test)) return result;
    if (test.pending) traces.set(test, captureTrace());
    if (session.isTestWanted(findFile(test), listTitles(test))) {
      run.tests.push(test);
    } else {
      unreported.add(suite.tests.pop());
      session.recordLeftOut();
    }
    return result;
  });
}

function adaptLoading(Mocha) {
  async function loadOneByOne(mocha, proceed) {
    const { files } = mocha;
    for (const file of files) {
      mocha.files = [file];
      await proceed().catch((error) => replaceWithFailingTest(Mocha, mocha, file, error));
    }
    mocha.files = files;
  }
  replace(Mocha.prototype, "loadFilesAsync", (mocha, proceed) => {
    if (!begin()) return proceed();
    ensureRun(mocha);
    return loadOneByOne(mocha, proceed);
  });
  // Up to mocha 6, and in scripts that drive it, files load from inside `run`.
  replace(Mocha.prototype, "loadFiles", (mocha, proceed, then) => {
    if (then || !runs.has(mocha.suite)) return proceed();
    const { files } = mocha;
    for (const file of files) {
      mocha.files = [file];
      try {
        proceed();
      } catch (error) {
        replaceWithFailingTest(Mocha, mocha, file, error);
      }
    }
    mocha.files = files;
  });
  replace(Mocha.prototype, "ui", (mocha, proceed, name) => {
    interfaces.set(mocha, name);
    return proceed();
  });
}

function adaptRunning(Mocha) {
  let starting;
  function follow(runner) {
    runner.prependOnceListener("end", () => {
      session.end();
      running = started = false;
    });
    // With --parallel, each worker records its own tests.
    if (!runner.isParallelMode?.()) starting.follow(runner, Mocha);
    starting = undefined;
  }
  // An old mocha with no test to run has ended by the time that it returns its runner.
  replace(Mocha.Runner.prototype, "run", (runner, proceed) => {
    if (starting && runs.get(runner.suite) === starting) follow(runner);
    return proceed();
  });
  replace(Mocha.prototype, "run", (mocha, proceed) => {
    if (!begin()) return proceed();
    starting = ensureRun(mocha);
    running = true;
    const runner = proceed();
    if (starting) follow(runner);
    return runner;
  });
}

function adaptMocha(Mocha) {
  adaptDeclarations(Mocha);
  adaptLoading(Mocha);
  adaptRunning(Mocha);
}

function adaptCommandLine(helpers) {
  precede(helpers, "handleRequires", (modules = []) => {
    if (begin()) session.recordSettings(modules.flatMap(resolveProjectModule));
  });
  precede(helpers, "runMocha", (_, options) => {
    if (isOurs && !running) options.watch = false;
  });
}

function resolveProjectModule(name) {
  try {
    return [require.resolve(path.resolve(name))];
  } catch {
    return []; // a package's name, and no file of the project
  }
}

exports.session = session;

exports.adapt = function (exported) {
  const library = types.isModuleNamespaceObject(exported) ? exported.default : exported;
  const isMocha = typeof library === "function" && library.prototype?.loadFiles && library.Suite;
  const isCommandLine =
    typeof library === "object" && library !== null && Object.hasOwn(library, "runMocha");
  if ((isMocha || isCommandLine) && !adapted.has(library)) {
    adapted.add(library);
    if (isMocha) adaptMocha(library);
    else adaptCommandLine(library);
  }
  return exported;
};
