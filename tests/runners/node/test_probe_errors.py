"""The probe in surroundings that it was not written for."""

import pytest

from support.node import NodeProject, list_outcomes

pytestmark = pytest.mark.slow

# Breaks one step that each adapter takes, as a release with other internals would.
BREAK_PROBE = """
const session = Object.keys(require.cache).find((file) => file.endsWith('/session.cjs'));
if (session) require(session).ProbeSession.prototype.%s = () => {
  throw new TypeError('no such field');
};"""


@pytest.mark.parametrize(
    ("runner", "step"),
    [
        ("node-test", "recordCase"),
        ("jest", "recordSettings"),
        ("jest", "recordCase"),
        ("vitest", "recordSettings"),
        ("mocha", "isTestWanted"),
        ("mocha", "isFileWanted"),
        ("mocha", "recordCase"),
        ("tape", "recordCase"),
    ],
)
def test_an_error_in_the_probe_is_recorded_and_the_tests_still_run(
    tmp_path, monkeypatch, runner, step
):
    monkeypatch.setenv("NODE_OPTIONS", "--require ./break.cjs")
    project = NodeProject(tmp_path, runner)
    project.write({"break.cjs": BREAK_PROBE % step})
    body = "it('x', async () => console.log('the test', 'ran'));"
    if runner == "tape":
        project.write({"a.js": f"const it = require('tape'); {body}"})
        run = project.run("tape a.js", runners=("tape",))
    else:
        project.tests(a=body)
        run = project.run()

    assert (run.process.code, run.reports) == (0, {}), run.process.tail
    assert "the test ran" in run.process.tail
    assert run.probe_errors == {runner: "TypeError: no such field"}


def test_results_are_recorded_while_the_file_system_is_mocked(tmp_path):
    project = NodeProject(tmp_path, "mocha")
    project.write({"rates.txt": "5"})
    # mock-fs works at this layer, and knows no file that was opened before it.
    project.tests(
        a="""const binding = process.binding('fs'), real = { ...binding };
        const refuse = () => { throw new Error('EBADF'); };
        before(() => {
          require('fs').readFileSync('rates.txt');
          for (const name of ['open', 'readFileUtf8', 'writeString', 'writeBuffer', 'lstat'])
            binding[name] = refuse;
        });
        after(() => { for (const name in real) Reflect.set(binding, name, real[name]); });
        it('passes', () => {});
        it('fails', () => { throw new Error('wrong'); });
        it.skip('later', () => {});"""
    )
    run = project.run(traced=("node",))
    report = run.reports["mocha"]

    assert list_outcomes(report) == {"passes": "passed", "fails": "failed", "later": "skipped"}
    assert (report.finished, report.cases[-1].declared_in) == (True, "test/a.test.js")
    assert "rates.txt" in {read.path for read in run.usage.reads}
