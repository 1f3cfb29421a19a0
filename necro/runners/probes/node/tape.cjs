// tape: follows each test of the process's own harness through the events that it emits.
"use strict";

const { fileURLToPath } = require("url");
const { inspect } = require("util");
const { isTapeDisarmed } = require("./assertions.cjs");
const { ProbeSession, hasTests, isInsideRunner } = require("./session.cjs");
const { isDeclaredBy, captureTrace } = require("./skips.cjs");

// tape dies with the first exception, so each test stands as failed until it ends.
const NOT_ENDED = "the run stopped before this test ended";

const session = new ProbeSession("tape");

const isOwn = (file) => !/node_modules\//.test(file) && !file.startsWith(__dirname);
const toPath = (name) => (name.startsWith("file:") ? fileURLToPath(name) : name);

function findCallingFile() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, sites) => sites, stackTraceLimit: 30 });
  const sites = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const files = sites.map((site) => toPath(site.getFileName() || ""));
  return files.find((file) => file.startsWith("/") && isOwn(file)) || process.argv[1];
}

function formatFailure({ name, actual, expected, error }) {
  let message = `${name}`;
  if (actual !== undefined || expected !== undefined)
    message += `: expected ${inspect(expected)}, got ${inspect(actual)}`;
  const frames = String(error?.stack).match(/^\s+at .*/gm) ?? [];
  return [message, ...frames].join("\n");
}

function follow(test, file, outerTitles, state) {
  const titles = [...outerTitles, test.name];
  const key = `tape ${state.count++}`;
  let failure;
  const declared = Boolean(test._skip || test._todo) && isDeclaredBy(file, captureTrace());
  const record = (outcome, error) =>
    session.recordCase({ file, titles, outcome, error, key, declared });
  const fail = (error) => {
    failure ??= error;
    record(test._todo ? "xfailed" : "failed", failure);
  };
  record("failed", NOT_ENDED);
  state.waiting.add(record);
  test.on("test", (inner) => follow(inner, file, titles, state));
  test.on("prerun", () => {
    state.waiting.delete(record);
    state.blame = fail;
  });
  test.on("result", (result) => {
    if (typeof result === "object" && !result.ok && !result.todo) fail(formatFailure(result));
  });
  test.on("end", () => {
    if (failure) return;
    if (test._skip) record("skipped");
    else if (test._todo) record("xfailed");
    else record("passed");
  });
}

function blameLoading(error) {
  const named = String(error?.stack).match(/(?:file:\/\/)?\/[^\n():]+\.\w+/g) ?? [];
  const file = named.map(toPath).find((path) => isOwn(path) && hasTests(path));
  if (file) session.recordUnloaded(file, error);
}

function endRun(Test, state) {
  for (const record of state.waiting) record("skipped"); // passed over for test.only
  if (isTapeDisarmed(Test)) session.recordDisarmed();
  session.end();
}

exports.session = session;

exports.adapt = function (Results) {
  if (!Results?.prototype?._watch || isInsideRunner()) return Results;
  const state = { count: 0, waiting: new Set(), blame: (error) => blameLoading(error) };
  session.claim();
  session.start();
  process.on("uncaughtExceptionMonitor", (error) => state.blame(error));

  // Any later harness is one that a test made for its own ends.
  let firstHarness;
  const track = session.guard((harness, test) => {
    if (!firstHarness) {
      firstHarness = harness;
      harness.once("done", () => session.guard(endRun)(test.constructor, state));
    }
    if (harness === firstHarness) follow(test, findCallingFile(), [], state);
  });
  const { push } = Results.prototype;
  Results.prototype.push = function (test) {
    track(this, test);
    return push.apply(this, arguments);
  };
  return Results;
};
