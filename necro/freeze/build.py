"""One freeze, from reading necro.toml to storing the lock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..check import rules as verdict
from ..check import run as check
from ..contracts import config as contracts
from ..contracts import lock
from ..contracts.changes import Change, Kind
from ..contracts.config import Config, Contract
from ..contracts.lock import Lock, Seen
from ..contracts.results import Judgement, Result
from ..errors import BadFile, NewerFormat, Refusal
from ..integrity.diff import Comparison, compare
from ..state import history, trust
from ..state.project import Project, is_too_wide
from ..state.trust import Trust
from ..system import documents, storage
from . import choose_command as first
from . import config_writer as writer
from . import refreeze as again
from . import run_line
from . import transaction as commit
from . import validate as soundness
from .baseline import Baseline, Freezer
from .choose_command import Chosen


@dataclass(frozen=True)
class Request:
    command: str | None = None
    allow_new: bool = False
    accept: bool = False
    waive: tuple[str, ...] = ()


@dataclass(frozen=True)
class Made:
    lock: Lock
    result: Result  # where the tests stand
    baselines: tuple[Baseline, ...]
    differences: tuple[Change, ...]  # from the old lock
    kept: bool  # the old lock still serves
    chosen: Chosen | None  # if we wrote necro.toml
    waived: tuple[str, ...]


class NeedsAccept(Refusal):
    def __init__(
        self, comparisons: tuple[Comparison, ...], others: Sequence[Change], restorable: bool
    ) -> None:
        super().__init__("an agent's turn made these changes.")
        self.comparisons = comparisons
        self.others = tuple(others)
        self.restorable = restorable  # not after an unfreeze, nor if the cause is in the code


def freeze(freezer: Freezer, request: Request) -> Made:
    root = freezer.project.root
    if is_too_wide(root):
        raise Refusal(f"{root} is not a project's folder. Start Hermes inside the project.")
    if (root / lock.FOLDER).is_symlink() or (root / lock.FOLDER).is_file():
        raise Refusal(f"{lock.FOLDER} is not a real folder. Remove it, then type /necro freeze.")
    with storage.exclusive(root, freezer.deadline, "another check of this project"):
        commit.settle(freezer.project)  # the freeze that we waited for may have been killed
        return _Freeze(freezer, request).make()


class _Freeze:
    def __init__(self, freezer: Freezer, request: Request) -> None:
        self._freezer, self._request, self._project = freezer, request, freezer.project
        self._previous = _previous(self._project)
        self._history = history.read(self._project)
        self._before_the_run: set[Change] | None = None

    def make(self) -> Made:
        unapproved = self._previous is not None and self._previous.approval is None
        if unapproved and lock.FILE in self._history.agent_changes:
            # What an agent wrote into the lock shows in no comparison with that lock.
            self._require_accept([], [Change(lock.FILE, Kind.CHANGED)])
        before = commit.config_bytes(self._project)
        chosen = None
        if before is None:
            chosen = first.choose(self._freezer, self._request.command)
            data = self._edited(writer.new_file(chosen.config)).encode()
        else:
            text = documents.decode(before, contracts.FILE)
            edited = self._edited(text)
            ending = "\r\n" if b"\r\n" in before else "\n"
            data = before if edited == text else edited.replace("\n", ending).encode()
        config = contracts.parse(documents.decode(data, contracts.FILE))
        baselines = self._baselines(config, chosen)
        new = self._lock(config, baselines)
        kept = self._keeps_the_lock(new)
        differences = () if kept else self._accepted(new)
        new = self._previous.lock if self._previous and kept else new
        self._store(new, baselines, data, before, kept)
        result = _standing(self._project, new, baselines)
        history.update(self._project, lambda old: old.frozen_again(new.hash))
        history.record(self._project, new.hash, result)
        self._project.save_snapshot()
        return Made(new, result, baselines, differences, kept, chosen, self._request.waive)

    def _edited(self, text: str) -> str:
        if self._request.waive:
            text = writer.with_waiver(text, contracts.parse(text), self._request.waive)
        return (
            writer.with_allow_new(text, contracts.parse(text)) if self._request.allow_new else text
        )

    def _baselines(self, config: Config, chosen: Chosen | None) -> tuple[Baseline, ...]:
        if chosen:
            pairs = zip(chosen.baselines, config.contracts, strict=True)
            return tuple(replace(baseline, contract=contract) for baseline, contract in pairs)
        if self._request.command:
            raise Refusal(
                f"{contracts.FILE} already names the command (`{config.contracts[0].run}`). "
                "Edit its run line, or delete the file, then type /necro freeze."
            )
        # Nothing runs until the person has seen what an agent changed.
        seen = [Seen(outputs=self._earlier_outputs(contract)) for contract in config.contracts]
        held = [
            self._freezer.held(config, *pair) for pair in zip(config.contracts, seen, strict=True)
        ]
        for contract, files in zip(config.contracts, held, strict=True):
            soundness.require_files(contract, files)
            _require_runnable(self._project.root, contract)
        if self._previous:
            unrun = lock.build(config, list(zip(held, seen, strict=True)))
            differences = again.in_files(self._previous.lock, unrun)
            self._require_accept(differences, [])
            self._before_the_run = set(differences)
        return tuple(self._freezer.run(config, contract) for contract in config.contracts)

    def _earlier_outputs(self, contract: Contract) -> tuple[str, ...]:
        """A run may write a file only when it is absent, so what one wrote stays an output."""
        earlier = self._previous.lock.frozen if self._previous and self._previous.approval else ()
        return next((f.seen.outputs for f in earlier if f.contract.id == contract.id), ())

    def _lock(self, config: Config, baselines: tuple[Baseline, ...]) -> Lock:
        entries = []
        for baseline in baselines:
            wrote = tuple(
                dict.fromkeys((*self._earlier_outputs(baseline.contract), *baseline.wrote))
            )
            entries.append(self._freezer.entry(config, baseline, wrote))
            soundness.require_files(baseline.contract, entries[-1][0])
            soundness.require_selection(baseline.contract, baseline.run, config.waived)
        new = lock.build(config, entries)
        soundness.require_frozen_targets(self._project.root, new)
        return lock.parse(new.data)

    def _accepted(self, new: Lock) -> tuple[Change, ...]:
        if self._previous is None:
            return ()
        old = self._previous.lock
        differences, lost = again.in_files(old, new), again.lost(old, new)
        # What our own run did to the frozen files is the doing of the code that it ran.
        earlier = set(differences) if self._before_the_run is None else self._before_the_run
        suspect = [*lost, *(change for change in differences if change not in earlier)]
        self._require_accept(differences, suspect if self._history.agent_worked else [])
        return (*differences, *lost)

    def _keeps_the_lock(self, new: Lock) -> bool:
        if self._previous is None or not again.still_serves(self._previous.lock, new):
            return False
        return self._previous.approval is not None or again.asks_as_much(self._previous.lock, new)

    def _require_accept(self, differences: list[Change], suspect: list[Change]) -> None:
        theirs = list(dict.fromkeys([*again.by_agent(differences, self._history), *suspect]))
        if theirs and self._previous and not self._request.accept:
            others = [change for change in differences if change not in theirs]
            in_files = any(change.path != lock.FILE for change in theirs)
            restorable = in_files and self._project.has_lock
            raise NeedsAccept(compare(self._project, self._previous, theirs), others, restorable)

    def _store(
        self,
        new: Lock,
        baselines: tuple[Baseline, ...],
        data: bytes,
        before: bytes | None,
        kept: bool,
    ) -> None:
        virtualenvs = {b.contract.id: b.virtualenv for b in baselines if b.virtualenv}
        approval = commit.approval_for(self._project, new, data, virtualenvs, {})
        earlier = self._previous.approval if self._previous else None
        here = not kept or bool(earlier and earlier.frozen_here)
        commit.store(self._project, replace(approval, frozen_here=here), new.data, data, before)


def _require_runnable(root: Path, contract: Contract) -> None:
    if operator := run_line.operator_in(contract.run):
        raise Refusal(
            f"{contracts.FILE}: the run line of {contract.id} holds {operator}, but no shell reads "
            "it. Write it as run = \"sh -c '…'\", or as two contracts."
        )
    if not (root / contract.cwd).resolve().is_relative_to(root):
        raise Refusal(
            f"{contracts.FILE}: the cwd of {contract.id} is a link that leaves the project. "
            "Name a folder inside it."
        )


def _previous(project: Project) -> Trust | None:
    """The lock to compare with: the one last approved, else one that came with the code."""
    try:
        present = lock.parse(data) if (data := lock.read_data(project.root)) else None
    except NewerFormat:
        raise
    except BadFile:  # such as a merge conflict, which this freeze replaces
        present = None
    return trust.last_approved(project) or (Trust(present) if present else None)


def _standing(project: Project, new: Lock, baselines: tuple[Baseline, ...]) -> Result:
    judgements = []
    for frozen, baseline in zip(new.frozen, baselines, strict=True):
        run = baseline.run
        foreign = check.foreign_code(project, run)
        observed = verdict.Observed(run, 0, foreign_code=foreign, changed=baseline.source_written)
        judgements.append(
            Judgement(
                id=frozen.contract.id,
                run=frozen.contract.run,
                evidence=frozen.seen.evidence,
                findings=tuple(verdict.findings(frozen, observed)),
                counts=verdict.counts(frozen, run),
                seconds=run.ended.seconds,
                output=run.ended.tail,
            )
        )
    return Result(tuple(judgements))
