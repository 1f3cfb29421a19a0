import pytest

from support.node import NodeProject, list_outcomes

pytestmark = pytest.mark.slow

A = "test/a.test.js"


@pytest.fixture
def project(tmp_path):
    return NodeProject(tmp_path, "node-test")


def test_subtests_todos_and_skips_from_inside_a_test(project):
    project.write({"tax.js": "exports.gross = (t) => t.skip();"})
    project.tests(
        a="""
        it('outer', async (t) => { await t.test('inner', () => {}); });
        it('own skip', (t) => { t.skip('no network'); });
        it('foreign skip', (t) => {
          require('../tax.js').gross(t);
        });
        it('optional', {
          skip: true,
        }, () => {});
        it('not yet', { todo: true }, () => assert.fail());
        it('done after all', { todo: true }, () => {});
        it.todo('some day');
        """
    )
    cases = project.report().cases

    assert {case.name: (case.outcome.value, case.declared_in) for case in cases} == {
        "outer": ("passed", ""),
        "outer > inner": ("passed", ""),
        "own skip": ("skipped", A),
        "foreign skip": ("skipped", ""),
        "optional": ("skipped", A),
        "not yet": ("xfailed", A),
        "done after all": ("xpassed", A),
        "some day": ("skipped", A),
    }
    assert [case.summary for case in cases if case.name == "own skip"] == ["no network"]


def test_a_subtest_can_be_left_out_or_chosen(project):
    project.tests(
        a="it('o', async (t) => { await t.test('x', () => {}); await t.test('y', assert.fail); });"
    )

    assert list_outcomes(project.report(leave_out=(f"{A}::o > y",))) == {
        "o": "passed",
        "o > x": "passed",
    }
    assert list_outcomes(project.report(only=(f"{A}::o > x",))) == {"o > x": "passed"}


def test_a_suite_that_the_code_under_test_skips_is_reported(project):
    project.write({"swap.js": "module.exports = (runner) => runner.skip;"})
    project.tests(
        a="""const suite = require('../swap.js')(describe);
        suite('hidden', () => { it('x', assert.fail); });"""
    )

    assert [(c.name, c.declared_in) for c in project.report().cases] == [("hidden", "")]


def test_a_module_run_without_the_test_flag(project):
    project.write(
        {"a.mjs": "import test from 'node:test'; import './tax.mjs'; test('x', () => {});"}
    )
    red = project.report("node a.mjs")
    project.write({"tax.mjs": ""})
    green = project.report("node a.mjs")

    assert [file.file for file in red.unloaded] == ["a.mjs"]
    assert ([case.test for case in green.cases], green.finished) == (["a.mjs::x"], True)


def test_a_script_that_runs_files_through_the_api(project):
    project.tests(a="it('x', () => {});")
    project.write({"run.js": f"require('node:test').run({{ files: ['{A}'] }}).resume();"})
    report = project.report("node run.js")

    assert ([case.test for case in report.cases], report.finished) == ([f"{A}::x"], True)


def test_a_helper_is_no_test_and_is_not_frozen_as_one(project):
    project.tests(a="it('x', () => {});")
    project.write({"test/fine.js": "exports.n = 1;", "test/early.js": "require('../later.js');"})
    report = project.report(thorough=True)

    assert (list_outcomes(report), report.unloaded, report.finished) == ({"x": "passed"}, (), True)
    assert [file.file for file in project.report().unloaded] == ["test/early.js"]


def test_a_file_may_end_its_own_process_after_its_tests(project):
    project.tests(a="it('x', () => {}); after(() => process.exit(0));")

    assert project.report().finished


def test_a_file_that_is_killed_did_not_finish(project):
    project.tests(a="it('x', () => process.kill(process.pid, 'SIGKILL'));")

    assert not project.report().finished
