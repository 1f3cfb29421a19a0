"""A test that its runner retried until it passed is flaky."""

import pytest

from support.node import NodeProject

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("runner", "command", "setting"),
    [
        ("jest", "jest", "jest.retryTimes(2);"),
        ("vitest", "vitest --retry 2", ""),
        ("mocha", "mocha --retries 2", ""),
    ],
)
def test_only_a_pass_after_a_failure_is_flaky(tmp_path, runner, command, setting):
    project = NodeProject(tmp_path, runner)
    project.tests(
        a=f"""{setting} let attempts = 0;
        it('steady', () => {{}});
        it('shaky', () => assert.ok(attempts++));
        it('broken', () => assert.fail());"""
    )

    assert {case.name: (case.outcome.value, case.flaky) for case in project.run(command).cases} == {
        "steady": ("passed", False),
        "shaky": ("passed", True),
        "broken": ("failed", False),
    }
