// Adds our reporter and test runner to the settings that jest has just read, whoever started it.
"use strict";

const { ProbeSession, isInsideRunner } = require("./session.cjs");

const NOT_A_RUN = ["showConfig", "listTests", "clearCache"];
const EVERY_TEST_ONCE = { watch: false, watchAll: false, onlyChanged: false, onlyFailures: false };

const session = new ProbeSession("jest");

function adaptProject(project) {
  session.recordSettings([
    ...project.setupFiles,
    ...project.setupFilesAfterEnv,
    project.globalSetup,
    project.globalTeardown,
  ]);
  const ignored = session.hasSelectors ? [session.buildUnwantedFilesPattern()] : [];
  return Object.freeze({
    ...project,
    testPathIgnorePatterns: [...project.testPathIgnorePatterns, ...ignored],
    testRunner: require.resolve("./jest-runner.cjs"),
    ownTestRunner: project.testRunner,
  });
}

function adaptRun(run) {
  return Object.freeze({
    ...run,
    ...EVERY_TEST_ONCE,
    ci: true,
    updateSnapshot: "none",
    bail: 0,
    passWithNoTests: session.hasSelectors || run.passWithNoTests,
    reporters: [
      ...(run.reporters ?? [["default", {}]]),
      [require.resolve("./jest-reporter.cjs"), {}],
    ],
  });
}

function adaptSettings(settings) {
  return {
    ...settings,
    configs: settings.configs.map(adaptProject),
    globalConfig: adaptRun(settings.globalConfig),
  };
}

exports.session = session;

exports.adapt = function (library) {
  async function readConfigs(argv, ...rest) {
    if (isInsideRunner() || NOT_A_RUN.some((flag) => argv[flag]))
      return library.readConfigs(argv, ...rest);
    session.claim();
    session.start();
    // jest looks at these again after the run, and would then never set its exit code.
    Object.assign(argv, { watch: false, watchAll: false });
    const settings = await library.readConfigs(argv, ...rest);
    return session.guard(adaptSettings)(settings) ?? settings;
  }
  return new Proxy(library, {
    get: (target, name) => (name === "readConfigs" ? readConfigs : target[name]),
  });
};
