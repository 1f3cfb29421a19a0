// tape: follows each test of the process's own harness through the events that it emits.
"use strict";

const { fileURLToPath } = require("url");
const { inspect } = require("util");
const { tapeIsDisarmed } = require("./assertions.cjs");
const { Session, holdsTests, insideRunner } = require("./session.cjs");
const { declaredBy, here } = require("./skips.cjs");

// tape dies with the first exception, so each test stands as failed until it ends.
const NOT_ENDED = "the run stopped before this test ended";

const isOwn = (file) => !/node_modules\//.test(file) && !file.startsWith(__dirname);
const pathOf = (name) => (name.startsWith("file:") ? fileURLToPath(name) : name);

function callingFile() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, sites) => sites, stackTraceLimit: 30 });
  const sites = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const files = sites.map((site) => pathOf(site.getFileName() || ""));
  return files.find((file) => file.startsWith("/") && isOwn(file)) || process.argv[1];
}

function failureOf({ name, actual, expected, error }) {
  const compared = `: expected ${inspect(expected)}, got ${inspect(actual)}`;
  const message = `${name}${actual === undefined && expected === undefined ? "" : compared}`;
  const frames = String(error?.stack).match(/^\s+at .*/gm) ?? [];
  return [message, ...frames].join("\n");
}

function follow(session, test, file, above, state) {
  const titles = [...above, test.name];
  const key = `tape ${state.count++}`;
  let failure;
  const declared = Boolean(test._skip || test._todo) && declaredBy(file, here());
  const record = (outcome, error) => session.case({ file, titles, outcome, error, key, declared });
  const fail = (error) => {
    failure ??= error;
    record(test._todo ? "xfailed" : "failed", failure);
  };
  record("failed", NOT_ENDED);
  state.waiting.add(record);
  test.on("test", (inner) => follow(session, inner, file, titles, state));
  test.on("prerun", () => {
    state.waiting.delete(record);
    state.blame = fail;
  });
  test.on("result", (result) => {
    if (typeof result === "object" && !result.ok && !result.todo) fail(failureOf(result));
  });
  test.on("end", () => {
    if (!failure) record(test._skip ? "skipped" : test._todo ? "xfailed" : "passed");
  });
}

function blameLoading(session, error) {
  const named = String(error?.stack).match(/(?:file:\/\/)?\/[^\n():]+\.\w+/g) ?? [];
  const file = named.map(pathOf).find((path) => isOwn(path) && holdsTests(path));
  if (file) session.unloaded(file, error);
}

exports.adapt = function (Results) {
  if (!Results?.prototype?._watch || insideRunner()) return Results;
  const session = new Session("tape");
  const state = { count: 0, waiting: new Set(), blame: (error) => blameLoading(session, error) };
  session.claim();
  session.start();
  process.on("uncaughtExceptionMonitor", (error) => state.blame(error));

  // Any later harness is one that a test made for its own ends.
  let own;
  const { push } = Results.prototype;
  Results.prototype.push = function (test) {
    if (!own) {
      own = this;
      own.once("done", () => {
        for (const record of state.waiting) record("skipped"); // passed over for test.only
        if (tapeIsDisarmed(test.constructor)) session.disarmed();
        session.end();
      });
    }
    if (this === own) follow(session, test, callingFile(), [], state);
    return push.apply(this, arguments);
  };
  return Results;
};
