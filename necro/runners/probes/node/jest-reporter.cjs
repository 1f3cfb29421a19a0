// Records jest's results, with the notes that jest-runner.cjs added to them.
"use strict";

const { session } = require("./jest.cjs");

function readOutcome({ status }, failing) {
  if (status === "passed") return failing ? "xfailed" : "passed";
  return status === "failed" ? "failed" : "skipped";
}

function recordFile({ path: file }, { testResults, testExecError, failureMessage, necro = {} }) {
  const declared = new Set(necro.declared);
  const failing = new Set(necro.failing);
  for (const result of testResults) {
    const titles = [...result.ancestorTitles, result.title];
    const key = JSON.stringify(titles);
    const outcome = readOutcome(result, failing.has(key));
    if (outcome !== "failed" && !session.isTestWanted(file, titles)) {
      session.recordLeftOut();
      continue;
    }
    const error = result.failureMessages[0];
    const flaky = result.invocations > 1;
    session.recordCase({ file, titles, outcome, declared: declared.has(key), error, flaky });
  }
  if (testExecError) {
    const error = failureMessage || testExecError;
    if (testResults.length) session.blameLastTest(file, error);
    else session.recordUnloaded(file, error);
  }
  if (necro.disarmed) session.recordDisarmed();
}

module.exports = class {
  onTestResult = session.guard(recordFile);

  onRunComplete() {
    session.end();
  }
};
