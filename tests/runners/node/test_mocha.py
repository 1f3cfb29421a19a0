import pytest

from support.node import NodeProject, list_outcomes

pytestmark = pytest.mark.slow

A = "test/a.test.js"


@pytest.fixture
def project(tmp_path):
    return NodeProject(tmp_path, "mocha")


def test_retries_count_once_and_skips_name_who_asked(project):
    project.write({"tax.js": "exports.gross = (context) => context.skip();"})
    project.tests(
        a="""let tries = 0;
        it('flaky', function () { this.retries(2); assert.ok(tries++); });
        it('own', function () { this.skip(); });
        it('foreign', function () {
          require('../tax.js').gross(this);
        });
        it('no body');
        describe('s', () => {
          before(function () { this.skip(); });
          it('by hook', () => {});
        });"""
    )

    assert [(c.name, c.outcome.value, c.declared_in) for c in project.report().cases] == [
        ("flaky", "passed", ""),
        ("own", "skipped", A),
        ("foreign", "skipped", ""),
        ("no body", "skipped", A),
        ("s > by hook", "skipped", A),
    ]


def test_tests_hidden_by_an_only_in_the_source_show_as_skipped(project):
    project.write({"tax.js": "it.only('easy', () => {});"})
    project.tests(a="require('../tax.js'); it('hard', () => assert.fail());")
    report = project.report("mocha --no-forbid-only")

    assert list_outcomes(report) == {"easy": "passed", "hard": "skipped"}
    assert not any(case.declared_in for case in report.cases)


def test_parallel_workers_report_each_test_once(project):
    project.tests(a="it('x', () => {}); it('y', assert.fail);", b="it('z', () => {});", c="nope(")
    report = project.report("mocha --parallel --jobs 2", leave_out=(f"{A}::y",))

    assert sorted(case.name for case in report.cases) == ["x", "z"]
    assert [file.file for file in report.unloaded] == ["test/c.test.js"]
    assert report.finished


def test_set_up_files_still_load_when_only_one_file_is_chosen(project):
    project.write({"test/_hooks.js": "before(() => { global.b = 1; });", "env.js": "global.a = 1;"})
    project.tests(a="it('old', () => {});", b="it('new', () => assert.equal(a + b, 2));")
    report = project.report("mocha -r ./env.js", only=("test/b.test.js",))

    assert list_outcomes(report) == {"new": "passed"}
    assert report.settings_loaded == ("env.js",)


def test_a_set_up_file_that_fails_is_an_unfinished_run(project):
    project.write({"env.js": "require('./later.js');"})

    assert not project.report("mocha -r ./env.js").finished


def test_modules_behind_a_node_flag(project):
    project.write({"test/a.mjs": "it('x', () => { gc(); });"})

    assert list_outcomes(project.report("mocha --expose-gc test/a.mjs")) == {"x": "passed"}


def test_a_script_that_drives_mocha_itself(project):
    project.tests(a="it('x', () => {});")
    project.write(
        {"run.js": f"const m = require('mocha'); new (m.Mocha ?? m)().addFile('{A}').run();"}
    )

    assert list_outcomes(project.report("node run.js")) == {"x": "passed"}
