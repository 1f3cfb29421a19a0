// The start of the Node probe. NODE_OPTIONS loads it into every Node process of a run, and it only
// traces files until a runner starts. Each runner has a module here, and they share session.cjs.
"use strict";

const Module = require("module");
const { isMainThread } = require("worker_threads");

const OLDEST_NODE = 16; // an older one cannot parse the probe, and is left alone

// When a `require` matches `requests`, the adapter is given its exports and returns what to use.
function onRequire(requests, adapterFile) {
  const load = Module._load;
  Module._load = function (request, parent) {
    const exported = load.apply(this, arguments);
    if (!requests.test(request)) return exported;
    const { adapt, session } = require(adapterFile);
    return session.guard(adapt)(exported, parent) ?? exported;
  };
}

function watchMocha() {
  // Before mocha 7, the flag is acted on where we cannot reach it.
  if (/\/_?mocha$/.test(process.argv[1] || ""))
    process.argv = process.argv.filter((word) => word !== "--watch" && word !== "-w");
  onRequire(/(^|\/)(mocha|mocha\/index|run-helpers)(\.c?js)?$/, "./mocha-hooks.cjs");
}

function watchPlaywright() {
  const [, program = "", verb] = process.argv;
  if (verb !== "test" || !/\/(\.bin\/playwright|@?playwright(\/[\w-]+)?\/cli\.js)$/.test(program))
    return;
  if (require("./playwright.cjs").watch())
    onRequire(/^\.\.?\/common(\/(configLoader|testLoader|suiteUtils))?$/, "./playwright.cjs");
}

function watchAll({ isArmed }) {
  require("./children.cjs").keepWatching();
  require("./task-runners.cjs").preventReplay();
  if (isArmed("mocha")) watchMocha();
  if (isArmed("jest")) onRequire(/^jest-config$/, "./jest.cjs");
  if (isArmed("vitest") && /\/vitest(\.mjs|\/dist\/cli\.js)?$/.test(process.argv[1] || "")) {
    require("./vitest.cjs").watch();
  }
  if (isArmed("playwright")) watchPlaywright();
  if (isArmed("node-test")) require("./node-test.cjs").watch();
  if (isArmed("tape")) onRequire(/^\.\/lib\/results$/, "./tape.cjs");
}

const canRunProbe = parseInt(process.versions.node) >= OLDEST_NODE;
if (canRunProbe && process.env.NECRO_USAGE_NODE && process.env.NECRO_USAGE_ROOT)
  require("./usage.cjs").trace();
if (canRunProbe && isMainThread) {
  const session = require("./session.cjs");
  if (session.isMochaWorker()) watchMocha();
  else if (session.isPlaywrightWorker()) require("./playwright-worker.cjs").watch();
  else if (!session.isInsideRunner()) watchAll(session);
}
