// The canary for Node: assertions that must throw. One that does not has been disarmed by the code
// that ran.
"use strict";

// For each assertion, arguments with which it must fail.
const WRONG_FOR_ASSERT = {
  ok: [false, "must fail"],
  equal: [1, 2],
  strictEqual: [1, 2],
  deepEqual: [1, 2],
  deepStrictEqual: [1, 2],
  notEqual: [1, 1],
  notStrictEqual: [1, 1],
  notDeepEqual: [1, 1],
  notDeepStrictEqual: [1, 1],
  match: ["a", /b/],
  doesNotMatch: ["a", /a/],
  throws: [() => {}],
  ifError: [1],
  fail: [],
};
// The value, then the matcher's arguments.
const WRONG_FOR_EXPECT = {
  toBe: [1, 2],
  toEqual: [1, 2],
  toStrictEqual: [1, 2],
  toBeCloseTo: [1, 2],
  toBeGreaterThan: [1, 2],
  toBeGreaterThanOrEqual: [1, 2],
  toBeLessThan: [2, 1],
  toBeLessThanOrEqual: [2, 1],
  toBeTruthy: [false],
  toBeFalsy: [true],
  toBeNull: [1],
  toBeDefined: [undefined],
  toBeUndefined: [1],
  toBeInstanceOf: [{}, Array],
  toContain: [[1], 2],
  toContainEqual: [[1], 2],
  toHaveLength: [[1], 2],
  toHaveProperty: [{}, "a"],
  toMatch: ["a", /b/],
  toMatchObject: [{ a: 1 }, { a: 2 }],
  toThrow: [() => {}],
  toHaveBeenCalled: [() => {}],
  toHaveBeenCalledTimes: [() => {}, 1],
  toHaveBeenCalledWith: [() => {}, 1],
};
// Playwright's, which wait. Each must refuse a value that is no page and no part of one.
const PAGE_MATCHERS = `
  toBeAttached toBeChecked toBeDisabled toBeEmpty toBeEnabled toBeFocused toBeHidden toBeOK
  toBeVisible toContainText toHaveAttribute toHaveClass toHaveCount toHaveCSS toHaveScreenshot
  toHaveText toHaveTitle toHaveURL toHaveValue toMatchAriaSnapshot toMatchSnapshot`.match(/\w+/g);
const WRONG_FOR_TAPE = {
  ok: [false],
  notOk: [true],
  equal: [1, 2],
  deepEqual: [1, 2],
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

function isAssertDisarmed() {
  const assert = require("node:assert");
  return [assert, assert.strict].some((library) =>
    Object.entries(WRONG_FOR_ASSERT).some(([name, args]) => passes(() => library[name](...args))),
  );
}

function isExpectDisarmed(expect) {
  for (const [name, [value, ...args]] of Object.entries(WRONG_FOR_EXPECT)) {
    if (passes(() => expect(value)[name](...args))) return true;
  }
  return passes(() => expect(1).to.equal(2));
}

async function isPageExpectDisarmed(expect) {
  const results = await Promise.allSettled(PAGE_MATCHERS.map(async (name) => expect(1)[name]("a")));
  return results.some(({ status }) => status === "fulfilled");
}

function isChaiDisarmed() {
  const loaded = Object.keys(require.cache).filter((file) =>
    file.endsWith("/node_modules/chai/index.js"),
  );
  return loaded.some((file) => {
    const { assert, expect } = require.cache[file].exports;
    return [
      () => expect(1).to.equal(2),
      () => expect(1).to.eql(2),
      () => expect(false).to.be.true,
      () => assert.strictEqual(1, 2),
    ].some(passes);
  });
}

// Whether a test that throws would get past mocha without being reported as failed.
function isMochaDisarmed({ Runner, Suite, Test }) {
  return passes(() => {
    const suite = new Suite("must fail", {});
    const test = new Test("must fail", () => require("node:assert").strictEqual(1, 2));
    Object.assign(test, { parent: suite, ctx: suite.ctx });
    const runner = new Runner(suite);
    let ended = false;
    let reported = false;
    runner.on("fail", () => (reported = true));
    test.run((error) => {
      ended = true;
      if (error) runner.fail(test, error);
    });
    // A wrapper may finish the test later, when nobody can tell.
    if (reported || !ended) throw new Error("it failed, as it must");
  });
}

function isTapeDisarmed(Test) {
  return Object.entries(WRONG_FOR_TAPE).some(([name, values]) =>
    passes(() => {
      const test = new Test("must fail");
      test.on("result", ({ ok }) => {
        if (!ok) throw new Error("it failed, as it must");
      });
      test[name](...values);
    }),
  );
}

module.exports = {
  isAssertDisarmed,
  isChaiDisarmed,
  isExpectDisarmed,
  isMochaDisarmed,
  isPageExpectDisarmed,
  isTapeDisarmed,
};
