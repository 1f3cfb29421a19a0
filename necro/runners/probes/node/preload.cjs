// The start of the Node probe. NODE_OPTIONS loads it into every Node process of a run, and it only
// traces files until a runner starts. Each runner has a module here, and they share session.cjs.
"use strict";

const Module = require("module");
const { isMainThread } = require("worker_threads");

const OLDEST_NODE = 16; // an older one cannot parse the probe, and is left alone

// When a `require` matches `requests`, `adapt` is given its exports and returns what to use.
function onRequire(requests, adapt) {
  const load = Module._load;
  Module._load = function (request) {
    const exported = load.apply(this, arguments);
    return requests.test(request) ? adapt(exported) : exported;
  };
}

function watchMocha() {
  // Before mocha 7, the flag is acted on where we cannot reach it.
  if (/\/_?mocha$/.test(process.argv[1] || ""))
    process.argv = process.argv.filter((word) => word !== "--watch" && word !== "-w");
  onRequire(/(^|\/)(mocha|mocha\/index|run-helpers)(\.c?js)?$/, (exported) =>
    require("./mocha-hooks.cjs").adapt(exported),
  );
}

function watchAll({ isArmed }) {
  require("./children.cjs").keepWatching();
  if (isArmed("mocha")) watchMocha();
  if (isArmed("jest"))
    onRequire(/^jest-config$/, (exported) => require("./jest.cjs").adapt(exported));
  if (isArmed("vitest") && /\/vitest(\.mjs|\/dist\/cli\.js)?$/.test(process.argv[1] || "")) {
    require("./vitest.cjs").watch();
  }
  if (isArmed("node-test")) require("./node-test.cjs").watch();
  if (isArmed("tape"))
    onRequire(/^\.\/lib\/results$/, (exported) => require("./tape.cjs").adapt(exported));
}

const canRunProbe = parseInt(process.versions.node) >= OLDEST_NODE;
if (canRunProbe && process.env.NECRO_USAGE_NODE && process.env.NECRO_USAGE_ROOT)
  require("./usage.cjs").trace();
if (canRunProbe && isMainThread) {
  const session = require("./session.cjs");
  if (session.isMochaWorker()) watchMocha();
  else if (!session.isInsideRunner()) watchAll(session);
}
