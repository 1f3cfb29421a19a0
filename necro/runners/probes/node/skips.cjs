// Whether a test file itself declares a skip. The call must come from that file and say so in its
// source, since the code under test can swap `it` for `it.skip` behind the file's back.
"use strict";

const { fileURLToPath } = require("url");
const { resolveRealPath, readText } = require("./session.cjs");
const { isOwnFrame } = require("./wording.cjs");

const STACK_FRAMES = 30;
const CALL_LINES = 8;
const SKIP_SYNTAX =
  /\.(skip|todo|skipIf|runIf|failing|fails|fixme|expectFailure)\b|\btest\.fail\b|\b(skip|todo|expectFailure)\s*[:,}]|\bx(it|test|describe|context|specify)\b/;
const STRING = /(["'`])(?:\\.|(?!\1)[^\\])*\1/g;
const NO_BODY = /\b(it|test|specify)\(\s*""\s*\)/;

const sources = new Map();

// Returns an object whose `stack` is worked out only if it is read.
function captureTrace() {
  const limit = Error.stackTraceLimit;
  const trace = {};
  Error.stackTraceLimit = STACK_FRAMES;
  Error.captureStackTrace(trace, captureTrace);
  Error.stackTraceLimit = limit;
  return trace;
}

function findCaller(trace) {
  const frame = String(trace?.stack).split("\n").find(isOwnFrame);
  const match = /(?:\(|at (?:async )?)((?:file:\/\/)?\/.*?):(\d+)(?::\d+)?\)?$/.exec(frame || "");
  if (!match) return {};
  const file = match[1].startsWith("file:") ? fileURLToPath(match[1]) : match[1];
  return { file: resolveRealPath(file), line: Number(match[2]) };
}

function isDeclaredAt(file, line) {
  if (!line) return false;
  if (!sources.has(file)) sources.set(file, readText(file).split("\n"));
  for (const source of sources.get(file).slice(line - 1, line - 1 + CALL_LINES)) {
    const code = source.replace(STRING, '""').trim();
    if (SKIP_SYNTAX.test(code) || NO_BODY.test(code)) return true;
    if (/=>|\bfunction\b/.test(code) || !/[{(,]$/.test(code)) break;
  }
  return false;
}

const isCalledFrom = (file, trace) => findCaller(trace).file === resolveRealPath(file);
const isDeclaredBy = (file, trace) =>
  isCalledFrom(file, trace) && isDeclaredAt(file, findCaller(trace).line);

module.exports = { isCalledFrom, isDeclaredAt, isDeclaredBy, captureTrace };
