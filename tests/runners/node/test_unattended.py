"""A run never watches, writes a snapshot or replays a task, though the tests see no CI variable."""

import json
import shutil
import subprocess

import pytest

from support.node import NODE_MODULES, NodeProject, list_outcomes

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def users_shell(monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("FORCE_COLOR", "1")


def read_sources(project):
    return {path: path.read_bytes() for path in project.root.glob("test/**/*") if path.is_file()}


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("jest", "jest"),
        ("jest", "jest --watch --ci=false -u"),
        ("vitest", "vitest"),
        ("vitest", "vitest watch -u"),
        ("vitest", "UPDATE_SNAPSHOT=1 vitest"),
    ],
)
def test_snapshots_that_are_missing_or_wrong_fail_and_stay_so(tmp_path, runner, command):
    project = NodeProject(tmp_path, runner)
    project.scripts(test=command)
    project.write({"vitest.config.mjs": "export default { test: { watch: true } };"})
    project.tests(
        a="""it('sees no CI', () => expect(process.env.CI).toBe(undefined));
        it('missing', () => expect(1).toMatchSnapshot());
        it('missing inline', () => expect(1).toMatchInlineSnapshot());
        it('wrong inline', () => expect(1).toMatchInlineSnapshot(`2`));
        it('missing file', () => expect('1').toMatchFileSnapshot('./a.txt'));"""
    )
    before = read_sources(project)
    run = project.run("npm test")
    report = run.reports[runner]

    assert run.process.code == 1
    passed = [name for name, outcome in list_outcomes(report).items() if outcome != "failed"]
    assert (passed, len(report.cases), report.finished) == (["sees no CI"], 5, True)
    assert read_sources(project) == before
    assert not any("\x1b" in case.summary + case.detail for case in report.cases)


def test_vitest_refuses_only(tmp_path):
    project = NodeProject(tmp_path, "vitest")
    project.tests(a="it.only('easy', () => {}); it('hard', () => assert.fail());")
    run = project.run()

    assert run.process.code == 1
    assert "passed" not in list_outcomes(run.reports["vitest"]).values()


def test_an_obsolete_snapshot_is_no_failure(tmp_path):
    project = NodeProject(tmp_path, "vitest")
    project.tests(a="it('x', () => {});")
    project.write({"test/__snapshots__/a.test.js.snap": "exports[`gone 1`] = `1`;\n"})

    assert project.run().process.code == 0


@pytest.mark.parametrize("flags", ["--test --test-update-snapshots", "--test-update-snapshots"])
def test_node_test_compares_its_snapshots_when_told_to_update_them(tmp_path, flags):
    if not shutil.which("node") or subprocess.run(["node", flags.split()[-1], "-e", ""]).returncode:
        pytest.skip("this Node has no snapshots")
    project = NodeProject(tmp_path, "node-test")
    project.tests(
        a="""it('missing', (t) => t.assert.snapshot(1));
        it('wrong', (t) => t.assert.fileSnapshot(1, 'test/out.js'));"""
    )
    project.write({"test/out.js": "2"})
    before = read_sources(project)
    run = project.run(f"node {flags} test/a.test.js", traced=("node",))

    assert list_outcomes(run.reports["node-test"]) == {"missing": "failed", "wrong": "failed"}
    assert read_sources(project) == before
    snapshots = {read.path for read in run.usage.reads if read.snapshot}
    assert snapshots == {"test/a.test.js.snapshot", "test/out.js"}


def test_node_does_not_watch_but_a_script_keeps_its_own_flag(tmp_path):
    project = NodeProject(tmp_path, "node-test")
    project.tests(a="it('x', () => assert.deepEqual(process.argv.slice(2), ['', '--watch']));")
    report = project.report("node -r assert --watch test/a.test.js '' --watch")

    assert (list_outcomes(report), report.finished) == ({"x": "passed"}, True)


@pytest.mark.parametrize(
    "command", ["turbo run test", "turbo run test --env-mode strict", "nx test a", "lerna run test"]
)
def test_a_task_runner_runs_unchanged_tests_again(tmp_path, command):
    project = NodeProject(tmp_path, "node-test")
    if not (NODE_MODULES / command.split()[0]).exists():
        pytest.skip("NODE_TOOLS names no node_modules with this task runner")
    project.write(
        {
            ".gitignore": "node_modules\n.turbo\n.nx\n",
            "package.json": json.dumps(
                {"name": "p", "packageManager": "npm@10.0.0", "workspaces": ["packages/*"]}
            ),
            "package-lock.json": '{"lockfileVersion": 3, "packages": {}}',
            "turbo.json": '{"tasks": {"test": {}}}',
            "nx.json": '{"targetDefaults": {"test": {"cache": true}}}',
            "lerna.json": '{"version": "1.0.0"}',
            "packages/a/package.json": '{"name": "a", "scripts": {"test": "node --test"}}',
            "packages/a/a.test.js": "require('node:test')('x', () => {});",
        }
    )

    for _ in range(2):
        report = project.report(f"env TURBO_TELEMETRY_DISABLED=1 {command}")
        assert list_outcomes(report) == {"x": "passed"}


def test_wireit_runs_a_fresh_script_again(tmp_path):
    project = NodeProject(tmp_path, "node-test")
    if not (NODE_MODULES / "wireit").exists():
        pytest.skip("NODE_TOOLS names no node_modules with wireit")
    task = {"command": "node --test", "files": ["test/**"], "output": []}
    manifest = {"scripts": {"test": "wireit"}, "wireit": {"test": task}}
    project.write({"package.json": json.dumps(manifest)})
    project.tests(a="it('x', () => {});")

    for _ in range(2):
        assert list_outcomes(project.report("npm test")) == {"x": "passed"}


@pytest.mark.parametrize(("floor", "exit_code"), [(10, 0), (90, 1)])
def test_vitest_applies_its_coverage_floor_and_never_raises_it(tmp_path, floor, exit_code):
    project = NodeProject(tmp_path, "vitest")
    config = f"""export default {{ test: {{ coverage: {{
      include: ['fare.js'], thresholds: {{ autoUpdate: true, functions: {floor} }} }} }} }};"""
    source = "export function used() {}\nexport function unused() {}\n"
    project.write({"vitest.config.mjs": config, "fare.js": source})
    project.tests(a="import { used } from '../fare.js'; it('x', () => used());")

    assert project.run("vitest --coverage").process.code == exit_code
    assert (tmp_path / "vitest.config.mjs").read_text() == config


def test_ava_writes_no_snapshot(tmp_path):
    project = NodeProject(tmp_path, "node-test")
    if not (NODE_MODULES / "ava").exists():
        pytest.skip("NODE_TOOLS names no node_modules with ava")
    project.write({"test/a.js": "require('ava')('x', (t) => t.snapshot(1));"})
    before = read_sources(project)

    assert project.run("ava").process.code == 1
    assert read_sources(project) == before


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_snapshot_that_differs_comes_with_its_diff(tmp_path, runner):
    project = NodeProject(tmp_path, runner)
    stored = '`\n[\n  "kept",\n  "old",\n]\n`'
    project.tests(
        a=f"it('a', () => {{ expect(['kept', 'new']).toMatchInlineSnapshot({stored}) }});"
    )
    (case,) = project.report().cases
    assert '-   "old",\n+   "new",' in case.detail
