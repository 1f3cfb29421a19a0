"""One freeze, from reading necro.toml to storing the lock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..check import rules
from ..check.run import find_foreign_code
from ..contracts import lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.config import CONFIG_FILE, Config, Contract, parse_config
from ..contracts.lock import BaselineRun, Lock
from ..contracts.results import CheckResult, ContractResult
from ..errors import BadFile, NewerFormat, Refusal
from ..integrity.diff import FileDiff, diff_files
from ..state import history, trust
from ..state.project import Project, is_too_wide
from ..state.trust import TrustedLock
from ..system import documents, storage
from . import choose_command, config_writer, refreeze, run_line, transaction, validate
from .baseline import Freezer, FreezeRun
from .choose_command import ChosenCommands


@dataclass(frozen=True)
class FreezeRequest:
    command: str | None = None
    allow_new: bool = False
    accept: bool = False
    waive: tuple[str, ...] = ()


@dataclass(frozen=True)
class FreezeResult:
    lock: Lock
    result: CheckResult  # where the tests stand
    baselines: tuple[FreezeRun, ...]
    differences: tuple[Change, ...]  # from the old lock
    kept: bool  # the old lock still serves
    chosen: ChosenCommands | None  # if we wrote necro.toml
    waived: tuple[str, ...]


class NeedsAccept(Refusal):
    def __init__(
        self, comparisons: tuple[FileDiff, ...], others: Sequence[Change], restorable: bool
    ) -> None:
        super().__init__("an agent's turn made these changes.")
        self.diffs = comparisons
        self.others = tuple(others)
        self.restorable = restorable  # not after an unfreeze, nor if the cause is in the code


def freeze(freezer: Freezer, request: FreezeRequest) -> FreezeResult:
    root = freezer.project.root
    if is_too_wide(root):
        raise Refusal(f"{root} is not a project's folder. Start Hermes inside the project.")
    if (root / lock.FOLDER).is_symlink() or (root / lock.FOLDER).is_file():
        raise Refusal(f"{lock.FOLDER} is not a real folder. Remove it, then type /necro freeze.")
    with storage.hold_file_lock(root, freezer.deadline, "another check of this project"):
        transaction.recover(freezer.project)  # the freeze that we waited for may have been killed
        return _Freeze(freezer, request).make()


class _Freeze:
    def __init__(self, freezer: Freezer, request: FreezeRequest) -> None:
        self._freezer, self._request, self._project = freezer, request, freezer.project
        self._previous = _previous(self._project)
        self._history = history.read(self._project)
        self._before_the_run: set[Change] | None = None

    def make(self) -> FreezeResult:
        unapproved = self._previous is not None and self._previous.approval is None
        if unapproved and lock.FILE in self._history.agent_changes:
            # What an agent wrote into the lock shows in no comparison with that lock.
            self._require_accept([], [Change(lock.FILE, ChangeKind.CHANGED)])
        before = transaction.read_config_bytes(self._project)
        chosen = None
        if before is None:
            chosen = choose_command.choose(self._freezer, self._request.command)
            data = self._edited(config_writer.render_new_file(chosen.config)).encode()
        else:
            text = documents.decode(before, CONFIG_FILE)
            edited = self._edited(text)
            ending = "\r\n" if b"\r\n" in before else "\n"
            data = before if edited == text else edited.replace("\n", ending).encode()
        config = parse_config(documents.decode(data, CONFIG_FILE))
        baselines = self._baselines(config, chosen)
        new = self._lock(config, baselines)
        kept = self._keeps_the_lock(new)
        differences = () if kept else self._accepted(new)
        new = self._previous.lock if self._previous and kept else new
        self._store(new, baselines, data, before, kept)
        result = _standing(self._project, new, baselines)
        history.update(self._project, lambda old: old.reset_for(new.hash))
        history.record(self._project, new.hash, result)
        self._project.save_snapshot()
        return FreezeResult(new, result, baselines, differences, kept, chosen, self._request.waive)

    def _edited(self, text: str) -> str:
        if self._request.waive:
            text = config_writer.with_waiver(text, parse_config(text), self._request.waive)
        return (
            config_writer.with_allow_new(text, parse_config(text))
            if self._request.allow_new
            else text
        )

    def _baselines(self, config: Config, chosen: ChosenCommands | None) -> tuple[FreezeRun, ...]:
        if chosen:
            pairs = zip(chosen.baselines, config.contracts, strict=True)
            return tuple(replace(baseline, contract=contract) for baseline, contract in pairs)
        if self._request.command:
            raise Refusal(
                f"{CONFIG_FILE} already names the command (`{config.contracts[0].run}`). "
                "Edit its run line, or delete the file, then type /necro freeze."
            )
        # Nothing runs until the person has seen what an agent changed.
        seen = [
            BaselineRun(outputs=self._earlier_outputs(contract)) for contract in config.contracts
        ]
        held = [
            self._freezer.scan_files(config, *pair)
            for pair in zip(config.contracts, seen, strict=True)
        ]
        for contract, files in zip(config.contracts, held, strict=True):
            validate.require_files(contract, files)
            _require_runnable(self._project.root, contract)
        if self._previous:
            unrun = lock.build(config, list(zip(held, seen, strict=True)))
            differences = refreeze.in_files(self._previous.lock, unrun)
            self._require_accept(differences, [])
            self._before_the_run = set(differences)
        return tuple(self._freezer.run(config, contract) for contract in config.contracts)

    def _earlier_outputs(self, contract: Contract) -> tuple[str, ...]:
        """A run may write a file only when it is absent, so what one wrote stays an output."""
        earlier = (
            self._previous.lock.contracts if self._previous and self._previous.approval else ()
        )
        return next((f.baseline.outputs for f in earlier if f.contract.id == contract.id), ())

    def _lock(self, config: Config, baselines: tuple[FreezeRun, ...]) -> Lock:
        entries = []
        for baseline in baselines:
            wrote = tuple(
                dict.fromkeys((*self._earlier_outputs(baseline.contract), *baseline.wrote))
            )
            entries.append(self._freezer.entry(config, baseline, wrote))
            validate.require_files(baseline.contract, entries[-1][0])
            validate.require_selection(baseline.contract, baseline.run, config.waived)
        new = lock.build(config, entries)
        validate.require_frozen_targets(self._project.root, new)
        return lock.parse(new.data)

    def _accepted(self, new: Lock) -> tuple[Change, ...]:
        if self._previous is None:
            return ()
        old = self._previous.lock
        differences, lost = refreeze.in_files(old, new), refreeze.lost(old, new)
        # What our own run did to the frozen files is the doing of the code that it ran.
        earlier = set(differences) if self._before_the_run is None else self._before_the_run
        suspect = [*lost, *(change for change in differences if change not in earlier)]
        self._require_accept(differences, suspect if self._history.agent_worked else [])
        return (*differences, *lost)

    def _keeps_the_lock(self, new: Lock) -> bool:
        if self._previous is None or not refreeze.still_serves(self._previous.lock, new):
            return False
        return self._previous.approval is not None or refreeze.asks_as_much(
            self._previous.lock, new
        )

    def _require_accept(self, differences: list[Change], suspect: list[Change]) -> None:
        theirs = list(dict.fromkeys([*refreeze.by_agent(differences, self._history), *suspect]))
        if theirs and self._previous and not self._request.accept:
            others = [change for change in differences if change not in theirs]
            in_files = any(change.path != lock.FILE for change in theirs)
            restorable = in_files and self._project.has_lock
            raise NeedsAccept(diff_files(self._project, self._previous, theirs), others, restorable)

    def _store(
        self,
        new: Lock,
        baselines: tuple[FreezeRun, ...],
        data: bytes,
        before: bytes | None,
        kept: bool,
    ) -> None:
        virtualenvs = {b.contract.id: b.virtualenv for b in baselines if b.virtualenv}
        approval = transaction.build_approval(self._project, new, data, virtualenvs, {})
        earlier = self._previous.approval if self._previous else None
        here = not kept or bool(earlier and earlier.frozen_here)
        transaction.store(
            self._project, replace(approval, frozen_here=here), new.data, data, before
        )


def _require_runnable(root: Path, contract: Contract) -> None:
    if operator := run_line.operator_in(contract.run):
        raise Refusal(
            f"{CONFIG_FILE}: the run line of {contract.id} holds {operator}, but no shell reads "
            "it. Write it as run = \"sh -c '…'\", or as two contracts."
        )
    if not (root / contract.cwd).resolve().is_relative_to(root):
        raise Refusal(
            f"{CONFIG_FILE}: the cwd of {contract.id} is a link that leaves the project. "
            "Name a folder inside it."
        )


def _previous(project: Project) -> TrustedLock | None:
    """The lock to compare with: the one last approved, else one that came with the code."""
    try:
        present = lock.parse(data) if (data := lock.read_data(project.root)) else None
    except NewerFormat:
        raise
    except BadFile:  # such as a merge conflict, which this freeze replaces
        present = None
    return trust.load_last_approved(project) or (TrustedLock(present) if present else None)


def _standing(project: Project, new: Lock, baselines: tuple[FreezeRun, ...]) -> CheckResult:
    contract_results = []
    for locked, baseline in zip(new.contracts, baselines, strict=True):
        run = baseline.run
        foreign = find_foreign_code(project, run)
        observed = rules.Observed(run, 0, foreign_code=foreign, changed=baseline.source_written)
        contract_results.append(
            ContractResult(
                id=locked.contract.id,
                run=locked.contract.run,
                evidence=locked.baseline.evidence,
                findings=tuple(rules.judge(locked, observed)),
                counts=rules.count_cases(locked, run),
                seconds=run.process.seconds,
                output=run.process.tail,
            )
        )
    return CheckResult(tuple(contract_results))
