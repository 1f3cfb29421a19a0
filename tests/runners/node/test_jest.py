import json

import pytest

from support.node import NodeProject, list_outcomes

pytestmark = pytest.mark.slow


def test_modules_and_the_projects_own_settings_and_reporter(tmp_path):
    project = NodeProject(tmp_path, "jest")
    settings = {"setupFiles": ["./env.cjs"], "reporters": ["./say.cjs"], "transform": {}}
    project.write(
        {
            "package.json": json.dumps({"type": "module", "jest": settings}),
            "env.cjs": "globalThis.rate = 5;",
            "say.cjs": "module.exports = class { onRunComplete() { console.log('own words'); } };",
            "a.test.js": """import assert from 'node:assert';
                test.each([1, 2])('case %i', () => assert.equal(rate, 5));
                test.skip('later', () => {});""",
        }
    )
    run = project.run("sh -c 'NODE_OPTIONS=--experimental-vm-modules jest'")
    report = run.reports["jest"]

    assert list_outcomes(report) == {"case 1": "passed", "case 2": "passed", "later": "skipped"}
    assert report.cases[-1].declared_in == "a.test.js"
    assert report.settings_loaded == ("env.cjs",)
    assert "own words" in run.process.tail


def test_workers_leave_tests_out_and_a_retry_counts_once(tmp_path):
    project = NodeProject(tmp_path, "jest")
    project.tests(
        a="jest.retryTimes(1); let n = 0; it('flaky', () => assert.ok(n++));",
        b="it('waived', () => assert.fail()); it('worker', () => assert.ok(process.send));",
    )
    report = project.report("jest -w 2 --no-cache", leave_out=("test/b.test.js::waived",))

    assert sorted((case.name, case.outcome.value) for case in report.cases) == [
        ("flaky", "passed"),
        ("worker", "passed"),
    ]
