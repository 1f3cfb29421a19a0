// Makes a task runner run each task, where no variable can. The variables are in runner.py.
"use strict";

function passEnvironmentOn() {
  const words = process.argv;
  const ownCount = words.includes("--") ? words.indexOf("--") : words.length;
  for (let place = 2; place < ownCount; place++) {
    if (words[place] === "--env-mode=strict") words[place] = "--env-mode=loose";
    if (words[place] === "strict" && words[place - 1] === "--env-mode") words[place] = "loose";
  }
}

// wireit skips a script whose fingerprint is that of its last run. Node's version is part of it.
function changeFingerprint() {
  const value = `${process.version}+${process.pid}.${Date.now()}`;
  Object.defineProperty(process, "version", { value });
}

exports.preventReplay = function () {
  const program = process.argv[1] || "";
  if (/\/turbo$/.test(program)) passEnvironmentOn();
  if (/\/wireit(\.js)?$/.test(program)) changeFingerprint();
};
