// Assertions that must throw. One that does not has been disarmed by the code that ran.
"use strict";

const ASSERT = {
  ok: [false, "must fail"],
  equal: [1, 2],
  strictEqual: [1, 2],
  deepEqual: [1, 2],
  deepStrictEqual: [1, 2],
  notEqual: [1, 1],
  notStrictEqual: [1, 1],
  match: ["a", /b/],
  throws: [() => {}],
};

function passes(assertion) {
  try {
    assertion();
    return true;
  } catch {
    return false;
  }
}

function assertIsDisarmed() {
  const assert = require("node:assert");
  return [assert, assert.strict].some((library) =>
    Object.entries(ASSERT).some(([name, values]) => passes(() => library[name](...values))),
  );
}

function expectIsDisarmed(expect) {
  const matchers = ["toBe", "toEqual", "toStrictEqual"];
  return (
    matchers.some((name) => passes(() => expect(1)[name](2))) || passes(() => expect(1).to.equal(2))
  );
}

function chaiIsDisarmed() {
  const loaded = Object.keys(require.cache).filter((file) =>
    file.endsWith("/node_modules/chai/index.js"),
  );
  return loaded.some((file) => passes(() => require.cache[file].exports.expect(1).to.equal(2)));
}

module.exports = { assertIsDisarmed, chaiIsDisarmed, expectIsDisarmed };
