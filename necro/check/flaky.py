"""Notices tests that fail and then pass on the same files."""

from collections.abc import Iterable, Iterator

from ..contracts.results import CheckResult, FindingKind, Remark
from ..runners.base import Outcome, get_test_file
from ..runners.execute import Run
from ..state.history import FailuresOnFiles
from ..tree import digest
from ..tree.snapshot import Snapshot

FLAKY = "flaky"  # the kind of remark


def list_retried_tests(run: Run) -> list[str]:
    """Return the tests that passed only when their runner tried them again."""
    return [case.test for case in run.cases if case.flaky and case.outcome is Outcome.PASSED]


def recall_failures(remembered: FailuresOnFiles, snapshot: Snapshot) -> tuple[str, ...]:
    """Return what has failed before on exactly these files."""
    if remembered.failed and remembered.files == _digest_project(snapshot):
        return remembered.failed
    return ()


def remember_failures(
    earlier: Iterable[str], result: CheckResult, snapshot: Snapshot
) -> FailuresOnFiles:
    """Add a result's failures to earlier ones. `snapshot` is the project as the runs left it."""
    failed = tuple(dict.fromkeys([*earlier, *_list_failures(result)]))
    return FailuresOnFiles(_digest_project(snapshot), failed) if failed else FailuresOnFiles()


def remark_on(flaky: str) -> Remark:
    """Describe a flaky test, or the command of a contract that shows no test."""
    cause = "is flaky: it failed and then passed, on the same files"
    if not is_test(flaky):
        return Remark(FLAKY, "necro.toml", None, f"`{flaky}` {cause}.")
    return Remark(FLAKY, get_test_file(flaky), None, f"{flaky} {cause}.")


def is_test(flaky: str) -> bool:
    return "::" in flaky


def _list_failures(result: CheckResult) -> Iterator[str]:
    if any(finding.is_about_a_change for finding in result.findings):
        return  # they may have failed on other files
    for contract in result.contracts:
        for finding in contract.findings:
            if finding.kind is FindingKind.FAILED:
                yield finding.test
            elif finding.kind is FindingKind.EXIT_CODE and contract.evidence != "tests":
                yield finding.subject


def _digest_project(snapshot: Snapshot) -> str:
    lines = (f"{path}\0{content}\0" for path, content in sorted(snapshot.digests.items()))
    return digest.hash_bytes("".join(lines).encode(errors="surrogateescape"))
