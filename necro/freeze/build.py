"""One freeze, from reading necro.toml to storing the lock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..check import rules
from ..check.run import find_foreign_code
from ..contracts import lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.config import CONFIG_FILE, Config, Contract, parse_config
from ..contracts.entries import BaselineRun
from ..contracts.lock import Lock
from ..contracts.results import CheckResult, ContractResult
from ..errors import BadFile, NewerFormat, Refusal
from ..integrity.diff import FileDiff, diff_files
from ..state import history, trust
from ..state.project import Project, is_too_wide
from ..state.trust import TrustedLock
from ..system import documents, storage
from . import choose_command, config_writer, refreeze, transaction, validate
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
    kept: bool  # whether the old lock still serves
    chosen: ChosenCommands | None  # set if this freeze wrote necro.toml
    waived: tuple[str, ...]


class NeedsAccept(Refusal):
    """The freeze would take in an agent's changes, which the user has not accepted."""

    def __init__(
        self, diffs: tuple[FileDiff, ...], others: Sequence[Change], restorable: bool
    ) -> None:
        super().__init__("an agent's turn made these changes.")
        self.diffs = diffs
        self.others = tuple(others)  # the differences that are not the agent's
        self.restorable = restorable  # not after an unfreeze, nor if the cause is in the code


def freeze(freezer: Freezer, request: FreezeRequest) -> FreezeResult:
    root = freezer.project.root
    if is_too_wide(root):
        raise Refusal(f"{root} is not a project's folder. Start Hermes inside the project.")
    if (root / lock.FOLDER).is_symlink() or (root / lock.FOLDER).is_file():
        raise Refusal(f"{lock.FOLDER} is not a real folder. Remove it, then type /necro freeze.")
    with storage.hold_file_lock(root, freezer.deadline, "another check of this project"):
        transaction.recover(freezer.project)  # the freeze that we waited for may have been killed
        return _FreezeAttempt(freezer, request).run()


