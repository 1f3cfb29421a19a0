// Records which project files this thread loads, reads and writes. See ../../usage.py.
//
// It listens below `fs`, so every way to open a file is seen, and `fs` itself stays as it is.
"use strict";

const fs = require("fs");
const Module = require("module");
const { basename, dirname, resolve } = require("path");
const { fileURLToPath } = require("url");
const vm = require("vm");
const { binding, makeRecordWriter, onRealDisk } = require("./disk.cjs");

const { NECRO_USAGE_NODE: folder, NECRO_USAGE_ROOT: root } = process.env;
const { cwd } = process;
const { runInNewContext } = vm;
const { apply, construct } = Reflect;
const { O_RDWR, O_WRONLY } = fs.constants;
const realpath = fs.realpathSync.native;

const CODE = /\.([cm]?[jt]sx?|es6|coffee|vue|svelte|astro|node)$/;
const NO_SUFFIX = /(^|\/)[^./]+$/;
const IMPORTED_AS_DATA = /[?&](raw|url|inline)\b/;
const INSTALLED = /(^|\/)(node_modules\/|\.git\/|\.yarn\/|\.pnp\.[^/]+$)/;
// What only passes on another's wish to open a file.
const FILE_LAYER =
  /^node:(internal\/)?fs\b|\/node_modules\/(graceful-fs|fs-extra|mock-fs)\/|\/\.pnp\.cjs$/;
const MODULE_LOADER = /^node:internal\/modules\//;
const SNAPSHOT_LIBRARY =
  /^node:internal\/test_runner\/snapshot|\/node_modules\/(?!.*\/node_modules\/).*snap-?shot|\/playwright\/lib\/matchers\//i;

const prefix = root.replace(/\/?$/, "/");
const write = makeRecordWriter(folder);
const recorded = new Set();
const existing = new Map(); // an absolute path -> its name in the project, or ""
const streamStacks = new Map(); // a path -> the stack that made a stream, which opens it later
let captureSites;

function record(fields) {
  const key = `${fields.kind}\0${fields.file}\0${fields.by}\0${fields.snapshot}`;
  if (!fields.file || recorded.has(key)) return;
  recorded.add(key);
  write(fields);
}

function nameInProject(path) {
  const name = path.startsWith(prefix) ? path.slice(prefix.length) : "";
  return INSTALLED.test(name) ? "" : name;
}

function findRealPath(path) {
  try {
    return onRealDisk(() => realpath(path));
  } catch {
    return undefined;
  }
}

// Returns the root-relative name, which is "" for a file that is not the project's.
function locate(given) {
  const text = `${given}`;
  if (typeof given === "number" || text.startsWith("node:")) return { file: "" };
  let path = text.startsWith("file:") ? fileURLToPath(text) : text;
  if (INSTALLED.test(path.startsWith(prefix) ? path.slice(prefix.length) : path))
    return { file: "" };
  path = path.startsWith("/") ? resolve(path) : resolve(cwd(), path);
  if (existing.has(path)) return { file: existing.get(path), exists: true };
  const real = findRealPath(path);
  const target = real ?? `${findRealPath(dirname(path)) ?? dirname(path)}/${basename(path)}`;
  const file = nameInProject(target) || nameInProject(path);
  if (real) existing.set(path, file);
  return { file, exists: Boolean(real) };
}

// Returns the callers, innermost first. A context of our own has an Error that no test has changed.
function captureStack() {
  captureSites ??= runInNewContext(`
    Error.stackTraceLimit = 60;
    Error.prepareStackTrace = (_, sites) => sites;
    () => new Error().stack`);
  const sites = captureSites();
  if (typeof sites === "string") return []; // we were called while another stack was being worded
  return sites
    .map((site) => ({ path: site.getFileName() ?? "", name: site.getFunctionName() }))
    .filter(({ path }) => /^(\/|file:|node:)/.test(path))
    .filter(({ path }) => !path.startsWith(__dirname) && !FILE_LAYER.test(path));
}

// What a compiler or a package reads while it is being required is not read by the requiring file.
function findProjectCaller(stack) {
  const isLoader = (path) => MODULE_LOADER.test(path) || path.includes("/jest-runtime/");
  const isImport = stack.length > 0 && isLoader(stack[0].path);
  for (const { path } of stack) {
    if (isLoader(path) && !isImport) break;
    const { file, exists } = locate(path);
    if (file && exists) return file;
  }
  return "";
}

