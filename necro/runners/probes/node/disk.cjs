// The probe's own use of files, which reaches the real disk even while a test mocks it.
"use strict";

// These are taken at the start, because tests replace them.
const { openSync, writeSync } = require("fs");
const { threadId } = require("worker_threads");
const { stringify } = JSON;
const {
  pid,
  hrtime: { bigint: readClock },
} = process;

// The layer below every function of `fs`, where mock-fs also puts itself.
const binding = findBinding();
const realCalls = Object.entries(binding).filter(([, value]) => typeof value === "function");

function findBinding() {
  // With --pending-deprecation, asking for it would print a warning.
  const silenced = !process.noDeprecation && Reflect.set(process, "noDeprecation", true);
  try {
    return process.binding("fs");
  } catch {
    return {}; // Node's permission model withholds it
  } finally {
    if (silenced) delete process.noDeprecation;
  }
}

// Calls `action`, which must be synchronous, with nothing between `fs` and the disk.
function onRealDisk(action) {
  const replaced = [];
  for (const [name, real] of realCalls) {
    if (binding[name] === real) continue;
    replaced.push([name, binding[name]]);
    binding[name] = real;
  }
  try {
    return action();
  } finally {
    for (const [name, replacement] of replaced) binding[name] = replacement;
  }
}

// Returns a function that appends a record to this thread's own file in `folder`.
function makeRecordWriter(folder) {
  let output;
  return (record) =>
    onRealDisk(() => {
      output ??= openSync(`${folder}/${readClock()}-${pid}-${threadId}.jsonl`, "a");
      writeSync(output, `${stringify(record)}\n`);
    });
}

module.exports = { binding, makeRecordWriter, onRealDisk };
