// Adds our reporter to vitest's command line. The reporter adjusts the settings before the run.
"use strict";

const path = require("path");
const { Session } = require("./session.cjs");
const { declaredAt } = require("./skips.cjs");

const NOT_A_RUN = /^(list|init|bench|complete|-h|--help|-v|--version|--clearCache)$/;
const UNWANTED_FLAG = /^(-w|--watch(=true)?|--ui|--run)$/;

const session = new Session("vitest");

function adaptSettings(config) {
  session.settings([...config.setupFiles, ...[].concat(config.globalSetup ?? [])]);
  config.snapshotOptions.updateSnapshot = "none";
  config.includeTaskLocation = true;
  config.bail = 0;
  if (session.selecting) config.passWithNoTests = true;
  if (!config.browser?.enabled)
    config.setupFiles = [path.join(__dirname, "vitest-setup.js"), ...config.setupFiles];
}

const errorsOf = (task) => (task.result?.state === "fail" && task.result.errors) || [];
const isMarked = (task) => task.mode === "skip" || task.mode === "todo" || task.fails;

function outcomeOf(test) {
  const state = test.result?.state ?? test.mode;
  if (state === "pass") return test.fails ? "xfailed" : "passed";
  return { fail: "failed", skip: "skipped", todo: "skipped" }[state];
}

// `outer` holds the file and the suites around the test.
function recordTest(file, test, outer) {
  const titles = [...outer.slice(1), test].map(({ name }) => name);
  let outcome = outcomeOf(test);
  if (outcome !== "failed" && !session.wantsTest(file, titles)) return session.leftOut();
  const declared = [...outer, test].some(
    (task) => isMarked(task) && declaredAt(file, task.location?.line),
  );
  const [error] = [...errorsOf(test), ...outer.flatMap(errorsOf)];
  // Tests that a failing hook kept from running are marked as skipped.
  if (error && !declared && (outcome ?? "skipped") === "skipped") outcome = "failed";
  if (outcome) session.case({ file, titles, outcome, declared, error, reason: test.result?.note });
}

function recordSuite(file, suite, outer) {
  for (const task of suite.tasks) {
    if (task.type === "suite") recordSuite(file, task, [...outer, suite]);
    else recordTest(file, task, [...outer, suite]);
  }
  if (errorsOf(suite).length) session.blame(file, errorsOf(suite)[0]);
}

class Reporter {
  #recorded = new Set();
  #ended = false;

  onInit(vitest) {
    this.vitest = vitest;
    new Set([vitest.config, ...vitest.projects.map(({ config }) => config)]).forEach(adaptSettings);
    // Under jsdom and the like, vite serves only the folders on this list.
    for (const project of vitest.projects)
      (project.vite ?? project.server).config.server.fs.allow.push(__dirname);
    const { runFiles } = vitest;
    vitest.runFiles = function (files, ...rest) {
      const wanted = files.filter((file) => session.wantsFile(file.moduleId ?? file[1]));
      return runFiles.call(this, wanted, ...rest);
    };
  }

  onTestModuleEnd({ task }) {
    this.#record(task);
  }

  // The name of this hook up to vitest 2.
  onFinished(_, errors) {
    this.onTestRunEnd(_, errors);
  }

  onTestRunEnd(_, errors = []) {
    if (this.#ended) return;
    this.#ended = true;
    this.vitest.state.getFiles().forEach((file) => this.#record(file));
    for (const error of this.vitest.config.dangerouslyIgnoreUnhandledErrors ? [] : errors) {
      if (error?.VITEST_TEST_PATH) session.blame(error.VITEST_TEST_PATH, error);
    }
    session.end();
  }

  #record(file) {
    if (!file || this.#recorded.has(file.id)) return;
    this.#recorded.add(file.id);
    if (file.meta?.necroDisarmed) session.disarmed();
    recordSuite(file.filepath, file, []);
  }
}

exports.watch = function () {
  const given = process.argv.slice(2);
  const split = given.includes("--") ? given.indexOf("--") : given.length;
  const own = given.slice(0, split).filter((word) => !UNWANTED_FLAG.test(word));
  if (own.some((word, place) => NOT_A_RUN.test(word) && (place === 0 || word.startsWith("-"))))
    return;
  if (own[0] === "watch" || own[0] === "dev") own[0] = "run";
  if (!own.some((word) => /^--reporters?\b/.test(word))) own.push("--reporter=default");
  own.push("--run", `--reporter=${path.join(__dirname, "vitest-reporter.mjs")}`);
  process.argv.splice(2, split, ...own);
  process.env.NECRO_NODE_PROBES = __dirname;
  globalThis[Symbol.for("necro.vitest.reporter")] = Reporter;
  session.claim();
  session.start();
};
