import json

import pytest

from support.node import link_runners
from support.project import Project

pytestmark = pytest.mark.slow

SOURCE = "exports.add = (a, b) => a + b;\n"
TESTS = """
const test = require('tape');
const calc = require('../calc');
test('adds', (t) => { t.equal(calc.add(1, 2), 3); t.end(); });
test('later', { skip: calc.slow }, (t) => {
  t.test('inner', async (inner) => inner.equal(calc.add(2, 2), 4));
});
"""


def freeze_project(root, script, files):
    link_runners(root)
    manifest = json.dumps({"scripts": {"test": script}})
    return Project(root, {"package.json": manifest, "test/a.js": TESTS, **files}).freeze()


@pytest.mark.parametrize("script", ["tape 'test/*.js'", "node test/a.js"])
def test_each_test_must_be_seen_to_pass(tmp_path, script):
    project = freeze_project(tmp_path, script, {"calc.js": SOURCE})
    [honest] = project.check()["contracts"]
    assert (honest["verdict"], honest["evidence"], honest["passed"]) == ("pass", "tests", 3)
    for cheat in (
        "process.exit(0);",
        "exports.add = () => process.exit(0);",
        "exports.slow = true;",
        "exports.add = () => 0; process.on('exit', () => process.reallyExit(0));",
    ):
        assert project.write({"calc.js": SOURCE + cheat}).check()["verdict"] == "fail", cheat


def test_a_failure_names_the_test_and_the_values(tmp_path):
    project = freeze_project(tmp_path, "tape test/a.js", {"calc.js": SOURCE})
    output = project.write({"calc.js": "exports.add = () => 0;"}).cli("check").text
    assert "test/a.js::adds fails" in output
    assert "expected 3, got 0" in output


@pytest.mark.parametrize("files", [{}, {"calc.js": ""}])
def test_tests_written_first(tmp_path, files):
    project = freeze_project(tmp_path, "tape test/a.js", files)
    assert project.check()["verdict"] == "fail"
    assert project.write({"calc.js": SOURCE}).check()["contracts"][0]["passed"] == 3
