// mocha, watched through its own classes, so that the script's reporter and flags stay as they are.
"use strict";

const path = require("path");
const { types } = require("util");
const { assertIsDisarmed, chaiIsDisarmed, mochaIsDisarmed } = require("./assertions.cjs");
const { Session, holdsTests, insideRunner, isMochaWorker } = require("./session.cjs");
const { declaredBy, here } = require("./skips.cjs");

const session = new Session("mocha");
const adapted = new WeakSet();
const traces = new WeakMap(); // suite or test -> where it was declared
const unreported = new WeakSet(); // tests that are left out, or that stand for a file
const runs = new WeakMap(); // root suite -> Run
const firstAttempts = new WeakMap(); // a retry -> the test
const interfaces = new WeakMap(); // Mocha -> the name of its interface, such as "tdd"
let ours = isMochaWorker();
let open = false;
let running = false;
let lastSkip;

const lineage = (node) => (node.parent ? [...lineage(node.parent), node] : [node]);
const titlesOf = (test) =>
  lineage(test)
    .slice(1)
    .map(({ title }) => title);
const fileOf = (node) =>
  lineage(node)
    .reverse()
    .find(({ file }) => file)?.file ?? "";

// False for a mocha that a test has started.
function begin() {
  ours ||= !insideRunner();
  if (!ours || running) return false;
  session.claim();
  if (!open) session.start();
  open = true;
  return true;
}

class Run {
  tests = [];
  keys = new Map(); // each test that has an outcome
  failed = new Set();

  record(attempt, outcome, rest) {
    const test = firstAttempts.get(attempt) ?? attempt;
    if (unreported.has(test) || this.failed.has(test)) return;
    if (outcome === "failed") this.failed.add(test);
    if (!this.keys.has(test)) this.keys.set(test, String(this.keys.size));
    session.case({
      file: fileOf(test),
      titles: titlesOf(test),
      outcome,
      key: this.keys.get(test),
      ...rest,
    });
  }

  skip(test) {
    const file = fileOf(test);
    const marks = lineage(test)
      .filter((node) => node.pending)
      .map((node) => traces.get(node));
    const declared = [...marks, lastSkip].some((trace) => trace && declaredBy(file, trace));
    this.record(test, "skipped", { declared });
  }

  // A hook's failure is that of the tests that it stops, or else of the last one that ran.
  fail(runnable, error) {
    if (runnable.type === "test") return this.record(runnable, "failed", { error });
    const below = this.tests.filter((test) => lineage(test).includes(runnable.parent));
    const stopped = runnable.type === "hook" ? this.unreached(below) : [];
    const blamed = stopped.length ? stopped : [...this.keys.keys()].slice(-1);
    for (const test of blamed) this.record(test, "failed", { error });
  }

  unreached(tests) {
    return tests.filter((test) => !this.keys.has(test) && (!this.grep || this.grep(test)));
  }

  follow(runner, Mocha) {
    this.grep = (test) => test.fullTitle().search(runner._grep) >= 0 !== Boolean(runner._invert);
    runner.on("pass", (test) => this.record(test, "passed"));
    runner.on("pending", (test) => this.skip(test));
    runner.on("fail", (runnable, error) => this.fail(runnable, error));
    runner.prependListener("end", () => {
      // A run may stop at a failure. Otherwise an `only`, or an abort, passed over these.
      if (session.thorough ? !runner._abort : !this.failed.size)
        this.unreached(this.tests).forEach((test) => this.record(test, "skipped"));
      if (assertIsDisarmed() || chaiIsDisarmed() || mochaIsDisarmed(Mocha)) session.disarmed();
    });
  }
}

function runOf(mocha) {
  if (runs.has(mocha.suite)) return runs.get(mocha.suite);
  const setup = [].concat(mocha.options.file ?? []).map((file) => path.resolve(file));
  const isSetup = (file) =>
    !session.leavesOutFile(file) && (setup.includes(file) || !holdsTests(file));
  mocha.files = mocha.files.filter((file) => session.wantsFile(file) || isSetup(file));
  mocha.options.bail = false;
  mocha.suite.bail(false);
  if (session.selecting) mocha.options.failZero = false;
  return runs.set(mocha.suite, new Run()).get(mocha.suite);
}

// One file that does not load would stop them all. It becomes a failing test instead.
function standIn(Mocha, mocha, file, error) {
  session.unloaded(file, error);
  const { suite } = mocha;
  const others = (node) => path.resolve(fileOf(node)) !== path.resolve(file);
  [suite.suites, suite.tests] = [suite.suites.filter(others), suite.tests.filter(others)];
  runOf(mocha).tests = runOf(mocha).tests.filter(others);
  // A throw inside describe() leaves the interface inside that suite.
  mocha.ui(interfaces.get(mocha));
  const test = new Mocha.Test(`loading ${path.relative("", file)}`, () => Promise.reject(error));
  unreported.add(Object.assign(test, { file }));
  suite.addTest(test);
}

function replace(object, name, replacement) {
  const original = object[name];
  object[name] = function (...args) {
    return replacement(this, () => original.apply(this, args), ...args);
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
  precede(Suite.prototype, "addSuite", (suite) => traces.set(suite, here()));
  precede(Runnable.prototype, "skip", () => (lastSkip = here()));
  precede(Runnable.prototype, "run", () => (lastSkip = undefined));
  replace(Suite.prototype, "addTest", (suite, proceed, test) => {
    const result = proceed();
    const run = runs.get(lineage(suite)[0]);
    if (!run || unreported.has(test)) return result;
    if (test.pending) traces.set(test, here());
    if (session.wantsTest(fileOf(test), titlesOf(test))) {
      run.tests.push(test);
    } else {
      unreported.add(suite.tests.pop());
      session.leftOut();
    }
    return result;
  });
}

function adaptLoading(Mocha) {
  replace(Mocha.prototype, "loadFilesAsync", async (mocha, proceed) => {
    if (!begin()) return proceed();
    runOf(mocha);
    const { files } = mocha;
    for (const file of files) {
      mocha.files = [file];
      await proceed().catch((error) => standIn(Mocha, mocha, file, error));
    }
    mocha.files = files;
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
        standIn(Mocha, mocha, file, error);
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
      running = open = false;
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
    starting = runOf(mocha);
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
    if (begin()) session.settings(modules.flatMap(projectModule));
  });
  precede(helpers, "runMocha", (_, options) => {
    if (ours && !running) options.watch = false;
  });
}

function projectModule(name) {
  try {
    return [require.resolve(path.resolve(name))];
  } catch {
    return [];
  }
}

exports.adapt = function (exported) {
  const library = types.isModuleNamespaceObject(exported) ? exported.default : exported;
  const isMocha = typeof library === "function" && library.prototype?.loadFiles && library.Suite;
  const isCommandLine =
    typeof library === "object" && library !== null && Object.hasOwn(library, "runMocha");
  if ((isMocha || isCommandLine) && !adapted.has(library)) {
    adapted.add(library);
    (isMocha ? adaptMocha : adaptCommandLine)(library);
  }
  return exported;
};
