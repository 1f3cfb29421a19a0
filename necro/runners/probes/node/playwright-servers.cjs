// Keeps Playwright from testing a server that this run did not start, which may run old code.
"use strict";

const { readdirSync, readlinkSync } = require("fs");
const { connect } = require("net");
const { readText } = require("./session.cjs");

const CONNECT_MS = 2000;
const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/;
const LISTENING = "0A"; // a socket's state in /proc/net/tcp

// Returns nothing for a server that is known to be ready by its output alone.
function readAddress({ url, port }) {
  const text = url || `http://localhost:${port}`;
  if (!URL.canParse(text)) return undefined;
  const { hostname: host, port: given, protocol } = new URL(text);
  return { host, port: Number(given) || (protocol === "https:" ? 443 : 80) };
}

function accepts(host, port) {
  return new Promise((resolve) => {
    const socket = connect({ host, port, timeout: CONNECT_MS });
    socket.on("close", () => resolve(false)).on("error", () => {});
    socket.on("timeout", () => socket.destroy());
    socket.on("connect", () => {
      resolve(true);
      socket.destroy();
    });
  });
}

async function isListening({ host, port }) {
  const hosts = host.endsWith("localhost") ? ["127.0.0.1", "::1"] : [host.replace(/[[\]]/g, "")];
  return (await Promise.all(hosts.map((each) => accepts(each, port)))).includes(true);
}

function orNothing(read) {
  try {
    return read();
  } catch {
    return []; // there is no /proc, or the process has ended
  }
}

// The command may start the server itself, as `serve & playwright test` does. Only Linux tells us.
function isHeldByThisRun(port) {
  const sockets = `${readText("/proc/net/tcp")}${readText("/proc/net/tcp6")}`
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter((row) => row[3] === LISTENING && parseInt(row[1].split(":")[1], 16) === port)
    .map((row) => `socket:[${row[9]}]`);
  const marker = `NECRO_JOB_PLAYWRIGHT=${process.env.NECRO_JOB_PLAYWRIGHT}\0`;
  const held = orNothing(() => readdirSync("/proc"))
    .filter((pid) => /^\d+$/.test(pid) && readText(`/proc/${pid}/environ`).includes(marker))
    .flatMap((pid) => orNothing(() => readdirSync(`/proc/${pid}/fd`)).map((fd) => [pid, fd]))
    .flatMap(([pid, fd]) => orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)));
  return sockets.length > 0 && sockets.every((socket) => held.includes(socket));
}

exports.guardWebServers = function (settings, session) {
  const isService = ({ port }) => session.ownAddresses.some((own) => own.endsWith(`:${port}`));
  const record = ({ host, port }) => session.recordTakenAddress(`${host}:${port}`);

  async function setup() {
    for (const server of settings.webServers) {
      const address = readAddress(server);
      if (!address || !LOOPBACK.test(address.host) || !(await isListening(address))) continue;
      if (isService(address) || isHeldByThisRun(address.port)) continue;
      record(address);
      throw new Error(`${address.host}:${address.port} is in use. Stop the server that is there.`);
    }
  }

  // We connect to no other host, so only Playwright knows whether a server was there already.
  function teardown() {
    for (const { instance } of settings.plugins) {
      const address = instance?._isAvailableCallback && readAddress(instance._options);
      if (address && !LOOPBACK.test(address.host) && !instance._killProcess) record(address);
    }
  }

  for (const server of settings.webServers) {
    const address = readAddress(server);
    if (address && isService(address)) server.reuseExistingServer = true;
  }
  settings.plugins.unshift({ factory: { name: "necro", setup, teardown } });
};
