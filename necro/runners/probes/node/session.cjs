// One process's part in a run: its job, which tests it may run, and the records that it writes.
"use strict";

// Taken now, because tests replace these.
const { openSync, readFileSync, realpathSync, writeSync } = require("fs");
const { relative, resolve } = require("path");
const { stringify } = JSON;
const { describeFailure, escaped, identify } = require("./wording.cjs");

const TEST_FILE_NAME = /[.\-_](test|spec)\.\w+$/;
const TEST_FILE_TEXT = /(?<![.\w])(test|it|describe|suite|context|specify)(\.\w+)*\s*\(/;

const jobFile = (runner) =>
  Reflect.get(process.env, `NECRO_JOB_${runner.toUpperCase().replace("-", "_")}`);
const isArmed = (runner) => Boolean(jobFile(runner));
// The Python probe takes its own variable away from whatever a test starts.
const insidePython = () =>
  Boolean(process.env.NECRO_NODE_BESIDE_PYTHON) && !process.env.NECRO_UNITTEST;
const insideRunner = () =>
  Boolean(process.env.NECRO_NODE_INSIDE || process.env.PYTEST_CURRENT_TEST) || insidePython();
const isMochaWorker = () =>
  process.env.NECRO_NODE_INSIDE === `mocha ${process.ppid}` &&
  /mocha\/lib\/nodejs\/worker\.c?js$/.test(process.argv[1] || "");

function realPath(file) {
  try {
    return realpathSync(file);
  } catch {
    return resolve(file);
  }
}

function textOf(file) {
  try {
    return readFileSync(file, "utf8");
  } catch {
    return "";
  }
}

// Runners also load helpers that merely lie in the test folder.
const holdsTests = (file) => TEST_FILE_NAME.test(file) || TEST_FILE_TEXT.test(textOf(file));

class Session {
  #job;
  #leaveOut;
  #only;
  #output;
  #names = new Map();
  #lastCase = new Map();
  #unnamed = 0;

  constructor(runner) {
    this.runner = runner;
    this.#job = JSON.parse(readFileSync(jobFile(runner), "utf8"));
    this.#leaveOut = new Set(this.#job.leave_out);
    this.#only = new Set(this.#job.only);
    this.thorough = this.#job.thorough;
    this.narrowed = this.#only.size > 0;
    this.selecting = this.narrowed || this.#leaveOut.size > 0;
  }

  // From here on, a runner that starts in or below this process is some test's own business.
  claim() {
    process.env.NECRO_NODE_INSIDE = `${this.runner} ${process.pid}`;
  }

  start() {
    this.#write({ kind: "start", runtime: `node ${process.versions.node.split(".")[0]}` });
    this.#write({ kind: "must_fail", failed: true });
  }

  end() {
    this.#write({ kind: "end" });
  }

  disarmed() {
    this.#write({ kind: "must_fail", failed: false });
  }

  leftOut() {
    this.#write({ kind: "left_out", count: 1 });
  }

  settings(files) {
    for (const file of files
      .filter((name) => typeof name === "string")
      .map((name) => this.#name(name))) {
      if (!/^\.\.\/|(^|\/)node_modules\//.test(file)) this.#write({ kind: "settings", file });
    }
  }

  // `titles` run from the outermost suite to the test. A second record with one `key` replaces the first.
  case({ file, titles, outcome, error, reason, declared, key = `#${this.#unnamed++}` }) {
    const record = {
      kind: "case",
      key,
      file: this.#name(file),
      outcome,
      ...this.#identify(titles),
    };
    if (outcome === "failed") Object.assign(record, describeFailure(error, this.#job));
    else if (typeof reason === "string") record.summary = reason;
    if (declared) record.declared_in = record.file;
    if (outcome === "passed" || outcome === "failed") this.#lastCase.set(record.file, record);
    this.#write(record);
  }

  // A failure that is no test's, such as a closing hook's, is laid on the file's last test.
  // A case of its own would be frozen, and then missed once the failure was mended.
  blame(file, error) {
    const last = this.#lastCase.get(this.#name(file));
    if (!last) return this.unloaded(file, error);
    if (last.outcome === "failed") return;
    this.#write(Object.assign(last, { outcome: "failed" }, describeFailure(error, this.#job)));
  }

  unloaded(file, error) {
    // A file frozen as unloaded must later report tests, which a helper never will.
    if (this.thorough && !holdsTests(file)) return;
    this.#write({ kind: "unloaded", file: this.#name(file), ...describeFailure(error, this.#job) });
  }

  leavesOutFile(file) {
    return this.#leaveOut.has(this.#name(file));
  }

  wantsFile(file) {
    if (this.leavesOutFile(file)) return false;
    const name = this.#name(file);
    return !this.narrowed || this.#only.has(name) || this.#onlyStartsWith(`${name}::`);
  }

  // A regular expression's source, for the absolute paths that wantsFile refuses.
  unwantedFilesPattern() {
    const anyOf = (names) =>
      `(?:${names.map((name) => escaped(`${this.#job.root}/${name}`)).join("|")})$`;
    const wanted = this.#job.only.map((selector) => selector.split("::")[0]);
    return `^${anyOf(this.#job.leave_out)}${this.narrowed ? `|^(?!${anyOf(wanted)})` : ""}`;
  }

  wantsTest(file, titles) {
    if (!this.selecting) return true;
    const names = this.#selectors(file, titles);
    if (names.some((name) => this.#leaveOut.has(name))) return false;
    return !this.narrowed || names.some((name) => this.#only.has(name));
  }

  leavesOutTest(file, titles) {
    return this.selecting && this.#selectors(file, titles).some((name) => this.#leaveOut.has(name));
  }

  wantsTestBelow(file, titles) {
    return this.#onlyStartsWith(`${this.#selectors(file, titles)[1]} > `);
  }

  #selectors(file, titles) {
    const { name, params } = this.#identify(titles);
    const test = `${this.#name(file)}::${name}`;
    return [this.#name(file), test, test + params];
  }

  #onlyStartsWith(prefix) {
    return this.#job.only.some((selector) => selector.startsWith(prefix));
  }

  #identify(titles) {
    return identify(titles, this.#job);
  }

  #name(file) {
    if (!this.#names.has(file)) this.#names.set(file, relative(this.#job.root, realPath(file)));
    return this.#names.get(file);
  }

  #write(record) {
    this.#output ??= openSync(
      `${this.#job.records}/${process.hrtime.bigint()}-${process.pid}.jsonl`,
      "a",
    );
    writeSync(this.#output, `${stringify(record)}\n`);
  }
}

module.exports = { Session, holdsTests, insideRunner, isArmed, isMochaWorker, realPath, textOf };
