// A Playwright worker, where the tests run: checks before it ends that assertions still fail.
"use strict";

const { existsSync, promises } = require("fs");
const { isAssertDisarmed, isExpectDisarmed, isPageExpectDisarmed } = require("./assertions.cjs");
const { ProbeSession } = require("./session.cjs");

const ENTRY_POINT = /\/(@playwright\/test\/index|playwright\/(test|lib\/index))\.js$/;

const session = new ProbeSession("playwright");

async function checkAssertions() {
  const entries = Object.keys(require.cache).filter((file) => ENTRY_POINT.test(file));
  const exported = entries.map((file) => require.cache[file].exports);
  const inUse = new Set(exported.flatMap(({ expect, test }) => [expect, test?.expect]));
  for (const expect of inUse) {
    if (isExpectDisarmed(expect) || (await isPageExpectDisarmed(expect))) session.recordDisarmed();
  }
  if (isAssertDisarmed()) session.recordDisarmed();
}

// If it may not write one, Playwright takes a missing aria snapshot for one that any page matches.
function failMissingAriaSnapshots() {
  const { readFile } = promises;
  promises.readFile = function (file) {
    const isMissing = /\.ya?ml$/.test(file) && !existsSync(file);
    if (isMissing && /^\s+at .*toMatchAriaSnapshot/.test(new Error().stack.split("\n")[2]))
      return Promise.resolve(`- none ${JSON.stringify(`A snapshot doesn't exist at ${file}`)}`);
    return readFile.apply(this, arguments);
  };
}

exports.watch = function () {
  failMissingAriaSnapshots();
  process.on("message", (message) => {
    if (message?.method === "__stop__")
      checkAssertions().catch((error) => session.recordProbeError(error));
  });
};
