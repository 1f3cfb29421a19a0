// One process's part in a run: its job, which tests it may run, and the records that it writes.
"use strict";

// These are taken at the start, because tests replace them.
const { readFileSync, realpathSync } = require("fs");
const { relative, resolve } = require("path");
const { makeRecordWriter, onRealDisk } = require("./disk.cjs");
const { readTitleShapes } = require("./titles.cjs");
const { describeFailure, escapeRegExp, identifyTest } = require("./wording.cjs");

const TEST_FILE_NAME = /[.\-_](test|spec)\.\w+$/;
const TEST_FILE_TEXT = /(?<![.\w])(test|it|describe|suite|context|specify)(\.\w+)*\s*\(/;

const getJobFile = (runner) =>
  Reflect.get(process.env, `NECRO_JOB_${runner.toUpperCase().replace("-", "_")}`);
const isArmed = (runner) => Boolean(getJobFile(runner));
// The Python probe takes its own variable away from whatever a test starts.
const isInsidePython = () =>
  Boolean(process.env.NECRO_NODE_BESIDE_PYTHON) && !process.env.NECRO_UNITTEST;
const isInsideRunner = () =>
  Boolean(process.env.NECRO_NODE_INSIDE || process.env.PYTEST_CURRENT_TEST) || isInsidePython();
const isMochaWorker = () =>
  process.env.NECRO_NODE_INSIDE === `mocha ${process.ppid}` &&
  /mocha\/lib\/nodejs\/worker\.c?js$/.test(process.argv[1] || "");
const isPlaywrightWorker = () =>
  process.env.NECRO_NODE_INSIDE === `playwright ${process.ppid}` &&
  /playwright\/lib\/(common\/process|worker\/\w+)\.js$/.test(process.argv[1] || "");

function resolveRealPath(file) {
  try {
    return onRealDisk(() => realpathSync(file));
  } catch {
    return resolve(file);
  }
}

function readText(file) {
  try {
    return onRealDisk(() => readFileSync(file, "utf8"));
  } catch {
    return "";
  }
}

// Runners also load helpers that merely lie in the test folder.
const hasTests = (file) => TEST_FILE_NAME.test(file) || TEST_FILE_TEXT.test(readText(file));

class ProbeSession {
  #job;
  #leaveOut;
  #only;
  #write;
  #relativePaths = new Map();
  #titleShapes = new Map();
  #lastCase = new Map();
  #unnamed = 0;
  #hasStarted = false;

  constructor(runner) {
    this.runner = runner;
    this.#job = JSON.parse(readText(getJobFile(runner)));
    this.#write = makeRecordWriter(this.#job.records);
    this.#leaveOut = new Set(this.#job.leave_out);
    this.#only = new Set(this.#job.only);
    this.thorough = this.#job.thorough;
    this.ownAddresses = this.#job.own_addresses;
    this.hasOnly = this.#only.size > 0;
    this.hasSelectors = this.hasOnly || this.#leaveOut.size > 0;
  }

  // From here on, a runner that starts in or below this process is some test's own business.
  claim() {
    process.env.NECRO_NODE_INSIDE = `${this.runner} ${process.pid}`;
  }

  start() {
    this.#hasStarted = true;
    this.#write({ kind: "start", runtime: `node ${process.versions.node.split(".")[0]}` });
    this.#write({ kind: "must_fail", failed: true }); // it stands unless recordDisarmed follows
  }

  end() {
    this.#write({ kind: "end" });
  }

  // Returns `step`, changed so that an error of ours is recorded and the runner goes on.
  guard(step) {
    const session = this;
    return function () {
      try {
        return step.apply(this, arguments);
      } catch (error) {
        session.recordProbeError(error);
      }
    };
  }

  recordProbeError(error) {
    if (!this.#hasStarted) this.start(); // or the runner would count as one that never started
    this.#write({ kind: "probe_error", summary: describeFailure(error, this.#job).summary });
  }

  recordDisarmed() {
    this.#write({ kind: "must_fail", failed: false });
  }

  recordTakenAddress(address) {
    this.hasTakenAddress = true;
    this.#write({ kind: "taken_address", address });
  }

  recordLeftOut() {
    this.#write({ kind: "left_out", count: 1 });
  }

  // Records the project's own files among those that the runner loads by itself.
  recordSettings(paths) {
    for (const path of paths) {
      if (typeof path !== "string") continue;
      const file = this.#toRelative(path);
      if (!/^\.\.\/|(^|\/)node_modules\//.test(file)) this.#write({ kind: "settings", file });
    }
  }

  // `titles` run from the outermost suite to the test. A later record with the same `key` replaces
  // this one. `flaky` says that an earlier attempt failed.
  recordCase({ file, titles, variant, outcome, error, reason, declared, flaky, key }) {
    const record = {
      kind: "case",
      key: key ?? `#${this.#unnamed++}`,
      file: this.#toRelative(file),
      outcome,
      ...this.#identify(file, titles, variant),
    };
    if (outcome === "failed") Object.assign(record, describeFailure(error, this.#job));
    else if (typeof reason === "string") record.summary = reason;
    if (flaky && outcome === "passed") record.flaky = true;
    if (declared) record.declared_in = record.file;
    if (outcome === "passed" || outcome === "failed") this.#lastCase.set(record.file, record);
    this.#write(record);
  }

  // A failure that is no test's, such as a closing hook's, goes to the file's last test.
  // A case of its own would be frozen, and then missed once the failure was fixed.
  blameLastTest(file, error) {
    const last = this.#lastCase.get(this.#toRelative(file));
    if (!last) return this.recordUnloaded(file, error);
    if (last.outcome === "failed") return;
    this.#write(Object.assign(last, { outcome: "failed" }, describeFailure(error, this.#job)));
  }

  recordUnloaded(file, error) {
    // A file frozen as unloaded must later report tests, which a helper never will.
    if (this.thorough && !hasTests(file)) return;
    const failure = describeFailure(error, this.#job);
    this.#write({ kind: "unloaded", file: this.#toRelative(file), ...failure });
  }

  // Returns the selectors of what is left out, each with its file's absolute path.
  listLeftOut() {
    return this.#job.leave_out.map((selector) => `${this.#job.root}/${selector}`);
  }

  isFileLeftOut(file) {
    return this.#leaveOut.has(this.#toRelative(file));
  }

  isFileWanted(file) {
    if (this.isFileLeftOut(file)) return false;
    const name = this.#toRelative(file);
    return !this.hasOnly || this.#only.has(name) || this.#hasOnlyWithPrefix(`${name}::`);
  }

  // Returns a regular expression's source, for the absolute paths that isFileWanted refuses.
  buildUnwantedFilesPattern() {
    const matchAny = (names) =>
      `(?:${names.map((name) => escapeRegExp(`${this.#job.root}/${name}`)).join("|")})$`;
    const leftOut = `^${matchAny(this.#job.leave_out)}`;
    if (!this.hasOnly) return leftOut;
    const wanted = this.#job.only.map((selector) => selector.split("::")[0]);
    return `${leftOut}|^(?!${matchAny(wanted)})`;
  }

  isTestWanted(file, titles, variant) {
    if (!this.hasSelectors) return true;
    const names = this.#listSelectors(file, titles, variant);
    if (names.some((name) => this.#leaveOut.has(name))) return false;
    return !this.hasOnly || names.some((name) => this.#only.has(name));
  }

  isTestLeftOut(file, titles, variant) {
    if (!this.hasSelectors) return false;
    return this.#listSelectors(file, titles, variant).some((name) => this.#leaveOut.has(name));
  }

  hasWantedTestBelow(file, titles) {
    const [, test] = this.#listSelectors(file, titles);
    return this.#hasOnlyWithPrefix(`${test} > `);
  }

  #identify(file, titles, variant) {
    if (!this.#titleShapes.has(file)) this.#titleShapes.set(file, readTitleShapes(readText(file)));
    return identifyTest(titles, this.#job, this.#titleShapes.get(file), variant);
  }

  #listSelectors(file, titles, variant) {
    const { name, params } = this.#identify(file, titles, variant);
    const test = `${this.#toRelative(file)}::${name}`;
    return [this.#toRelative(file), test, test + params];
  }

  #hasOnlyWithPrefix(prefix) {
    return this.#job.only.some((selector) => selector.startsWith(prefix));
  }

  #toRelative(file) {
    if (!this.#relativePaths.has(file))
      this.#relativePaths.set(file, relative(this.#job.root, resolveRealPath(file)));
    return this.#relativePaths.get(file);
  }
}

module.exports = {
  ProbeSession,
  hasTests,
  isArmed,
  isInsideRunner,
  isMochaWorker,
  isPlaywrightWorker,
  readText,
  resolveRealPath,
};
