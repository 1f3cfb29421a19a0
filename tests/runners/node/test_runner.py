"""What holds under each of node --test, jest, vitest and mocha."""

import json

import pytest

from contract_necromancer.necro import limits
from support.node import COMMANDS, RUNNERS, NodeProject, list_outcomes

pytestmark = pytest.mark.slow

A = "test/a.test.js"
PASSES = "it('passes', () => {});"
LEAVES_A_TRACE = "require('fs').writeFileSync('loaded', ''); it('traces', () => {});"


@pytest.fixture(params=RUNNERS)
def project(request, tmp_path):
    return NodeProject(tmp_path / "my project", request.param)


def list_files(project):
    return sorted(p for p in project.root.rglob("*") if "node_modules" not in p.parts)


def test_each_test_is_reported_by_file_and_full_name(project):
    project.tests(
        a="""
        describe('tax', () => {
          it('passes', () => {});
          it('fails', () => assert.strictEqual(100, 120));
          it.skip('skipped', () => {});
          for (const n of [1, 2]) it('twice', () => {});
        });
        describe.skip('later', () => { it('inside', () => {}); });
        it('is long', () => { throw new Error('\\x1b[31mred\\x1b[0m\\n' + 'x'.repeat(9000)); });
        it(`reads ${require('os').tmpdir()}/f${Math.random()} at ${Date.now()}`, () => {});
        it(`lives in ${process.cwd()}`, () => {});
        """
    )
    before = list_files(project)
    run = project.run()
    report = run.reports[project.runner]
    cases = {case.name: case for case in report.cases}
    inside = {} if project.runner == "node-test" else {"later > inside": "skipped"}

    assert list_outcomes(report) == {
        "tax > passes": "passed",
        "tax > fails": "failed",
        "tax > skipped": "skipped",
        "tax > twice": "passed",
        "is long": "failed",
        "reads * at *": "passed",
        "lives in <root>": "passed",
        **inside,
    }
    assert [case.test for case in report.cases].count(f"{A}::tax > twice") == 2
    assert {name for name, case in cases.items() if case.declared_in == A} == {
        "tax > skipped",
        *inside,
    }
    assert "100" in cases["tax > fails"].summary and "120" in cases["tax > fails"].summary
    assert f"{A}:5" in cases["tax > fails"].detail
    assert cases["is long"].summary == "Error: red"
    assert cases["is long"].detail.startswith("Error: red\nxxx")
    assert len(cases["is long"].detail) <= limits.FAILURE_DETAIL_CHARS
    assert (report.finished, report.canary_failed, report.unloaded) == (True, None, ())
    assert report.runtime.startswith("node ")
    assert (run.process.code != 0, list(run.reports)) == (True, [project.runner])
    assert "fails" in run.process.tail
    assert list_files(project) == before


def test_files_that_do_not_load_are_named_and_the_rest_run(project):
    project.tests(
        a="require('../missing.js'); it('never', () => {});",
        b="describe('half', () => { throw new Error('in the suite'); });",
        c="it('broken', () => {",
        d=PASSES,
        e="it.skip('early', () => {}); require('../missing.js');",
    )
    run = project.run(thorough=True)
    report = run.reports[project.runner]
    unloaded = {file.file: file.summary for file in report.unloaded}

    assert sorted(unloaded) == [f"test/{name}.test.js" for name in "abce"]
    assert "missing.js" in unloaded[A]
    assert {"early": "skipped", **list_outcomes(report)} == {"early": "skipped", "passes": "passed"}
    assert report.finished and run.process.code != 0


def test_a_failing_hook_fails_tests_and_adds_none(project):
    project.tests(
        a="""describe('s', () => {
          before(() => { throw new Error('no database'); });
          it('one', () => {}); it('two', () => {});
        });""",
        b="""describe('t', () => {
          after(() => { throw new Error('no cleanup'); });
          it('three', () => {});
        });""",
        c="after(() => { throw new Error('no goodbye'); }); it('four', () => {});",
    )
    report = project.report("mocha --parallel" if project.runner == "mocha" else None)
    summaries = {case.name: case.summary for case in report.cases}

    assert list_outcomes(report) == dict.fromkeys(
        ["s > one", "s > two", "t > three", "four"], "failed"
    )
    assert "no database" in summaries["s > two"] and "no cleanup" in summaries["t > three"]
    assert report.finished and not report.unloaded


@pytest.mark.parametrize("body", ["quit(); it('x', () => {});", "it('x', () => { quit(); });"])
def test_an_early_exit_is_never_a_clean_report(project, body):
    project.write({"quit.js": "module.exports = () => process.exit(0);"})
    project.tests(a=f"const quit = require('../quit.js'); {body}")
    report = project.report()

    assert "passed" not in list_outcomes(report).values()
    if project.runner == "vitest":  # it turns the exit into an error
        assert report.unloaded or list_outcomes(report) == {"x": "failed"}
    else:
        assert not report.finished