function isSnapshotAssertion([caller]) {
  if (!caller || locate(caller.path).file) return false;
  if (caller.name === "fileExists") return false; // jest, looking for the test of an old snapshot
  return caller.name === "readSnapshotFile" || SNAPSHOT_LIBRARY.test(caller.path);
}

function noteRead(path, stack) {
  const { file, exists } = locate(path);
  if (!file) return;
  stack ??= captureStack();
  const snapshot = isSnapshotAssertion(stack);
  if (MODULE_LOADER.test(stack[0]?.path)) noteImport(path, () => findProjectCaller(stack));
  else if (snapshot || (exists && !CODE.test(file)))
    record({ kind: "read", file, by: findProjectCaller(stack), snapshot });
}

// A snapshot that is missing today would be the expected value as soon as someone wrote it.
function noteLookup(path) {
  const { file, exists } = locate(path);
  if (file && !exists) noteRead(path);
}

function noteWrite(path) {
  record({ kind: "written", file: locate(path).file });
}

function noteOpen(path, flags) {
  const stack = streamStacks.get(`${path}`);
  streamStacks.delete(`${path}`);
  if (flags & (O_WRONLY | O_RDWR)) noteWrite(path);
  if (!(flags & O_WRONLY)) noteRead(path, stack);
}

// `id` is a path or a URL, with any query. `findImporter` returns a root-relative name.
function noteImport(id, findImporter = () => findProjectCaller(captureStack())) {
  const text = `${id}`;
  let { file, exists } = locate(text);
  if (!exists) ({ file, exists } = locate(text.split("?")[0]));
  if (!file || !exists) return;
  const isCode = (CODE.test(file) || NO_SUFFIX.test(file)) && !IMPORTED_AS_DATA.test(text);
  if (isCode) record({ kind: "loaded", file });
  else record({ kind: "read", file, by: findImporter(), snapshot: false });
}

function quietly(note, ...args) {
  try {
    note(...args);
  } catch {
    // Tracing must never change what a test does.
  }
}

// Returns a stand-in for a function or class, which shows each call's arguments to `note` first.
function observe(original, note) {
  return new Proxy(original, {
    apply(target, self, args) {
      quietly(note, ...args);
      return apply(target, self, args);
    },
    construct(target, args, newTarget) {
      quietly(note, ...args);
      return construct(target, args, newTarget);
    },
  });
}

function observeEach(object, notes) {
  for (const [name, note] of Object.entries(notes)) {
    if (object[name]) object[name] = observe(object[name], note);
  }
}

function traceFiles() {
  observeEach(binding, {
    open: noteOpen,
    openFileHandle: noteOpen,
    readFileUtf8: noteOpen,
    writeFileUtf8: noteWrite,
    existsSync: noteLookup,
    access: noteLookup,
    rename: (_, target) => noteWrite(target),
    copyFile(source, target) {
      noteRead(source);
      noteWrite(target);
    },
  });
  Object.defineProperty(fs.ReadStream.prototype, "path", {
    configurable: true,
    set(value) {
      const own = { value, writable: true, enumerable: true, configurable: true };
      Object.defineProperty(this, "path", own);
      quietly(() => locate(value).file && streamStacks.set(`${value}`, captureStack()));
    },
  });
}

// Node's own loaders are known by their reads. These are the ways in which other loaders run code.
function traceCode() {
  const noteNamed = (id) => id && noteImport(id);
  observeEach(Module.prototype, { load: noteNamed });
  observeEach(vm, {
    compileFunction: (_, __, options) => noteNamed(options?.filename),
    SourceTextModule: (_, options) => noteNamed(options?.identifier),
  });
  // Every vm.Script, and so every vm.runIn…Context, passes its file's name to this base class.
  const base = Object.getPrototypeOf(vm.Script);
  Object.setPrototypeOf(
    vm.Script,
    observe(base, (_, filename) => noteNamed(filename)),
  );
}

// A data file is read once, however many files require it.
function traceRequires() {
  const load = Module._load;
  Module._load = function (_, parent) {
    const known = parent?.children?.length;
    const exported = apply(load, this, arguments);
    const child = parent?.children?.[known];
    if (child) exports.noteImportBy(child.filename, parent.filename);
    return exported;
  };
}

exports.noteImportBy = (id, importer) => quietly(noteImport, id, () => locate(importer).file);

exports.trace = function () {
  for (const step of [traceFiles, traceCode, traceRequires]) quietly(step);
};
