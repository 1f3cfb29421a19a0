"""Lets the tests run as an agent has proposed them. Such a run never leaves a receipt."""

from collections.abc import Collection
from dataclasses import replace

from ..contracts.entries import FrozenFiles
from ..contracts.lock import LockedContract
from ..contracts.results import CheckResult, ContractResult, Finding
from ..integrity.drift import ContractDrift, Drift
from ..runners.base import get_test_file
from ..state.trust import TrustedLock


def adopt_changes(trusted: TrustedLock, drift: Drift) -> TrustedLock:
    """Return a lock, for this process only, that holds the frozen files as they are now."""
    contracts = tuple(
        replace(locked, frozen=_read_present_files(drift.contracts[locked.contract.id]))
        for locked in trusted.lock.contracts
    )
    approval = trusted.approval
    if approval:
        approval = replace(approval, variants={}, credential_times={})
    adopted = replace(trusted.lock, contracts=contracts)
    # A clone is not held to the additions that were committed here, which a proposal may change.
    return trusted._replace(lock=adopted, approval=approval, judged_as_clone=True)


def set_losses_apart(result: CheckResult, trusted: TrustedLock, drift: Drift) -> CheckResult:
    """Move the tests that the changes remove or skip from the findings to `losses`.

    A test that is lost from an unchanged file is the source's doing, and still fails the run.
    """
    changed = {change.path for change in drift.changes}
    contracts = []
    losses: list[Finding] = []
    for locked, contract in zip(trusted.lock.contracts, result.contracts, strict=True):
        explained = _find_explained_losses(locked, contract, changed)
        counts = contract.counts._replace(total=contract.counts.passed + contract.counts.failed)
        findings = tuple(finding for finding in contract.findings if finding not in explained)
        contracts.append(replace(contract, findings=findings, counts=counts))
        losses += explained
    return replace(result, contracts=tuple(contracts), losses=tuple(losses))


def _read_present_files(drift: ContractDrift) -> FrozenFiles:
    present = drift.scan.frozen
    files = {path: digest for path, digest in present.files.items() if path not in drift.strays}
    return replace(present, files=files)


def _find_explained_losses(
    locked: LockedContract, result: ContractResult, changed: Collection[str]
) -> list[Finding]:
    losses = [finding for finding in result.findings if finding.is_loss]
    test_files = {get_test_file(test) for test in locked.baseline.tests}
    edited = [
        path for path in changed if path in locked.frozen.full_files or path in locked.frozen.pins
    ]
    if not test_files.issuperset(edited):
        return losses  # a helper, a table of cases or a setting may bear on any test
    return [finding for finding in losses if get_test_file(finding.test) in changed]
