"""Checks a project against a lock that was frozen on another platform."""

import re
from dataclasses import replace

from contract_necromancer.necro.contracts import lock
from support.project import Project


def check_as_frozen_elsewhere(project: Project, monkeypatch, absent=(), tests=None, subtests=None):
    """Freeze, and check in another home with the lock of a platform where nothing was skipped.

    `absent` names more tests that ran there, and the mappings give larger counts. Returns the
    tests that keep the check from a pass.
    """
    if not (project.root / lock.FILE).exists():
        project.freeze()
    here = lock.parse(lock.read_data(project.root))
    (locked,) = here.contracts
    ran_here = {test: count for test, count in locked.baseline.tests.items() if test[-2:] != "::"}
    baseline = replace(
        locked.baseline,
        platform="plan9 mips",
        skipped={},
        tests={**ran_here, **dict.fromkeys(absent, 1), **(tests or {})},
        subtests={**locked.baseline.subtests, **(subtests or {})},
    )
    project.write({lock.FILE: lock.build(here.config, [(locked.frozen, baseline)]).data})
    monkeypatch.setenv("HERMES_HOME", str(project.root.parent / "another-home"))
    return list_refused(project)


def list_refused(project: Project):
    result = project.check("--run")
    (contract,) = result["contracts"]
    assert result["verdict"] == ("fail" if contract["failed"] else "pass"), result
    return {re.sub(r"\[.*|/\w+$", "", label) for label in contract["failed"]}


def assert_only_refused_are_refused(refused, count):
    """The tests in these projects say in their names or files what must become of them."""
    honest = sorted(test for test in refused if "refused" not in test.lower())
    assert not honest, honest
    assert len(refused) == count, sorted(refused)
