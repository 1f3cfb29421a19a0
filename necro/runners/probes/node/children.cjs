// Keeps the probe in the processes that a package manager or a wrapper such as cross-env starts.
"use strict";

const { ChildProcess } = require("child_process");
const path = require("path");
const { isInsideRunner } = require("./session.cjs");

const { NECRO_NODE_PRELOAD: preload, NECRO_NODE_SHIM: shim, NECRO_NODE_ROOT: root } = process.env;
const SHELL = /^((ba|da|z|k|mk|a|c|tc|fi)?sh|pwsh|nu)$/;

// `pairs` is a child's environment, as a list of "NAME=value".
function getVariable(pairs, name) {
  const pair = pairs.find((candidate) => candidate.startsWith(`${name}=`));
  return pair && pair.slice(name.length + 1);
}

function setVariable(pairs, name, value) {
  return [...pairs.filter((pair) => !pair.startsWith(`${name}=`)), `${name}=${value}`];
}

function putShimFirst(folders) {
  return [shim, ...folders.split(":").filter((folder) => folder !== shim)].join(":");
}

function addProbe(pairs) {
  const options = getVariable(pairs, "NODE_OPTIONS") || "";
  const folders = getVariable(pairs, "PATH");
  if (!options.includes(preload))
    pairs = setVariable(pairs, "NODE_OPTIONS", `${options} ${preload}`);
  if (shim && folders) pairs = setVariable(pairs, "PATH", putShimFirst(folders));
  return pairs;
}

// npm's script-shell setting can name a program that runs nothing. A real shell is left alone.
function isScriptWithoutShell({ file, args, cwd, envPairs }) {
  const script = getVariable(envPairs, "npm_lifecycle_script");
  if (!script || args.length !== 3 || args[1] !== "-c" || !args[2].startsWith(script)) return false;
  const inProject = file.includes("/") && path.resolve(cwd || "", file).startsWith(`${root}/`);
  return inProject || !SHELL.test(path.basename(file));
}

exports.keepWatching = function () {
  if (!preload) return;
  if (shim && process.env.PATH) process.env.PATH = putShimFirst(process.env.PATH);
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    const pairs = options?.envPairs;
    if (!isInsideRunner() && pairs && getVariable(pairs, "NECRO_NODE_PRELOAD")) {
      options.envPairs = addProbe(pairs);
      if (isScriptWithoutShell(options)) options.file = options.args[0] = "/bin/sh";
    }
    return spawn.apply(this, arguments);
  };
};
