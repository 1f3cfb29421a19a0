// Playwright's main process: its command line, the settings that it reads, and the tests it loads.
"use strict";

const {
  identify,
  recordPassedOver,
  recordUnloaded,
  session,
} = require("./playwright-reporter.cjs");
const { guardWebServers } = require("./playwright-servers.cjs");
const { escapeRegExp } = require("./wording.cjs");

const NOT_A_RUN = /^(--list|-h|--help)$/;
// These wait for a person, or run only some of the tests.
const UNWANTED_FLAG = /^--(ui|last-failed)$|^--(debug|only-changed|ui-host|ui-port)(=|$)/;
const TAKES_VALUE = /^--(only-changed|ui-host|ui-port)$/;

let projects = [];

// A project that prepares for others, or cleans up after them, runs whichever of them is wanted.
const servesOthers = (project) =>
  projects.some(({ deps, teardown }) => deps.includes(project) || teardown === project);

function ignoreUnwantedFiles(project) {
  let pattern = session.buildUnwantedFilesPattern();
  if (servesOthers(project)) pattern = `^(?:${session.listLeftOut().map(escapeRegExp).join("|")})$`;
  project.project.testIgnore = [project.project.testIgnore, new RegExp(pattern)].flat();
}

function adaptSettings(settings) {
  const { config, configCLIOverrides: forWorkers } = settings;
  ({ projects } = settings);
  session.recordSettings([
    config.configFile,
    ...(settings.globalSetups ?? [config.globalSetup]),
    ...(settings.globalTeardowns ?? [config.globalTeardown]),
  ]);
  for (const each of [config, forWorkers])
    Object.assign(each, { updateSnapshots: "none", maxFailures: 0 });
  if (process.platform === "linux" && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY)
    forWorkers.use = { ...forWorkers.use, headless: true };
  if (session.hasSelectors) projects.forEach(ignoreUnwantedFiles);
  config.reporter = [...config.reporter, [require.resolve("./playwright-reporter.cjs")]];
  guardWebServers(settings, session);
}

function keepTests(suite, isKept) {
  suite._entries = suite._entries.filter((entry) =>
    entry._entries ? keepTests(entry, isKept) : isKept(entry),
  );
  return suite._entries.length > 0;
}

function leaveOutTests(suite, project) {
  keepTests(suite, (test) => {
    const { file, titles, variant } = identify(test, project.project);
    const isKept = servesOthers(project)
      ? !session.isTestLeftOut(file, titles, variant)
      : session.isTestWanted(file, titles, variant);
    if (!isKept) session.recordLeftOut();
    return isKept;
  });
}

async function loadSettings(load, ...args) {
  const settings = await load(...args);
  if (settings) session.guard(adaptSettings)(settings);
  return settings;
}

// Each stands in for Playwright's function of that name, which is its first argument.
const REPLACEMENTS = {
  loadConfigFromFile: loadSettings,
  loadConfigFromFileRestartIfNeeded: loadSettings,

  // One file that does not load would stop them all.
  async loadTestFile(load, file, settings) {
    const errors = [];
    const suite = await load(file, settings, errors);
    if (errors.length) {
      suite._entries = [];
      session.guard(recordUnloaded)(file, errors[0]);
    }
    return suite;
  },

  bindFileSuiteToProject(bind, project, ...rest) {
    const suite = bind(project, ...rest);
    if (session.hasSelectors) session.guard(leaveOutTests)(suite, project);
    return suite;
  },

  filterOnly(filter, suite) {
    const before = suite.allTests();
    filter(suite);
    session.guard(recordPassedOver)(before, new Set(suite.allTests()));
  },
};
const MODULES = new Set(["configLoader", "testLoader", "suiteUtils"]);

// Newer versions bundle the three modules into one, as its properties.
function adapt(library) {
  return new Proxy(library, {
    get(target, name) {
      const value = target[name];
      if (value && MODULES.has(name)) return adapt(value);
      if (!value || !Object.hasOwn(REPLACEMENTS, name)) return value;
      return (...args) => REPLACEMENTS[name](value, ...args);
    },
  });
}

function dropUnwantedFlags(words) {
  const isValue = (word, place) => TAKES_VALUE.test(words[place - 1]) && !word.startsWith("-");
  return words.filter((word, place) => !UNWANTED_FLAG.test(word) && !isValue(word, place));
}

exports.session = session;

exports.adapt = (library, parent) =>
  /\/playwright\/lib\//.test(parent?.filename) ? adapt(library) : library;

// Returns false if this call of `playwright test` runs no test.
exports.watch = function () {
  const args = process.argv.slice(3);
  if (args.some((word) => NOT_A_RUN.test(word))) return false;
  const added = session.hasSelectors ? ["--pass-with-no-tests"] : [];
  process.argv.splice(3, args.length, ...added, ...dropUnwantedFlags(args));
  delete process.env.PWDEBUG;
  delete process.env.PWPAUSE;
  delete process.env.PWTEST_WATCH;
  process.env.PLAYWRIGHT_HTML_OPEN = process.env.PW_TEST_HTML_REPORT_OPEN = "never";
  session.claim();
  session.start();
  return true;
};