class _FreezeAttempt:
    def __init__(self, freezer: Freezer, request: FreezeRequest) -> None:
        self._freezer = freezer
        self._request = request
        self._project = freezer.project
        self._previous = _load_previous_lock(self._project)
        self._history = history.read(self._project)
        self._differences_before_run: set[Change] | None = None

    def run(self) -> FreezeResult:
        is_unapproved = self._previous is not None and self._previous.approval is None
        if is_unapproved and lock.FILE in self._history.agent_changes:
            # What an agent wrote into the lock shows in no comparison with that lock.
            self._require_accept([], [Change(lock.FILE, ChangeKind.CHANGED)])
        old_config_data = transaction.read_config_bytes(self._project)
        config_data, chosen = self._prepare_config(old_config_data)
        config = parse_config(documents.decode(config_data, CONFIG_FILE))
        if chosen:
            pairs = zip(chosen.baselines, config.contracts, strict=True)
            baselines = tuple(replace(baseline, contract=contract) for baseline, contract in pairs)
        else:
            baselines = self._run_contracts(config)

        new = self._build_lock(config, baselines)
        kept_lock = self._find_lock_to_keep(new)
        differences = () if kept_lock else self._review_differences(new)
        new = kept_lock or new
        kept = kept_lock is not None
        self._store(new, baselines, config_data, old_config_data, kept)

        result = _judge_baselines(self._project, new, baselines)
        history.update(self._project, lambda old: old.reset_for(new.hash))
        history.record(self._project, new.hash, result)
        self._project.save_snapshot()
        return FreezeResult(new, result, baselines, differences, kept, chosen, self._request.waive)

    def _prepare_config(self, old_data: bytes | None) -> tuple[bytes, ChosenCommands | None]:
        """Return what necro.toml is to hold. If there is none yet, choose its commands too."""
        if old_data is None:
            chosen = choose_command.choose(self._freezer, self._request.command)
            return self._edit_config(config_writer.render_new_file(chosen.config)).encode(), chosen
        text = documents.decode(old_data, CONFIG_FILE)
        edited = self._edit_config(text)
        if edited == text:
            return old_data, None
        if b"\r\n" in old_data:
            edited = edited.replace("\n", "\r\n")
        return edited.encode(), None

    def _edit_config(self, text: str) -> str:
        if self._request.waive:
            text = config_writer.add_waiver(text, parse_config(text), self._request.waive)
        if self._request.allow_new:
            text = config_writer.add_allow_new(text, parse_config(text))
        return text

    def _run_contracts(self, config: Config) -> tuple[FreezeRun, ...]:
        if self._request.command:
            raise Refusal(
                f"{CONFIG_FILE} already names the command (`{config.contracts[0].run}`). "
                "Edit its run line, or delete the file, then type /necro freeze."
            )
        # Nothing runs until the user has seen what an agent changed.
        entries = []
        for contract in config.contracts:
            no_run = BaselineRun(outputs=self._get_earlier_outputs(contract))
            entries.append((self._freezer.scan_files(config, contract, no_run), no_run))
        for contract, (frozen, _) in zip(config.contracts, entries, strict=True):
            validate.require_files(contract, frozen)
            validate.require_runnable(self._project.root, contract)
        if self._previous:
            differences = refreeze.compare_files(self._previous.lock, lock.build(config, entries))
            self._require_accept(differences, [])
            self._differences_before_run = set(differences)
        return tuple(self._freezer.run(config, contract) for contract in config.contracts)

    def _get_earlier_outputs(self, contract: Contract) -> tuple[str, ...]:
        # A run may write a file only when it is absent, so what one wrote stays an output.
        if self._previous and self._previous.approval:
            for locked in self._previous.lock.contracts:
                if locked.contract.id == contract.id:
                    return locked.baseline.outputs
        return ()

    def _build_lock(self, config: Config, baselines: tuple[FreezeRun, ...]) -> Lock:
        entries = []
        for baseline in baselines:
            contract = baseline.contract
            outputs = tuple(dict.fromkeys(self._get_earlier_outputs(contract) + baseline.outputs))
            frozen, baseline_run = self._freezer.build_lock_entry(config, baseline, outputs)
            validate.require_files(contract, frozen)
            validate.require_selection(contract, baseline.run, config.waived)
            entries.append((frozen, baseline_run))
        new = lock.build(config, entries)
        validate.require_frozen_targets(self._project.root, new)
        return lock.parse(new.data)

    def _find_lock_to_keep(self, new: Lock) -> Lock | None:
        previous = self._previous
        if previous is None or not refreeze.may_keep(previous.lock, new):
            return None
        if previous.approval is None and not refreeze.is_as_strict(previous.lock, new):
            return None
        return previous.lock

    def _review_differences(self, new: Lock) -> tuple[Change, ...]:
        """Return how the new lock differs from the old, or raise NeedsAccept."""
        if self._previous is None:
            return ()
        differences = refreeze.compare_files(self._previous.lock, new)
        losses = refreeze.find_unexplained_losses(self._previous.lock, new)
        suspect = []
        if self._history.agent_worked:
            suspect += losses
            # What our own run did to the frozen files is the doing of the code that it ran.
            before_run = self._differences_before_run
            if before_run is not None:
                suspect += [change for change in differences if change not in before_run]
        self._require_accept(differences, suspect)
        return (*differences, *losses)

    def _require_accept(self, differences: list[Change], suspect: list[Change]) -> None:
        """Raise NeedsAccept for each suspect change, and each difference that an agent made."""
        touched = set(self._history.agent_changes)
        known = [change for change in differences if change.path in touched]
        agent_changes = list(dict.fromkeys([*known, *suspect]))
        if not agent_changes or self._previous is None or self._request.accept:
            return
        others = [change for change in differences if change not in agent_changes]
        in_files = any(change.path != lock.FILE for change in agent_changes)
        restorable = in_files and self._project.has_lock
        diffs = diff_files(self._project, self._previous, agent_changes)
        raise NeedsAccept(diffs, others, restorable)

    def _store(
        self,
        new: Lock,
        baselines: tuple[FreezeRun, ...],
        config_data: bytes,
        old_config_data: bytes | None,
        kept: bool,
    ) -> None:
        virtualenvs = {run.contract.id: run.virtualenv for run in baselines if run.virtualenv}
        approval = transaction.build_approval(self._project, new, config_data, virtualenvs, {})
        earlier = self._previous.approval if self._previous else None
        was_frozen_here = earlier is not None and earlier.frozen_here
        approval = replace(approval, frozen_here=was_frozen_here or not kept)
        transaction.store(self._project, approval, new.data, config_data, old_config_data)


def _load_previous_lock(project: Project) -> TrustedLock | None:
    """Return the lock to compare with: the one last approved, else one that came with the code."""
    try:
        data = lock.read_data(project.root)
        in_checkout = TrustedLock(lock.parse(data)) if data else None
    except NewerFormat:
        raise
    except BadFile:  # such as a merge conflict, which this freeze replaces
        in_checkout = None
    return trust.load_last_approved(project) or in_checkout


def _judge_baselines(project: Project, new: Lock, baselines: tuple[FreezeRun, ...]) -> CheckResult:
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
