"""One freeze, from reading necro.toml to storing the lock."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from ..check import rules
from ..check.launch import describe_platform
from ..check.platforms.excuses import find_excused_tests
from ..check.run import find_foreign_code
from ..contracts import lock
from ..contracts.changes import Change, ChangeKind
from ..contracts.config import CONFIG_FILE, Config, Contract, parse_config
from ..contracts.entries import BaselineRun
from ..contracts.lock import Lock
from ..contracts.patterns import Patterns
from ..contracts.results import CheckResult, ContractResult
from ..errors import BadFile, NewerFormat, Refusal
from ..integrity.diff import FileDiff, diff_files
from ..state import approvals, history, trust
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
        self,
        diffs: tuple[FileDiff, ...],
        others: Sequence[Change],
        restorable: bool,
        author_unknown: bool,
    ) -> None:
        super().__init__("an agent's turn made these changes.")
        self.diffs = diffs
        self.others = tuple(others)  # the differences that are not the agent's
        self.author_unknown = author_unknown  # the record of what agents did is lost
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
        if self._previous is None and not self._request.accept:
            self._require_nothing_to_compare()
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

        result = _judge_baselines(self._freezer, new, baselines)
        history.update(self._project, lambda old: old.reset_for(new.hash))
        history.record(self._project, new.hash, result)
        self._project.save_snapshot()
        return FreezeResult(new, result, baselines, differences, kept, chosen, self._request.waive)

    def _require_nothing_to_compare(self) -> None:
        """Refuse if an agent may have changed frozen files, and the lock that shows it is gone."""
        may_have_changed = self._history.agent_changes or self._history.is_lost
        if may_have_changed and approvals.read_or_empty(self._project).branches:
            raise Refusal(
                "the last lock is gone, so we cannot show what an agent changed since. "
                "Read the tests, then type /necro freeze --accept."
            )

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
            no_run = self._recall_earlier_run(contract)
            entries.append((self._freezer.scan_files(config, contract, no_run), no_run))
        for contract, (frozen, _) in zip(config.contracts, entries, strict=True):
            validate.require_files(contract, frozen)
            validate.require_runnable(self._project.root, contract)
        if self._previous:
            differences = refreeze.compare_files(self._previous.lock, lock.build(config, entries))
            self._require_accept(differences, [])
            self._differences_before_run = set(differences)
        return tuple(self._freezer.run(config, contract) for contract in config.contracts)

    def _recall_earlier_run(self, contract: Contract) -> BaselineRun:
        """Return what stays from the last freeze, since this one's run may not show it again."""
        if self._previous is None:
            return BaselineRun()
        for locked in self._previous.lock.contracts:
            if locked.contract.id == contract.id:
                support = filterfalse(Patterns(contract.files).excludes, locked.baseline.support)
                # Outputs loosen a lock, so they are taken only from one that the user approved.
                outputs = locked.baseline.outputs if self._previous.approval else ()
                return BaselineRun(outputs=outputs, support=frozenset(support))
        return BaselineRun()

    def _build_lock(self, config: Config, baselines: tuple[FreezeRun, ...]) -> Lock:
        entries = []
        for baseline in baselines:
            contract = baseline.contract
            earlier = self._recall_earlier_run(contract)
            frozen, baseline_run = self._freezer.build_lock_entry(config, baseline, earlier)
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
        if self._history.agent_worked or self._history.is_lost:
            suspect += losses
            # What our own run did to the frozen files is the doing of the code that it ran.
            before_run = self._differences_before_run
            if before_run is not None:
                suspect += [change for change in differences if change not in before_run]
        self._require_accept(differences, suspect)
        return (*differences, *losses, *refreeze.compare_watched(self._previous.lock, new))

    def _require_accept(self, differences: list[Change], suspect: list[Change]) -> None:
        """Raise NeedsAccept for each suspect change, and each difference that an agent made."""
        touched = set(self._history.agent_changes)
        is_lost = self._history.is_lost
        known = [change for change in differences if is_lost or change.path in touched]
        agent_changes = list(dict.fromkeys([*known, *suspect]))
        if not agent_changes or self._previous is None or self._request.accept:
            return
        others = [change for change in differences if change not in agent_changes]
        in_files = any(change.path != lock.FILE for change in agent_changes)
        restorable = in_files and self._project.has_lock
        diffs = diff_files(self._project, self._previous, agent_changes)
        raise NeedsAccept(diffs, others, restorable, is_lost)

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
        lock.write_attributes(self._project.root)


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


def _judge_baselines(freezer: Freezer, new: Lock, baselines: tuple[FreezeRun, ...]) -> CheckResult:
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
