"use strict";

const { session } = require("./jest.cjs");

function outcomeOf({ status }, failing) {
  if (status === "passed") return failing ? "xfailed" : "passed";
  return status === "failed" ? "failed" : "skipped";
}

module.exports = class {
  onTestResult({ path: file }, { testResults, testExecError, failureMessage, necro = {} }) {
    const [declared, failing] = [new Set(necro.declared), new Set(necro.failing)];
    for (const result of testResults) {
      const titles = [...result.ancestorTitles, result.title];
      const key = JSON.stringify(titles);
      const outcome = outcomeOf(result, failing.has(key));
      if (outcome !== "failed" && !session.wantsTest(file, titles)) session.leftOut();
      else
        session.case({
          file,
          titles,
          outcome,
          declared: declared.has(key),
          error: result.failureMessages[0],
        });
    }
    if (testExecError) {
      const error = failureMessage || testExecError;
      if (testResults.length) session.blame(file, error);
      else session.unloaded(file, error);
    }
    if (necro.disarmed) session.disarmed();
  }

  onRunComplete() {
    session.end();
  }
};
