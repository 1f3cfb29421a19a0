"""`/necro waive` and allow_new, from the command to the receipt, under each runner that selects."""

import json
from typing import NamedTuple

import pytest

from support.node import link_runners
from support.project import Project, config

pytestmark = pytest.mark.slow


class Suite(NamedTuple):
    """One language's way to write the same small project."""

    command: str
    header: str
    test: str  # with {name} and {check}
    file: str  # with {name}
    label: str  # with {file} and {name}

    def tests(self, file, **checks):
        body = "".join(self.test.format(name=n, check=check) for n, check in checks.items())
        return {self.file.format(name=file): self.header + body}

    @property
    def is_python(self):
        return self.file.endswith(".py")

    def source(self, value):
        return {"tax.py": f"rate = {value}\n"} if self.is_python else {"tax.js": JS_SOURCE % value}


JS_SOURCE = "exports.rate = %d;\n"
REQUIRES = "const assert = require('node:assert'); const tax = require('../tax.js');\n"
JS = (
    "it('test_{name}', () => assert.ok({check}));\n",
    "test/{name}.test.js",
    "{file}::test_{name}",
)
SUITES = {
    "pytest": Suite(
        "python3 -m pytest -q -p no:xdist",
        "import tax\n",
        "def test_{name}():\n    assert {check}\n",
        "tests/test_{name}.py",
        "{file}::test_{name}",
    ),
    "unittest": Suite(
        "python3 -m unittest discover -s tests",
        "import unittest, tax\nclass Tax(unittest.TestCase):\n",
        "    def test_{name}(self):\n        self.assertTrue({check})\n",
        "tests/test_{name}.py",
        "{file}::Tax::test_{name}",
    ),
    "node-test": Suite("node --test", "const { it } = require('node:test');" + REQUIRES, *JS),
    "mocha": Suite("node_modules/.bin/mocha", REQUIRES, *JS),
    "jest": Suite("node_modules/.bin/jest -i", REQUIRES, *JS),
    "vitest": Suite("node_modules/.bin/vitest --globals", REQUIRES, *JS),
}
PYTEST, UNITTEST = SUITES["pytest"], SUITES["unittest"]
RIGHT, WRONG = "tax.rate == 20", "1 == 2"


def build_project(root, suite, files):
    project = Project(root, {**suite.source(20), **files})
    if not suite.is_python:
        link_runners(root)
        project.write({"package.json": json.dumps({"name": "tax"})})
    return project


@pytest.mark.parametrize("suite", SUITES.values(), ids=SUITES)
def test_waivers_and_new_tests_lead_to_a_receipt(tmp_path, suite):
    files = suite.tests("tax", rate=RIGHT, live=WRONG) | suite.tests("broken", it="nope(")
    project = build_project(tmp_path, suite, files).freeze(f"--allow-new {suite.command}")
    rate = suite.label.format(file=suite.file.format(name="tax"), name="rate")

    offered = project.chat("waive").splitlines()[-1]
    assert "test_live" in offered and "broken" in offered and "test_rate" not in offered
    assert "Frozen" in project.chat(offered)

    reply = project.write(suite.tests("more", again=RIGHT)).cli("check")
    assert reply.code == 0 and "1 test passed" in reply.text, reply.text
    assert "waived" in reply.text and "1 new passed" in reply.text

    # The new file fixes the code as it loads: it passes, and the frozen test never meets it.
    ((name, text),) = suite.tests("0", again=RIGHT).items()
    patch = "import tax\ntax.rate = 20\n" if suite.is_python else "require('../tax.js').rate = 20;"
    project.write({**suite.source(5), name: patch + text, **suite.tests("more", again=WRONG)})
    again = suite.label.format(file=suite.file.format(name="more"), name="again")
    assert sorted(project.check()["contracts"][0]["failed"]) == [again, rate]


@pytest.mark.parametrize("suite", SUITES.values(), ids=SUITES)
def test_a_folder_is_waived_with_every_test_below_it(tmp_path, suite):
    top = suite.file.partition("/")[0]
    files = {}
    for folder, check in {"slow": WRONG, "slow/deep": "nope(", "slower": RIGHT}.items():
        ((path, source),) = suite.tests(folder.replace("/", "_"), it=check).items()
        source = source.replace("../", "../" * (folder.count("/") + 2))
        files[path.replace("/", f"/{folder}/")] = source
        if suite is UNITTEST:
            files[f"{top}/{folder}/__init__.py"] = ""
    command = suite.command.replace("bin/mocha", "bin/mocha --recursive")
    project = build_project(tmp_path, suite, files).freeze(command)
    project.agent_wrote(suite.source(20))  # so a loss that nothing explains would stop the freeze

    reply = project.chat(f"waive ./{top}/slow/" if suite.is_python else f"waive {top}/slow")

    assert "Now: 1 pass, 0 fail" in reply and "Different from" not in reply, reply
    assert "slower" not in project.read("necro.toml").partition("[[waiver]]")[2]
    assert "waived already" in project.chat("waive slow")
    assert f"Did you mean {top}/slower/?" in project.chat(f"waive {top}/slowre")


