"""What happened last in a project.

It shapes messages and the order of work, and tells a freeze what an agent changed. No verdict
depends on it.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace

from .. import limits
from ..contracts.results import CheckResult
from ..errors import NecroError
from ..system import documents, storage, stored_json
from ..system.stored_json import Fields
from . import approvals
from .project import Project

FORMAT = 1
_FILE = "history.json"


@dataclass(frozen=True)
class LastRun:
    """The last full run of one contract."""

    seconds: float
    passed: int
    total: int
    failing: tuple[str, ...] = ()  # tests, and files that did not load


@dataclass(frozen=True)
class History:
    lock: str = ""  # the lock that `runs` and `verdict` are about
    runs: Mapping[str, LastRun] = field(default_factory=dict)
    verdict: str = ""
    receipt: str = ""
    agent_changes: tuple[str, ...] = ()  # frozen paths that a turn changed since the freeze
    agent_worked: bool = False  # whether a turn changed anything since the freeze

    def get_runs(self, lock: str) -> Mapping[str, LastRun]:
        return self.runs if lock == self.lock else {}

    def get_receipt(self, lock: str) -> str:
        return self.receipt if lock == self.lock else ""

    def reset_for(self, lock: str) -> "History":
        """Return the history after a freeze, which settles all that agents did before it."""
        return History(lock, receipt=self.get_receipt(lock))


def read(project: Project) -> History:
    """Return the history, which is empty if its file is absent, damaged or of a newer format."""
    try:
        data = documents.read_bytes(project.data / _FILE, _FILE, limits.STORED_BYTES)
        return _parse(data) if data else History()
    except NecroError:
        return History()


def _parse(data: bytes) -> History:
    top = Fields(stored_json.from_json(documents.decode(data, _FILE), _FILE, FORMAT), _FILE)
    runs = top.get_object("runs")
    return History(
        lock=top.get_value("lock", str),
        runs={contract: _read_last_run(runs.get_object(contract)) for contract in runs.values},
        verdict=top.get_value("verdict", str),
        receipt=top.get_value("receipt", str),
        agent_changes=top.get_list("agent_changes", str),
        agent_worked=top.get_value("agent_worked", bool),
    )


def _read_last_run(entry: Fields) -> LastRun:
    return LastRun(
        seconds=entry.get_value("seconds", float),
        passed=entry.get_value("passed", int),
        total=entry.get_value("total", int),
        failing=entry.get_list("failing", str),
    )


def record(project: Project, lock: str, result: CheckResult) -> None:
    """Remember the result of a check under the lock with this hash."""

    def add_result(old: History) -> History:
        runs = dict(old.get_runs(lock))
        for contract in result.contracts:
            if contract.seconds is not None:
                counts = contract.counts
                failing = tuple(contract.failing)
                runs[contract.id] = LastRun(contract.seconds, counts.passed, counts.total, failing)
        receipt = result.receipt or old.get_receipt(lock)
        return replace(old, lock=lock, runs=runs, verdict=result.verdict.value, receipt=receipt)

    update(project, add_result)


def update(project: Project, change: Callable[[History], History]) -> None:
    """Replace the history with what `change` makes of it, if the disk allows."""
    # A check must give its verdict even where the plugin's data is read-only or the disk is full.
    with suppress(NecroError, OSError):
        _write_changed(project, change)


def _write_changed(project: Project, change: Callable[[History], History]) -> None:
    with approvals.hold_for_update(project):
        old = read(project)
        new = change(old)
        if new != old:
            data = stored_json.to_json({"format": FORMAT, **asdict(new)})
            storage.write(project.data / _FILE, data, durable=False)
