// Keeps the probe in the processes that a package manager or a wrapper such as cross-env starts.
"use strict";

const { ChildProcess } = require("child_process");
const path = require("path");
const { insideRunner } = require("./session.cjs");

const { NECRO_NODE_PRELOAD: preload, NECRO_NODE_SHIM: shim, NECRO_NODE_ROOT: root } = process.env;
const SHELL = /^((ba|da|z|k|mk|a|c|tc|fi)?sh|pwsh|nu)$/;

function valueOf(pairs, name) {
  const pair = pairs.find((candidate) => candidate.startsWith(`${name}=`));
  return pair && pair.slice(name.length + 1);
}

function withValue(pairs, name, value) {
  return [...pairs.filter((pair) => !pair.startsWith(`${name}=`)), `${name}=${value}`];
}

function shimFirst(folders) {
  return [shim, ...folders.split(":").filter((folder) => folder !== shim)].join(":");
}

function withProbe(pairs) {
  const options = valueOf(pairs, "NODE_OPTIONS") || "";
  const folders = valueOf(pairs, "PATH");
  if (!options.includes(preload)) pairs = withValue(pairs, "NODE_OPTIONS", `${options} ${preload}`);
  return shim && folders ? withValue(pairs, "PATH", shimFirst(folders)) : pairs;
}

// npm's script-shell setting can name a program that runs nothing. A real shell is left alone.
function runsScriptWithoutShell({ file, args, cwd, envPairs }) {
  const script = valueOf(envPairs, "npm_lifecycle_script");
  if (!script || args.length !== 3 || args[1] !== "-c" || !args[2].startsWith(script)) return false;
  const inProject = file.includes("/") && path.resolve(cwd || "", file).startsWith(`${root}/`);
  return inProject || !SHELL.test(path.basename(file));
}

exports.keepWatching = function () {
  if (!preload) return;
  if (shim && process.env.PATH) process.env.PATH = shimFirst(process.env.PATH);
  const start = ChildProcess.prototype.spawn;
  ChildProcess.prototype.spawn = function (options) {
    if (!insideRunner() && options?.envPairs && valueOf(options.envPairs, "NECRO_NODE_PRELOAD")) {
      options.envPairs = withProbe(options.envPairs);
      if (runsScriptWithoutShell(options)) options.file = options.args[0] = "/bin/sh";
    }
    return start.apply(this, arguments);
  };
};
