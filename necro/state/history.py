"""What happened last in a project. It shapes messages and the order of work, never a verdict."""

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

    def reset_for(self, lock: str) -> "History":
        """A freeze settles what agents did. The last receipt stands if the lock does."""
        return History(lock, receipt=self.receipt if lock == self.lock else "")


def read(project: Project) -> History:
    with suppress(NecroError):
        if data := documents.read_bytes(project.data / _FILE, _FILE, limits.STORED_BYTES):
            top = Fields(stored_json.from_json(documents.decode(data, _FILE), _FILE, FORMAT), _FILE)
            runs = top.get_object("runs")
            return History(
                top.get_value("lock", str),
                {contract: _last_run(runs.get_object(contract)) for contract in runs.values},
                top.get_value("verdict", str),
                top.get_value("receipt", str),
                top.get_list("agent_changes", str),
                top.get_value("agent_worked", bool),
            )
    return History()


def _last_run(entry: Fields) -> LastRun:
    counts = entry.get_value("passed", int), entry.get_value("total", int)
    return LastRun(entry.get_value("seconds", float), *counts, entry.get_list("failing", str))


def record(project: Project, lock: str, result: CheckResult) -> None:
    def with_result(old: History) -> History:
        runs = dict(old.get_runs(lock))
        for contract_result in result.contracts:
            if (seconds := contract_result.seconds) is not None:
                counts, failing = contract_result.counts, tuple(contract_result.failing)
                runs[contract_result.id] = LastRun(seconds, counts.passed, counts.total, failing)
        receipt = result.receipt or (old.receipt if old.lock == lock else "")
        return replace(old, lock=lock, runs=runs, verdict=result.verdict.value, receipt=receipt)

    update(project, with_result)


def update(project: Project, change: Callable[[History], History]) -> None:
    """Losing this record loses no verdict, so a disk that refuses it is no error."""
    with suppress(NecroError, OSError), approvals.hold_for_update(project):
        old = read(project)
        if (new := change(old)) != old:
            data = stored_json.to_json({"format": FORMAT, **asdict(new)})
            storage.write(project.data / _FILE, data, durable=False)
