"""What happened last in a project.

It shapes messages and the order of work, and tells a freeze what an agent changed. No verdict
depends on it.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from ..contracts.results import CheckResult, Verdict
from ..errors import NecroError
from ..system.stored_json import Fields
from ..tree import git
from . import sealed
from .project import Project

FORMAT = 2
_FILE = "history.json"


@dataclass(frozen=True)
class LastRun:
    """The last full run of one contract."""

    seconds: float
    passed: int
    total: int
    failing: tuple[str, ...] = ()  # tests, and files that did not load
    was_red: bool = False  # for any reason, as when the evidence is an exit code


@dataclass(frozen=True)
class FailuresOnFiles:
    """What has failed since the project last changed. If it now passes, it is flaky."""

    files: str = ""  # one digest of the whole project
    failed: tuple[str, ...] = ()  # tests, and the commands of contracts that show no test


@dataclass(frozen=True)
class OpenProposal:
    """The changes to frozen files that an agent has asked the user to accept."""

    paths: tuple[str, ...]  # files and folders
    reasons: tuple[str, ...]

    def covers(self, path: str) -> bool:
        return is_under_any(path, self.paths)


def is_under_any(path: str, places: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{place}/") for place in places)


@dataclass(frozen=True)
class History:
    lock: str = ""  # the lock that `runs` and `verdict` are about
    runs: Mapping[str, LastRun] = field(default_factory=dict)
    verdict: str = ""
    receipt: str = ""
    agent_changes: tuple[str, ...] = ()  # frozen paths that a turn changed since the freeze
    agent_worked: bool = False  # whether a turn changed anything since the freeze
    is_lost: bool = False  # so any change since the freeze may be an agent's
    proposal: OpenProposal | None = None
    shown: Mapping[str, str] = field(default_factory=dict)  # see shown.py
    told_unfrozen: bool = False  # whether a stamp has said that protection is off
    failures: FailuresOnFiles = FailuresOnFiles()
    flaky: tuple[str, ...] = ()  # the tests that a remark has called so, which `waive` offers
    suspected: tuple[str, ...] = ()  # where checks refused code since the last stamp, as path:line

    def get_runs(self, lock: str) -> Mapping[str, LastRun]:
        return self.runs if lock == self.lock else {}

    def get_receipt(self, lock: str) -> str:
        return self.receipt if lock == self.lock else ""

    def reset_for(self, lock: str) -> "History":
        """Return the history after a freeze, which settles all that agents did before it."""
        return History(lock, receipt=self.get_receipt(lock), flaky=self.flaky)


def read(project: Project) -> History:
    """Return the history, which is lost if its file is gone, damaged or of a newer format."""
    try:
        top = sealed.read_unchecked(project, _FILE, _FILE, FORMAT)
        return _parse(project, top) if top else History(is_lost=not _is_new_checkout(project))
    except NecroError:
        return History(is_lost=True)


def _is_new_checkout(project: Project) -> bool:
    """Tell a clone that never had a history from one whose data folder was removed."""
    marker = _locate_marker(project)
    return marker is not None and not (project.has_approvals or os.path.lexists(marker))


def _locate_marker(project: Project) -> Path | None:
    checkout = git.Checkout.find(project.root)
    return checkout.git_dir / f"necro-{project.data.name}" if checkout else None


def _parse(project: Project, top: Fields) -> History:
    if top.get_value("format", int) > 1:  # format 1 has no seal
        sealed.require_seal(project, top)
    runs = top.get_object("runs")
    return History(
        lock=top.get_value("lock", str),
        runs={contract: _read_last_run(runs.get_object(contract)) for contract in runs.values},
        verdict=top.get_value("verdict", str),
        receipt=top.get_value("receipt", str),
        agent_changes=top.get_list("agent_changes", str),
        agent_worked=top.get_value("agent_worked", bool),
        is_lost=top.values.get("is_lost") is True,
        proposal=_read_proposal(top.get_object("proposal")) if top.values.get("proposal") else None,
        shown=top.get_mapping("shown", str) if "shown" in top.values else {},
        told_unfrozen=top.values.get("told_unfrozen") is True,
        failures=_read_failures(top),
        flaky=top.get_list("flaky", str) if "flaky" in top.values else (),
        suspected=top.get_list("suspected", str) if "suspected" in top.values else (),
    )


def _read_failures(top: Fields) -> FailuresOnFiles:
    if "failures" not in top.values:
        return FailuresOnFiles()
    entry = top.get_object("failures")
    return FailuresOnFiles(entry.get_value("files", str), entry.get_list("failed", str))


def _read_proposal(entry: Fields) -> OpenProposal:
    return OpenProposal(entry.get_list("paths", str), entry.get_list("reasons", str))


def _read_last_run(entry: Fields) -> LastRun:
    return LastRun(
        seconds=entry.get_value("seconds", float),
        passed=entry.get_value("passed", int),
        total=entry.get_value("total", int),
        failing=entry.get_list("failing", str),
        was_red=entry.values.get("was_red") is True,
    )


def record(project: Project, lock: str, result: CheckResult, failures: FailuresOnFiles) -> None:
    """Remember the result of a check under the lock with this hash."""
    suspected = [remark.place for remark in (result.proposed or result).blocking_remarks]

    def add_result(old: History) -> History:
        runs = dict(old.get_runs(lock))
        for contract in result.contracts:
            # A run that its surroundings spoiled does not show where the tests stand.
            if contract.seconds is not None and not contract.has_outside_trouble:
                counts, was_red = contract.counts, contract.verdict is Verdict.FAIL
                runs[contract.id] = LastRun(
                    contract.seconds, counts.passed, counts.total, tuple(contract.failing), was_red
                )
        verdict = result.verdict.value
        if result.is_partial and result.verdict is Verdict.PASS:
            verdict = old.verdict if old.lock == lock else ""
        return replace(
            old,
            lock=lock,
            runs=runs,
            verdict=verdict,
            receipt=result.receipt or old.get_receipt(lock),
            failures=failures,
            flaky=tuple(dict.fromkeys([*old.flaky, *result.flaky])),
            suspected=tuple(dict.fromkeys([*old.suspected, *suspected])),
        )

    update(project, add_result)


def update(project: Project, change: Callable[[History], History]) -> None:
    """Replace the history with what `change` makes of it, if the disk allows."""
    try:
        _write_changed(project, change)
    except (NecroError, OSError):
        # A check must give its verdict even where the disk is full. But a history that lacks this
        # change could hide an agent's edit from the next freeze, and a lost one cannot.
        with suppress(OSError):
            (project.data / _FILE).unlink()


def _write_changed(project: Project, change: Callable[[History], History]) -> None:
    with sealed.hold_for_update(project):
        old = read(project)
        new = change(old)
        if new != old:
            sealed.write(project, _FILE, {"format": FORMAT, **asdict(new)}, durable=False)
            if marker := _locate_marker(project):
                with suppress(OSError):  # a checkout that we cannot write to still gets its history
                    marker.touch()
