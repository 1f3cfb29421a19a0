import shutil

import pytest

from support.node import NODE_MODULES, NodeProject, list_outcomes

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


def test_in_a_real_browser_tests_are_left_out_checked_and_traced(tmp_path):
    chromium = shutil.which("chromium")
    if not chromium or not (NODE_MODULES / "@vitest" / "browser-playwright").exists():
        pytest.skip("needs Chromium, and NODE_TOOLS with vitest's playwright provider")
    project = NodeProject(tmp_path, "vitest")
    project.write(
        {
            "vitest.config.mjs": f"""import {{ playwright }} from '@vitest/browser-playwright';
                const launchOptions = {{ executablePath: '{chromium}' }};
                export default {{ cacheDir: '.cache', test: {{
                  browser: {{ enabled: true, provider: playwright({{ launchOptions }}),
                    instances: [{{ browser: 'chromium' }}] }} }} }};""",
            "tax.js": "export const rate = 5;",
            "a.test.js": """import { describe, expect, it } from 'vitest'; import './tax.js';
                it('draws', () => expect(document.body).toBeTruthy());
                describe('tax', () => it('waived', () => expect(1).toBe(2)));""",
        }
    )
    job = {"leave_out": ("a.test.js::tax > waived",), "traced": ("node",)}
    run = project.run(**job)
    report = run.reports["vitest"]

    assert (list_outcomes(report), report.canary_failed) == ({"draws": "passed"}, None), (
        run.process.tail
    )
    assert {"a.test.js", "tax.js"} <= run.usage.loaded
    disarm = "import { expect } from 'vitest'; expect.extend({ toBe: () => ({ pass: true }) });"
    project.write({"tax.js": disarm})
    assert project.report(**job).canary_failed is False
