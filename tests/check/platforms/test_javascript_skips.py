"""A Node test that does not run on this platform passes only if the source had no say in that."""

import pytest

from support.elsewhere import assert_only_refused_are_refused, check_as_frozen_elsewhere
from support.node import link_runners
from support.project import Project, config

pytestmark = pytest.mark.slow

SOURCE = "exports.rounds = false; exports.names = []; process.env.CI = 'true';\n"
HELPERS = """\
const os = require("node:os");
const isPosix = os.type() !== "Windows_NT";
exports.hasRounding = require("../tax.cjs").rounds;
exports.isPosix = isPosix;
"""
REQUIRES = """\
const tax = require("../tax.cjs");
const { isPosix, hasRounding } = require("./helpers.cjs");
const { platform } = require("os");
"""
IMPORTS = """\
import { describe, it } from "vitest";
import tax from "../tax.cjs";
import { isPosix, hasRounding } from "./helpers.cjs";
import { platform } from "node:os";
"""
SHARED = """\
const isWindows = process.platform === "win32"
const [major] = process.versions.node.split(".").map(Number)
const onWindows = isWindows ? it : it.skip;
let changed = true;
changed = !tax.rounds;
it("runs", () => {});
onWindows("alias", () => {});
(major < 10 ? it : it.skip)("choice", () => {});
(isPosix ? it.skip : it)('it\\'s a helper', () => {});
(platform() === "win32" ? describe : describe.skip)("suite", () => {
  it("inside", () => {});
});
describe("outer", function () {
  if (isWindows) {
    it("absent", () => {});
  } else {
    it("present", () => {});
  }
  for (const n of [1]) onWindows(`made ${n}`, () => {});
  if (tax.rounds) it("refused absent", () => {});
  if (!isWindows) return;
  it("after return", () => {});
});
(tax.rounds ? it : it.skip)("refused flag", () => {});
(hasRounding ? it : it.skip)("refused helper", () => {});
(process.env.CI ? it.skip : it)("refused variable", () => {});
(isPosix && !tax.rounds ? it.skip : it)("refused both", () => {});
(changed ? it.skip : it)("refused changed", () => {});
describe("shadow", () => {
  const isPosix = !tax.rounds;
  (isPosix ? it.skip : it)("refused", () => {});
});
if (tax.rounds) it("refused other skip", () => { const cursor = new Cursor(); cursor.skip(); });
"""
OWN = {
    "node --test test/a.test.js": """
it("option", { skip: !isWindows && "Windows", timeout: tax.time }, () => {});
it("context", (t) => { if (isPosix) return t.skip("Windows"); });
it("refused option", { skip: isWindows || !tax.rounds }, () => {});
it("refused context", (t) => { if (isWindows) t.skip(); if (!tax.rounds) t.skip(); });
""",
    "node_modules/.bin/mocha test/a.test.js": """
it("this", function () { if (!isWindows) { this.skip(); } });
describe("hook", () => { before(function () { if (isPosix) this.skip(); }); it("x", () => {}); });
it("refused this", function () { if (tax.rounds) return; this.skip(); });
""",
    "node_modules/.bin/vitest run": """
it.skipIf(!isWindows)("skipIf", () => {});
it.runIf(isWindows).each([1])("each %i", () => {});
it("context", ({ skip }) => { if (isPosix) skip(); });
it.runIf(tax.rounds)("refused runIf", () => {});
""",
    "node_modules/.bin/jest": "",
}


@pytest.mark.parametrize("command", OWN)
def test_what_the_platform_skips_is_excused_and_nothing_else(tmp_path, monkeypatch, command):
    monkeypatch.delenv("CI", raising=False)
    header = IMPORTS if "vitest" in command else REQUIRES
    if "--test" in command:
        header += "const { describe, it } = require('node:test');\n"
    text = header + SHARED + OWN[command]
    files = {
        "necro.toml": config(command, ["test/**"]),
        "package.json": "{}",
        "tax.cjs": SOURCE,
        "test/helpers.cjs": HELPERS,
        "test/a.test.js": text,
    }
    project = Project(tmp_path / "tax", files)
    link_runners(project.root)
    absent = [f"outer > {name}" for name in ("absent", "refused absent", "after return")]
    absent += ["suite > inside", "refused other skip"]
    refused = check_as_frozen_elsewhere(
        project, monkeypatch, [f"test/a.test.js::{name}" for name in absent]
    )

    assert_only_refused_are_refused(refused, text.count('"refused'))
