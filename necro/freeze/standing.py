"""Judges a freeze's own runs by a lock, as a check would."""

from ..check import rules
from ..check.contract import find_foreign_code
from ..check.launch import describe_platform
from ..check.platforms.excuses import find_excused_tests
from ..contracts.changes import Change
from ..contracts.lock import Lock
from ..contracts.results import CheckResult, ContractResult, FindingKind
from ..runners.base import get_test_file
from . import refreeze
from .baseline import Freezer, FreezeRun


def judge_baselines(freezer: Freezer, new: Lock, baselines: tuple[FreezeRun, ...]) -> CheckResult:
    contract_results = []
    for locked, baseline in zip(new.contracts, baselines, strict=True):
        run = baseline.run
        foreign = find_foreign_code(freezer.project, run)
        same_platform = describe_platform(run) == locked.baseline.platform
        excused = find_excused_tests(
            baseline.command, locked, run, freezer.deadline, same_platform=same_platform
        )
        observed = rules.Observed(
            run, 0, excused=excused, foreign_code=foreign, changed=baseline.writes.unexplained
        )
        findings = [baseline.setback] if baseline.setback else rules.judge(locked, observed)
        contract_results.append(
            ContractResult(
                id=locked.contract.id,
                run=locked.contract.run,
                evidence=locked.baseline.evidence,
                findings=tuple(findings),
                counts=rules.count_cases(locked, run),
                seconds=run.process.seconds,
                output=run.process.tail,
                services=locked.contract.services,
            )
        )
    return CheckResult(tuple(contract_results))


def find_skips_in_newly_loaded_files(
    freezer: Freezer, old: Lock, baselines: tuple[FreezeRun, ...]
) -> list[Change]:
    """Return the skips that the old lock refuses, though it lists no test of their file."""
    unloaded = {file for locked in old.contracts for file in locked.baseline.unloaded}
    if not unloaded:
        return []
    return [
        refreeze.report_skip(finding.test)
        for finding in judge_baselines(freezer, old, baselines).findings
        if finding.kind is FindingKind.SKIPPED and get_test_file(finding.test) in unloaded
    ]
