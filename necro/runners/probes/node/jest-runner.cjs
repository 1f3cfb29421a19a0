// Wraps the project's own test runner, outside jest's sandbox, to leave tests out and to see which
// file skips them.
"use strict";

const { isAssertDisarmed, isExpectDisarmed } = require("./assertions.cjs");
const { session } = require("./jest.cjs");
const { isDeclaredBy } = require("./skips.cjs");

class JestFileWatcher {
  constructor(file) {
    this.file = file;
    this.suiteTraces = new Map();
    this.notes = { declared: [], failing: [], disarmed: false };
  }

  onEvent(event, state, expect) {
    if (event.name === "start_describe_definition") {
      this.suiteTraces.set(state.currentDescribeBlock, event.asyncError);
    } else if (event.name === "run_start") {
      this.visit(state.rootDescribeBlock, [], false);
    } else if (event.name === "run_finish") {
      this.notes.disarmed = isAssertDisarmed() || isExpectDisarmed(expect);
    }
  }

  visit(suite, outerTitles, inDeclaredSkip) {
    for (const child of suite.children) {
      const titles = [...outerTitles, child.name];
      const isSkipOrFailing = child.mode === "skip" || child.mode === "todo" || child.failing;
      const trace = this.suiteTraces.get(child) ?? child.asyncError;
      const declared = inDeclaredSkip || (isSkipOrFailing && isDeclaredBy(this.file, trace));
      if (child.children) {
        this.visit(child, titles, declared);
        continue;
      }
      if (declared) this.notes.declared.push(JSON.stringify(titles));
      if (child.failing) this.notes.failing.push(JSON.stringify(titles));
      if (!session.isTestWanted(this.file, titles)) child.mode = "skip";
    }
  }
}

module.exports = async function (run, project, environment, runtime, file, ...rest) {
  const watcher = new JestFileWatcher(file);
  const onEvent = session.guard(watcher.onEvent.bind(watcher));
  const handle = environment.handleTestEvent;
  environment.handleTestEvent = function (event, state) {
    onEvent(event, state, environment.global.expect);
    return handle?.call(this, event, state);
  };
  const exported = require(project.ownTestRunner);
  const runFile = exported.default ?? exported;
  const result = await runFile(run, project, environment, runtime, file, ...rest);
  return Object.assign(result, { necro: watcher.notes });
};
