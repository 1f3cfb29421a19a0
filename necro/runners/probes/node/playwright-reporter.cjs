// Records Playwright's results. It runs after the project's own reporters, and prints nothing.
"use strict";

const { ProbeSession } = require("./session.cjs");
const { isDeclaredAt } = require("./skips.cjs");

const SKIPS = new Set(["skip", "fixme", "fail"]);
const NOT_REACHED = "did not run, because of an earlier failure";

const session = new ProbeSession("playwright");
let hasUnloadedFile = false;

function listTitles(node) {
  if (node._type === "file") return [];
  return [...listTitles(node.parent), node.title].filter(Boolean);
}

// A test runs once in each project, such as a browser. Those are its cases.
function identify(test, project = test.parent.project()) {
  return { file: test._requireFile, titles: listTitles(test), variant: project?.name };
}

// What was thrown has a `value` if it was no Error.
const readError = (error) => error.stack ?? error.message ?? error.value ?? "failed";

function readOutcome({ expectedStatus }, { status }) {
  if (status !== expectedStatus) return "failed";
  return { passed: "passed", failed: "xfailed", skipped: "skipped" }[status];
}

function explainFailure({ status, errors }) {
  if (errors.length) return errors.map(readError).join("\n");
  return status === "passed" ? "was expected to fail, but passed" : NOT_REACHED;
}

// A retry replaces the record of the attempt before it.
function recordTest(test, result) {
  const { file, titles, variant } = identify(test);
  const outcome = readOutcome(test, result);
  if (outcome !== "failed" && !session.isTestWanted(file, titles, variant)) return;
  const skips = test.annotations.filter(({ type }) => SKIPS.has(type));
  session.recordCase({
    file,
    titles,
    variant,
    outcome,
    key: test.id,
    error: outcome === "failed" && explainFailure(result),
    reason: skips[0]?.description,
    declared: skips.some(({ location: at }) => at?.file === file && isDeclaredAt(file, at.line)),
    flaky: test.results.some(({ errors }) => errors.length > 0),
  });
}

// Playwright says nothing of the tests that a test.only has put aside.
function recordPassedOver(tests, focused) {
  for (const test of tests.filter((each) => !focused.has(each))) {
    const project = { name: test.titlePath()[1] };
    const reason = "another test is marked .only";
    session.recordCase({ ...identify(test, project), outcome: "skipped", reason, key: test.id });
  }
}

function recordUnloaded(file, error) {
  hasUnloadedFile = true;
  console.error(readError(error));
  session.recordUnloaded(file, readError(error));
}

class PlaywrightReporter {
  #tests = [];
  #errors = []; // those of no test: a web server's, the global setup's or a worker's
  #settingsFile;
  #lastFile;

  printsToStdio() {
    return false;
  }

  onBegin(config, suite) {
    this.#settingsFile = config.configFile || config.rootDir;
    this.#tests = suite.allTests();
  }

  onTestEnd(test, result) {
    recordTest(test, result);
    if (result.status === "passed") this.#lastFile = test._requireFile;
  }

  onError(error) {
    this.#errors.push(readError(error));
  }

  onEnd({ status }) {
    if (status === "interrupted" || session.hasTakenAddress) return;
    for (const test of this.#tests.filter(({ results }) => !results.length))
      recordTest(test, { status: "skipped", errors: [] });
    const [error] = this.#errors.filter((text) => !/^(Error: )?No tests found/.test(text));
    if (error && this.#lastFile) session.blameLastTest(this.#lastFile, error);
    else if (error && !session.thorough) session.recordUnloaded(this.#settingsFile, error);
    // A freeze must not take a run that never reached its tests for the list of them.
    if (!(error && session.thorough && !this.#tests.length)) session.end();
    if (hasUnloadedFile) return { status: "failed" };
  }
}

for (const hook of ["onBegin", "onTestEnd", "onError", "onEnd"])
  PlaywrightReporter.prototype[hook] = session.guard(PlaywrightReporter.prototype[hook]);

module.exports = {
  default: PlaywrightReporter,
  identify,
  recordPassedOver,
  recordUnloaded,
  session,
};
