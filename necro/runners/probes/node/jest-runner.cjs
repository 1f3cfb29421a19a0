// Wraps the project's own test runner, outside the sandbox, to leave tests out and see who skips them.
"use strict";

const { assertIsDisarmed, expectIsDisarmed } = require("./assertions.cjs");
const { session } = require("./jest.cjs");
const { declaredBy } = require("./skips.cjs");

class FileWatch {
  constructor(file) {
    this.file = file;
    this.suiteTraces = new Map();
    this.notes = { declared: [], failing: [], disarmed: false };
  }

  hear(event, state, expect) {
    if (event.name === "start_describe_definition") {
      this.suiteTraces.set(state.currentDescribeBlock, event.asyncError);
    } else if (event.name === "run_start") {
      this.visit(state.rootDescribeBlock, [], false);
    } else if (event.name === "run_finish") {
      this.notes.disarmed = assertIsDisarmed() || expectIsDisarmed(expect);
    }
  }

  visit(suite, outer, inDeclaredSkip) {
    for (const child of suite.children) {
      const titles = [...outer, child.name];
      const marked = child.mode === "skip" || child.mode === "todo" || child.failing;
      const trace = this.suiteTraces.get(child) ?? child.asyncError;
      const declared = inDeclaredSkip || (marked && declaredBy(this.file, trace));
      if (child.children) {
        this.visit(child, titles, declared);
        continue;
      }
      if (declared) this.notes.declared.push(JSON.stringify(titles));
      if (child.failing) this.notes.failing.push(JSON.stringify(titles));
      if (!session.wantsTest(this.file, titles)) child.mode = "skip";
    }
  }
}

module.exports = async function (run, project, environment, runtime, file, ...rest) {
  const watch = new FileWatch(file);
  const handle = environment.handleTestEvent;
  environment.handleTestEvent = function (event, state) {
    watch.hear(event, state, environment.global.expect);
    return handle?.call(this, event, state);
  };
  const exported = require(project.ownTestRunner);
  const result = await (exported.default ?? exported)(
    run,
    project,
    environment,
    runtime,
    file,
    ...rest,
  );
  return Object.assign(result, { necro: watch.notes });
};