@pytest.mark.parametrize("folder", ["tests/perf", "test_perf"])
@pytest.mark.parametrize("name", ["", "conftest.py"])
def test_a_folder_whose_conftest_does_not_load_can_be_waived(tmp_path, folder, name):
    files = {
        "tests/test_a.py": "def test_a():\n    pass\n",
        f"{folder}/conftest.py": "import not_installed\n",
        f"{folder}/test_b.py": "def test_b(big_table):\n    pass\n",
    }
    project = Project(tmp_path, files).freeze("python3 -m pytest")
    assert "Now: 1 pass, 0 fail" in project.chat(f"waive {folder}/{name}")
    assert project.check()["verdict"] == "pass"


def test_a_waived_conftest_that_the_source_breaks_hides_no_frozen_test(tmp_path):
    files = {
        "app.py": "",
        "tests/test_a.py": "def test_a():\n    pass\n",
        "tests/api/conftest.py": "import app\n",
        "tests/api/test_b.py": "def test_b():\n    assert False\n",
    }
    project = Project(tmp_path, files).freeze("python3 -m pytest")
    assert "Now: 1 pass, 1 fail" in project.chat("waive tests/api/conftest.py")
    assert project.write({"app.py": "raise ImportError\n"}).check()["verdict"] == "fail"


@pytest.fixture
def red(tmp_path):
    files = UNITTEST.tests("tax", rate=RIGHT, live=WRONG) | UNITTEST.tests("vat", rate=RIGHT)
    return build_project(tmp_path, UNITTEST, files).freeze(UNITTEST.command)


@pytest.mark.parametrize("name", ["Tax.test_live", "tests.test_tax.Tax.test_live"])
def test_a_test_may_be_named_as_unittest_prints_it(red, name):
    red.chat(f"waive {name}")

    assert '"tests/test_tax.py::Tax::test_live"' in red.read("necro.toml")
    assert "waived already" in red.chat("waive test_live")


def test_a_refusal_says_what_to_type_and_changes_nothing(red):
    before = red.read("necro.toml"), red.read(".necro/lock.json")

    assert "Give the whole name" in red.chat("waive test_rate")
    assert "Did you mean tests/test_tax.py::Tax::test_live?" in red.chat("waive test_lvie")
    assert "alone lists" in red.chat("waive test_live zzz")
    assert "found no test" in red.chat("waive tests/test_tax.py tests/test_vat.py")
    assert "Hermes's chat" in red.cli("waive", "test_live").text
    red.write(UNITTEST.tests("vat", rate="True"))
    assert "/necro restore" in red.chat("waive test_live")
    assert (red.read("necro.toml"), red.read(".necro/lock.json")) == before


def test_a_waiver_does_not_cover_other_tests(red):
    red.write({"tax.py": "import unittest\ndef __getattr__(name):\n    raise unittest.SkipTest\n"})

    assert "skip of tests/test_vat.py::Tax::test_rate" in red.chat("waive test_live")


def test_one_case_of_a_test_can_be_waived(tmp_path):
    test = "import pytest\n@pytest.mark.parametrize('n', ['a/b', 'c d'])\ndef test_it(n):\n"
    files = {"tests/test_tax.py": test + "    assert n == 'a/b'\n"}
    project = build_project(tmp_path, PYTEST, files).freeze(PYTEST.command)
    project.chat("waive test_it[c d]")

    assert "1 test passed, 1 waived" in project.cli("check").text


def test_a_title_needs_no_quotes(tmp_path):
    suite = SUITES["node-test"]
    files = suite.tests("tax", **{"rate": RIGHT, "live and slow": WRONG})
    project = build_project(tmp_path, suite, files).freeze(suite.command)
    project.chat("waive test_live and slow")

    assert "1 test passed, 1 waived" in project.cli("check").text


def test_a_command_that_cannot_leave_tests_out_refuses_both(tmp_path):
    project = Project(tmp_path, {"tests/run.sh": "false\n", "necro.toml": config()}).freeze()

    assert "cannot leave tests out" in project.chat("waive tests/run.sh")
    assert "cannot leave tests out" in project.chat("waive tests")
    assert "allow_new needs a runner" in project.chat("freeze --allow-new")


def test_a_frozen_test_cannot_be_given_its_snapshot(tmp_path):
    suite = SUITES["jest"]
    files = {"test/tax.test.js": "it('rate', () => expect(5).toMatchSnapshot());"}
    project = build_project(tmp_path, suite, files).freeze(f"--allow-new {suite.command}")
    snapshot = "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`rate 1`] = `5`;\n"
    project.write({"test/__snapshots__/tax.test.js.snap": snapshot})

    assert project.check()["verdict"] == "tampered"


def test_a_junit_file_of_watched_tests_is_not_counted_again(tmp_path):
    toml = config(f"{PYTEST.command} --junitxml=report.xml", junit="report.xml")
    files = {"necro.toml": toml, **PYTEST.tests("tax", rate=RIGHT, live=WRONG)}
    project = build_project(tmp_path, PYTEST, files).freeze()
    project.chat("waive test_live")

    assert "1 test passed, 1 waived" in project.cli("check").text
