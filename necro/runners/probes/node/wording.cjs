// Turns titles into names that hold from run to run, and errors into a line and a short text.
"use strict";

const { inspect, stripVTControlCharacters } = require("util");

const SUMMARY_CHARS = 200;
const OWN_FRAMES = 4;
// What may differ from run to run: temporary paths, ids, times, random numbers and ports.
const VOLATILE = [
  /(?<![\w.])(?:\/private)?(?:\/var\/folders|\/var\/tmp|\/tmp)\/[^\s'"`,)]+/,
  /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/,
  /\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?/,
  /\w{3} \w{3} \d\d \d{4} \d\d:\d\d:\d\d GMT[+-]\d{4}(?: \([^)]*\))?/,
  /\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT/,
  /\b\d+\.\d{10,}(?:e-\d+)?\b/,
  /\b1\d{9}(?:\d{3})?\b/,
  /\b[0-9a-f]{16,}\b/,
  /(?<=(?:localhost|127\.0\.0\.1|\[::1\]):)[3-6]\d{4}\b/,
].map((pattern) => pattern.source);

let volatile;

const escapeRegExp = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// Passes each drawn part of a title through `replace`. See titles.cjs for `shapes`.
function replaceDrawn(title, shapes, replace) {
  for (const parts of shapes) {
    const groups = parts.map((part) => (typeof part === "string" ? escapeRegExp(part) : ".*?"));
    const [, ...texts] = new RegExp(`^(${groups.join(")(")})$`, "s").exec(title) ?? [];
    const isDrawn = (text, place) => parts[place].drawn && !parts[place].listed.includes(text);
    if (texts.length)
      return texts.map((text, place) => (isDrawn(text, place) ? replace(text) : text)).join("");
  }
  return title;
}

// `variant` tells apart the runs of one test, such as those in each browser.
function identifyTest(titles, { root, temporary }, shapes, variant) {
  volatile ??= new RegExp(
    [`(?<![\\w.])${escapeRegExp(temporary)}/[^\\s'"\`,)]+`, ...VOLATILE].join("|"),
    "gi",
  );
  const values = variant ? [variant] : [];
  const hide = (value) => {
    values.push(value);
    return "*";
  };
  const hideUnlessVolatile = (value) => (value.search(volatile) < 0 ? hide(value) : value);
  const steady = titles.map((title) => replaceDrawn(title, shapes, hideUnlessVolatile));
  const name = stripVTControlCharacters(steady.join(" > "))
    .replaceAll(root, "<root>")
    .replace(/\s*[\r\n]\s*/g, " ")
    .replace(volatile, hide);
  const params = values.length ? `[${values.join(", ")}]` : "";
  return { name, params };
}

function formatError(error) {
  if (typeof error === "string") return error;
  if (typeof error?.message !== "string") return inspect(error);
  const stack = typeof error.stack === "string" ? error.stack : "";
  if (stack.includes(error.message)) return stack;
  return `${error.name || "Error"}: ${error.message}\n${stack}`;
}

const isFrame = (line) => /^\s+at /.test(line);
const isOwnFrame = (line) =>
  isFrame(line) &&
  /:\d+/.test(line) &&
  !/node:|node_modules\//.test(line) &&
  !line.includes(__dirname);

function listComparedValues(head, rest) {
  const labelled = rest.join("\n").match(/^(Expected|Received)\b.*?:\s.+/gm);
  if (labelled) return labelled.slice(0, 2);
  if (!head.endsWith(":")) return [];
  return rest.filter((line) => !/^\+ actual - expected|^\^+$/.test(line));
}

function summarise(lines) {
  const trimmed = lines.map((line) => line.trim());
  const message = trimmed.filter((line) => line && !line.startsWith("● "));
  // A syntax error puts the offending source before its message.
  const errorLine = message.findIndex((line) => /^\w*Error\b/.test(line));
  const [head = "failed", ...rest] = message.slice(Math.max(errorLine, 0));
  return [head.replace(/ \/\/ .*/, ""), ...listComparedValues(head, rest)]
    .join(" ")
    .replaceAll("\n", " ")
    .slice(0, SUMMARY_CHARS);
}

// vitest and mocha leave the diff out of the message, for their reporters to print.
function formatDiff(error) {
  if (typeof error?.diff === "string" && error.diff.includes("\n")) {
    return stripVTControlCharacters(error.diff).split("\n");
  }
  const { expected, actual, message } = error ?? {};
  if (typeof expected !== "string" || typeof actual !== "string") return [];
  if (!expected.includes("\n") || /^[-+] /m.test(message)) return [];
  const listOnlyIn = (text, other, sign) => {
    const others = new Set(other.split("\n"));
    return text.split("\n").flatMap((line) => (others.has(line) ? [] : `${sign} ${line}`));
  };
  const changed = [...listOnlyIn(expected, actual, "-"), ...listOnlyIn(actual, expected, "+")];
  return ["- Expected", "+ Received", ...changed];
}

function describeFailure(error, { root, detail_chars: room }) {
  const text = stripVTControlCharacters(formatError(error));
  const lines = text.replaceAll(`file://${root}/`, "").replaceAll(`${root}/`, "").split("\n");
  const message = lines.filter((line) => !isFrame(line));
  const frames = lines
    .filter(isOwnFrame)
    .slice(0, OWN_FRAMES)
    .join("\n")
    .slice(0, room / 2);
  const body = [...message, ...formatDiff(error)]
    .join("\n")
    .trim()
    .slice(0, room - frames.length - 1);
  return { summary: summarise(message), detail: `${body}\n${frames}`.trim() };
}

module.exports = { describeFailure, escapeRegExp, identifyTest, isOwnFrame };
