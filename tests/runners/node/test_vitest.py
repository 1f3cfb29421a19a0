import pytest

from support.node import NodeProject, list_outcomes

pytestmark = pytest.mark.slow


def test_typescript_in_threads_with_the_projects_own_set_up(tmp_path):
    project = NodeProject(tmp_path, "vitest")
    project.write(
        {
            "vitest.config.mjs": "export default { test: { setupFiles: './env.ts' } };",
            "env.ts": "Object.assign(globalThis, { rate: 5, gross: (c: any) => c.skip() });",
            "a.test.ts": """import { expect, test } from 'vitest';
                test('typed', () => { const n: number = rate; expect(n).toBe(5); });
                test('waived', () => expect(1).toBe(2));
                test('from inside', (context) => { gross(context); });
                test.skipIf(true)('optional', () => {});""",
        }
    )
    run = project.run("vitest run --pool=threads", leave_out=("a.test.ts::waived",))
    report = run.reports["vitest"]

    assert list_outcomes(report) == {
        "typed": "passed",
        "from inside": "skipped",
        "optional": "skipped",
    }
    assert [case.declared_in for case in report.cases] == ["", "", "a.test.ts"]
    assert (report.settings_loaded, run.process.code) == (("env.ts",), 0)


def test_an_unhandled_rejection_fails_the_file_that_caused_it(tmp_path):
    project = NodeProject(tmp_path, "vitest")
    project.tests(
        a="""it('leaks', async () => {
          Promise.reject(new Error('lost'));
          await new Promise((done) => setTimeout(done, 10));
        });"""
    )
    (case,) = project.report().cases

    assert (case.outcome.value, case.summary) == ("failed", "Error: lost")


def test_a_browser_like_environment_can_load_the_probe(tmp_path):
    project = NodeProject(tmp_path, "vitest")
    project.tests(a="it('draws', () => assert.ok(document.body)); it('waived', assert.fail);")
    report = project.report("vitest --environment jsdom", leave_out=("test/a.test.js::waived",))

    assert list_outcomes(report) == {"draws": "passed"}
