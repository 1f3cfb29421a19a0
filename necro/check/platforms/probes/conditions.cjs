// Tells which of some expressions are true here, without the project's source. An expression that
// reads anything but the facts below throws, and so is not true.
"use strict";

const os = require("os");
const vm = require("vm");

const job = JSON.parse(require("fs").readFileSync(process.argv[2], "ascii"));
const OFF = /^(skip|todo|failing|fails)$/;

function refuse() {
  throw new Error("the source may have a say in this");
}

const allowOnly = (facts) =>
  new Proxy(facts, {
    has: () => true,
    get: (_, name) => (typeof name === "symbol" || Object.hasOwn(facts, name) ? facts[name] : refuse()),
  });

const pick = (object, names) => Object.fromEntries(names.split(" ").map((key) => [key, object[key]]));

const env = new Proxy(process.env, {
  has: (_, name) => env[name] !== undefined,
  get: (real, name) =>
    name in real || !job.may_be_unset || job.may_be_unset.includes(name) ? real[name] : refuse(),
});

// Stands for `test`, `it` and `describe`, and for the modules that export them.
const makeDefiner = (isOff) =>
  new Proxy(
    {},
    {
      get(_, name) {
        if (name === "isOff") return isOff;
        if (name === "skipIf") return (condition) => makeDefiner(isOff || Boolean(condition));
        if (name === "runIf") return (condition) => makeDefiner(isOff || !condition);
        return makeDefiner(isOff || OFF.test(name));
      },
    },
  );

const on = makeDefiner(false);
const off = makeDefiner(true);
const modules = allowOnly({
  process: allowOnly({ ...pick(process, "platform arch version versions getuid geteuid"), env }),
  os: allowOnly(pick(os, "platform arch type release endianness machine cpus EOL")),
  path: allowOnly(pick(require("path"), "sep delimiter")),
  ...Object.fromEntries(["test", "tape", "vitest", "mocha", "@jest/globals"].map((key) => [key, on])),
});
const globals = allowOnly({
  ...pick(globalThis, "undefined Boolean Number String parseInt parseFloat"),
  ...Object.fromEntries("test it describe suite context specify".split(" ").map((key) => [key, on])),
  ...Object.fromEntries("xtest xit xdescribe xcontext xspecify".split(" ").map((key) => [key, off])),
  process: modules.process,
  require: (name) => modules[name.replace(/^node:/, "")],
});

function isTrue(expression) {
  try {
    const code = `with (globals) { Boolean(${expression}) }`;
    return vm.runInNewContext(code, { globals }, { timeout: 1000 });
  } catch {
    return false;
  }
}

const runtime = `node ${process.versions.node.split(".")[0]}`;
console.log(JSON.stringify({ runtime, true: job.expressions.filter(isTrue) }));
