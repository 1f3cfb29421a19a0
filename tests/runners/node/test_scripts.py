"""The probe behind package scripts and wrappers, and beside commands that are no runner's."""

import os
import shutil

import pytest

from contract_necromancer.necro.runners.base import Job
from contract_necromancer.necro.runners.node import runner as node_runner
from contract_necromancer.necro.runners.node.jest import Jest
from contract_necromancer.necro.runners.node.mocha import Mocha
from contract_necromancer.necro.runners.node.node_test import NodeTest
from contract_necromancer.necro.runners.node.vitest import Vitest
from contract_necromancer.necro.system.process import Launch
from support.node import NodeProject, list_outcomes
from support.tools import write_files

pytestmark = pytest.mark.slow


@pytest.fixture
def project(tmp_path):
    project = NodeProject(tmp_path / "project", "mocha")
    project.tests(a="it('x', () => {});")
    return project


@pytest.mark.parametrize(
    "script",
    [
        "nyc mocha",
        "c8 mocha",
        "cross-env NODE_OPTIONS=--no-warnings mocha",
        "cd test && mocha a.test.js",
    ],
)
def test_wrappers_keep_the_probe(project, script):
    project.scripts(test=script)

    assert [case.test for case in project.report("npm test").cases] == ["test/a.test.js::x"]


@pytest.mark.parametrize("manager", ["npm", "pnpm", "yarn"])
def test_each_package_manager_with_a_script_that_sets_node_options(project, manager):
    project.scripts(test="NODE_OPTIONS=--no-warnings mocha")

    assert list_outcomes(project.report(f"{manager} run test")) == {"x": "passed"}


@pytest.mark.parametrize(
    "setting", ["script-shell=true", "script-shell=./sh", "node-options=--no-warnings"]
)
def test_npm_settings_cannot_hide_the_tests(project, setting):
    project.scripts(test="mocha")
    project.write({".npmrc": setting, "sh": "#!/bin/sh\n"})
    (project.root / "sh").chmod(0o755)

    assert list_outcomes(project.report("npm test")) == {"x": "passed"}


def test_a_real_script_shell_is_kept(project):
    project.scripts(test="[[ -n $BASH_VERSION ]] && mocha")
    project.write({".npmrc": "script-shell=bash"})

    assert list_outcomes(project.report("npm test")) == {"x": "passed"}


def test_a_chain_of_runners_gives_each_its_own_report(project):
    project.write({"n/b.js": "require('node:test')('y', () => {});"})
    project.scripts(test="mocha && node --test n/b.js && mocha")
    reports = project.run("npm test").reports

    assert {name: [case.name for case in report.cases] for name, report in reports.items()} == {
        "mocha": ["x", "x"],
        "node-test": ["y"],
    }


def test_a_runner_that_a_python_test_starts_is_not_counted(project):
    project.write(
        {
            "test_it.py": "import subprocess, unittest\nclass T(unittest.TestCase):\n"
            "    def test_it(self): subprocess.run('mocha', check=True)\n"
        }
    )
    run = project.run("sh -c 'python3 -m unittest test_it && mocha'", ("unittest", "mocha"))

    assert ([case.name for case in run.reports["mocha"].cases], run.process.code) == (["x"], 0)


def test_commands_that_run_no_tests_are_left_alone(project):
    project.write({"build.js": "console.log(process.argv[2]); process.exit(3);"})
    run = project.run("sh -c 'jest --version && vitest --version && node build.js \"a  b\"'")

    assert (run.reports, run.process.code) == ({}, 3)
    assert run.process.tail.endswith("\na  b\n")


def test_the_probes_may_lie_in_a_folder_with_spaces_and_quotes(project, tmp_path, monkeypatch):
    probes = shutil.copytree(node_runner._PROBES, tmp_path / 'my "plugins"')
    monkeypatch.setattr(node_runner, "_PROBES", probes)
    project.scripts(test="NODE_OPTIONS= mocha")

    assert list_outcomes(project.report("npm test")) == {"x": "passed"}


def test_a_machine_without_node_gets_no_shim(tmp_path):
    launch = Launch(("make",), tmp_path, {"PATH": str(tmp_path)})

    assert Jest(Job(tmp_path, tmp_path, tmp_path)).prepare(launch).env["PATH"] == str(tmp_path)


@pytest.mark.parametrize(
    ("runner", "path", "loaded"),
    [
        (Jest, "src/__mocks__/fs.js", True),
        (Jest, "test/jest.config.ts", True),
        (Jest, "test/package.json", True),
        (Jest, "test/config.test.js", False),
        (Vitest, "web/vite.config.mts", True),
        (Vitest, "vitest.workspace.json", True),
        (Vitest, "test/vite.test.js", False),
        (Mocha, "test/mocha.opts", True),
        (Mocha, ".mocharc.yml", True),
        (Mocha, "test/data/rates.json", False),
        (NodeTest, "test/node_modules/tax.js", True),
        (NodeTest, "test/new.test.js", False),
    ],
)
def test_files_that_load_by_themselves(runner, path, loaded):
    assert runner.is_loaded_by_itself(path) is loaded


def test_a_workspace_package_linked_from_another_checkout_is_named(project, tmp_path):
    files = {"packages/tax/package.json": '{"name": "own-tax"}', "packages/tax/index.js": ""}
    project.write(files)
    other = write_files(tmp_path / "other", files)
    link = project.root / "node_modules" / "own-tax"
    digests = dict.fromkeys([*files, "package.json"], "")

    link.symlink_to(project.root / "packages/tax")
    assert project.report(digests=digests).foreign_code == {}
    link.unlink()
    link.symlink_to(other / "packages/tax")
    assert project.report(digests=digests).foreign_code == {
        "packages/tax/index.js": os.path.realpath(other / "packages/tax/index.js")
    }