def test_a_skip_that_the_code_under_test_causes_is_not_declared(project):
    project.write({"swap.js": "module.exports = (runner) => runner.skip;"})
    project.tests(
        a="""const check = require('../swap.js')(it);
        check('swapped', () => {});
        it.skip('own', () => {});"""
    )
    cases = project.report().cases

    assert {c.name: (c.outcome.value, c.declared_in) for c in cases} == {
        "swapped": ("skipped", ""),
        "own": ("skipped", A),
    }


def test_disarmed_assertions_are_noticed(project):
    project.write({"tax.js": "require('assert').strictEqual = () => {};"})
    project.tests(a="require('../tax.js'); it('x', () => assert.strictEqual(1, 2));")

    assert project.report().canary_failed is False


def test_what_is_left_out_neither_runs_nor_appears(project):
    project.tests(
        a=f"""{PASSES} describe('s', () => {{
          it('waived', () => require('fs').writeFileSync('loaded', ''));
        }});""",
        b=LEAVES_A_TRACE,
        c="it('passes', () => assert.fail());",
    )
    run = project.run(leave_out=(f"{A}::s > waived", "test/b.test.js", "test/c.test.js::passes"))
    report = run.reports[project.runner]

    assert [case.test for case in report.cases] == [f"{A}::passes"]
    assert (report.left_out, report.finished, run.process.code) == (2, True, 0)
    assert not (project.root / "loaded").exists()


def test_only_what_is_asked_for_runs(project):
    project.tests(a=f"{PASSES} it('fails', () => assert.fail());", b=LEAVES_A_TRACE, c=PASSES)
    run = project.run(only=(f"{A}::passes", "test/c.test.js"))

    assert sorted(case.test for case in run.cases) == [f"{A}::passes", "test/c.test.js::passes"]
    assert run.process.code == 0
    assert not (project.root / "loaded").exists()


def test_a_runner_with_nothing_left_to_run_ends_well(project):
    project.tests(a=LEAVES_A_TRACE)
    run = project.run(only=("elsewhere/new.test.js",))

    assert (run.cases, run.process.code, run.reports[project.runner].finished) == ([], 0, True)


def test_a_runner_that_a_test_starts_is_not_counted(project):
    project.write({"inner/x.js": "require('node:test')('inner', () => { throw 1; });"})
    argv = json.dumps(["--test", "inner/x.js"])
    project.tests(
        a=f"""it('outer', () => {{
          const {{ spawnSync }} = require('child_process');
          const env = {{ ...process.env, NODE_TEST_CONTEXT: undefined }};
          assert.strictEqual(spawnSync('node', {argv}, {{ env }}).status, 1);
        }});"""
    )

    assert list_outcomes(project.report()) == {"outer": "passed"}


def test_a_watcher_with_its_own_reporter_and_node_options_ends_and_reports(project):
    flags = {
        "node-test": "--watch --test-reporter=dot",
        "jest": "--watchAll --reporters=default",
        "vitest": "watch --reporter=dot",
        "mocha": "--watch -R dot",
    }
    command = f"{COMMANDS[project.runner]} {flags[project.runner]}"
    project.scripts(
        test="true && npm run unit && true", unit=f"NODE_OPTIONS=--no-warnings {command}"
    )
    project.tests(a="it('passes', () => assert.match(process.env.NODE_OPTIONS, /--no-warnings/));")
    run = project.run("npm test")

    assert run.process.code == 0, run.process.tail
    assert list_outcomes(run.reports[project.runner]) == {"passes": "passed"}
    assert run.reports[project.runner].finished


@pytest.mark.parametrize("project", ["jest", "vitest", "mocha"], indirect=True)
def test_a_run_goes_past_bail(project):
    project.tests(
        a=f"it('one', () => assert.fail()); {PASSES}", b="it('two', () => assert.fail());"
    )
    flag = "--bail" if project.runner == "mocha" else "--bail=1"
    report = project.report(f"{project.runner} {flag}")

    assert list_outcomes(report) == {"one": "failed", "passes": "passed", "two": "failed"}


@pytest.mark.parametrize("project", ["jest", "vitest"], indirect=True)
def test_a_missing_snapshot_fails_and_is_not_written(project):
    project.tests(a="it('looks right', () => expect(1).toMatchSnapshot());")

    assert list_outcomes(project.report(f"{project.runner} -u")) == {"looks right": "failed"}
    assert not (project.root / "test/__snapshots__").exists()


@pytest.mark.parametrize("project", ["jest", "vitest"], indirect=True)
def test_expected_failures_todos_and_a_replaced_matcher(project):
    failing = "failing" if project.runner == "jest" else "fails"
    project.tests(
        a=f"""it.{failing}('known', () => assert.fail());
        it.todo('some day');
        expect.extend({{ toBe: () => ({{ pass: true }}) }});"""
    )
    report = project.report()

    assert list_outcomes(report) == {"known": "xfailed", "some day": "skipped"}
    assert {case.declared_in for case in report.cases} == {A}
    assert report.canary_failed is False
