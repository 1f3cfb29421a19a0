// Adds our reporter to vitest's command line. The reporter adjusts the settings before the run.
"use strict";

const path = require("path");
const { ProbeSession } = require("./session.cjs");
const { isDeclaredAt } = require("./skips.cjs");

const NOT_A_RUN = /^(list|init|bench|complete|-h|--help|-v|--version|--clearCache)$/;
const UNWANTED_FLAG = /^(-w|--watch(=true)?|--ui|--run)$/;
// vitest wants a module for a reporter. In browser mode, it refuses a file outside the project.
const REPORTER =
  "data:text/javascript,export default globalThis[Symbol.for('necroVitestReporter')]";

const session = new ProbeSession("vitest");

function adaptSettings(config) {
  session.recordSettings([...config.setupFiles, ...[].concat(config.globalSetup ?? [])]);
  config.snapshotOptions.updateSnapshot = "none";
  config.includeTaskLocation = true;
  config.bail = 0;
  // It would write the new floor into the pinned config. The floor that is there still applies.
  if (config.coverage?.thresholds) config.coverage.thresholds.autoUpdate = false;
  if (session.hasSelectors) config.passWithNoTests = true;
  if (!process.env.CI) config.allowOnly = false; // with CI set, that is vitest's own default
  // A run has no display to open a browser's window on.
  if (config.browser?.enabled) Object.assign(config.browser, { headless: true, ui: false });
  else config.setupFiles = [path.join(__dirname, "vitest-setup.js"), ...config.setupFiles];
}

function adaptBrowser(project) {
  const { browser, config } = project;
  const setup = path.join(__dirname, "vitest-browser-setup.js");
  if (!browser?.vite || config.setupFiles.includes(setup)) return;
  browser.vite.config.server.fs.allow.push(__dirname);
  project.provide?.("necroLeftOut", session.listLeftOut());
  config.setupFiles = [setup, ...config.setupFiles];
}

const getServer = (project) => project.vite ?? project.server;
const isSkipOrFailing = (task) => task.mode === "skip" || task.mode === "todo" || task.fails;

function listErrors({ result }) {
  if (result?.state !== "fail") return [];
  return result.errors || [];
}

function readOutcome(test) {
  const state = test.result?.state ?? test.mode;
  if (state === "pass") return test.fails ? "xfailed" : "passed";
  return { fail: "failed", skip: "skipped", todo: "skipped" }[state];
}

// `outer` holds the file and the suites around the test.
function recordTest(file, test, outer) {
  const titles = [...outer.slice(1), test].map(({ name }) => name);
  let outcome = readOutcome(test);
  if (outcome !== "failed" && !session.isTestWanted(file, titles)) return session.recordLeftOut();
  const declared = [...outer, test].some(
    (task) => isSkipOrFailing(task) && isDeclaredAt(file, task.location?.line),
  );
  const [error] = [...listErrors(test), ...outer.flatMap(listErrors)];
  // Tests that a failing hook kept from running are marked as skipped.
  if (error && !declared && (!outcome || outcome === "skipped")) outcome = "failed";
  const { note: reason, retryCount } = test.result ?? {};
  if (outcome)
    session.recordCase({ file, titles, outcome, declared, error, reason, flaky: retryCount > 0 });
}

function recordSuite(file, suite, outer) {
  for (const task of suite.tasks) {
    if (task.type === "suite") recordSuite(file, task, [...outer, suite]);
    else recordTest(file, task, [...outer, suite]);
  }
  if (listErrors(suite).length) session.blameLastTest(file, listErrors(suite)[0]);
}

// vite reads each file in this process, and bundles the config, so only it knows who imported what.
// Of a test in a browser, it is the only witness.
function traceImports(project) {
  const { noteImportBy } = require("./usage.cjs");
  const { config, moduleGraph } = project.browser?.vite ?? getServer(project);
  for (const file of config.configFileDependencies ?? []) noteImportBy(file, config.configFile);
  for (const { id, importers, transformResult } of moduleGraph.idToModuleMap.values()) {
    if (id.startsWith(`${config.cacheDir}/`)) continue; // installed packages, bundled
    if (!/\.[cm]?[jt]sx?$/.test(id)) importers.forEach(({ file }) => noteImportBy(id, file));
    else if (project.browser && transformResult) noteImportBy(id);
  }
}

class VitestReporter {
  #recorded = new Set();
  #ended = false;

  onInit(vitest) {
    this.vitest = vitest;
    new Set([vitest.config, ...vitest.projects.map(({ config }) => config)]).forEach(adaptSettings);
    // Under jsdom and the like, vite serves only the folders on this list.
    for (const project of vitest.projects) {
      getServer(project).config.server.fs.allow.push(__dirname);
      adaptBrowser(project); // vitest 2 has started its server by now
    }
    const { runFiles } = vitest;
    vitest.runFiles = function (files, ...rest) {
      const wanted = files.filter((file) => session.isFileWanted(file.moduleId ?? file[1]));
      return runFiles.call(this, wanted, ...rest);
    };
  }

  onBrowserInit(project) {
    adaptBrowser(project);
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
    if (!this.vitest.config.dangerouslyIgnoreUnhandledErrors) {
      for (const error of errors) {
        if (error?.VITEST_TEST_PATH) session.blameLastTest(error.VITEST_TEST_PATH, error);
      }
    }
    if (process.env.NECRO_USAGE_NODE) this.vitest.projects.forEach(traceImports);
    session.end();
  }

  #record(file) {
    if (!file || this.#recorded.has(file.id)) return;
    this.#recorded.add(file.id);
    if (file.meta?.necroDisarmed) session.recordDisarmed();
    recordSuite(file.filepath, file, []);
  }
}

for (const hook of ["onInit", "onBrowserInit", "onTestModuleEnd", "onTestRunEnd"])
  VitestReporter.prototype[hook] = session.guard(VitestReporter.prototype[hook]);

exports.watch = function () {
  const args = process.argv.slice(2);
  const ownCount = args.includes("--") ? args.indexOf("--") : args.length;
  const own = args.slice(0, ownCount).filter((word) => !UNWANTED_FLAG.test(word));
  if (own.some((word, place) => NOT_A_RUN.test(word) && (place === 0 || word.startsWith("-"))))
    return;
  if (own[0] === "watch" || own[0] === "dev") own[0] = "run";
  if (!own.some((word) => /^--reporters?\b/.test(word))) own.push("--reporter=default");
  own.push("--run", `--reporter=${REPORTER}`);
  process.argv.splice(2, ownCount, ...own);
  process.env.NECRO_NODE_PROBES = __dirname;
  globalThis[Symbol.for("necroVitestReporter")] = VitestReporter;
  session.claim();
  session.start();
};
