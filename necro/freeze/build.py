"""One freeze, from reading necro.toml to storing the lock."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import filterfalse

from ..check import flaky
from ..check.inspection.run import inspect_project
from ..contracts import lock
from ..contracts.changes import Change
from ..contracts.config import CONFIG_FILE, Config, Contract, parse_config
from ..contracts.entries import BaselineRun
from ..contracts.lock import Lock
from ..contracts.patterns import Patterns
from ..contracts.results import CheckResult, Remark, Verdict
from ..errors import BadFile, NewerFormat, Refusal
from ..state import committed, history, trust
from ..state.project import Project, is_too_wide
from ..state.trust import TrustedLock
from ..syntax.base import SourceTree
from ..system import documents, storage
from . import choose_command, config_writer, refreeze, standing, transaction, validate
from .baseline import Freezer, FreezeRun
from .choose_command import ChosenCommands
from .consent import Consent
from .first_receipt import issue_first_receipt
from .hidden_tests import find_hidden_tests
from .propose.file_index import FileIndex
from .propose.scope import list_linter_pins


@dataclass(frozen=True)
class FreezeRequest:
    command: str | None = None
    allow_new: bool = False
    accept: bool = False  # take all of an agent's changes
    takes_shown: bool = False  # take those that the user was shown, and leave a receipt on a pass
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
    previous: Lock | None
    suspects: tuple[Remark, ...]  # newly taken in, though it looks written for the tests


def freeze(freezer: Freezer, request: FreezeRequest) -> FreezeResult:
    root = freezer.project.root
    if is_too_wide(root):
        raise Refusal(f"{root} is not a project's folder. Start your agent in the project.")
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
        self._in_checkout = _load_lock_in_checkout(self._project)
        self._previous = trust.load_last_approved(self._project) or self._in_checkout
        self._consent = Consent(
            self._project,
            freezer.deadline,
            self._previous,
            history.read(self._project),
            takes_all=request.accept,
            takes_shown=request.takes_shown,
        )
        self._differences_before_run: set[Change] | None = None

    def run(self) -> FreezeResult:
        self._consent.require_for_previous_lock()
        began_ns = time.time_ns()
        before_runs = self._project.take_snapshot(self._freezer.deadline)
        old_config_data = transaction.read_config_bytes(self._project)
        config_data, chosen = self._prepare_config(old_config_data)
        config = parse_config(documents.decode(config_data, CONFIG_FILE))
        if chosen:
            pairs = zip(chosen.baselines, config.contracts, strict=True)
            baselines = tuple(replace(baseline, contract=contract) for baseline, contract in pairs)
        else:
            baselines = self._run_contracts(config)

        new, suspects = self._build_lock(config, baselines)
        old = self._previous.lock if self._previous else None
        new_skips = []
        if old and old.config == config:
            new_skips = standing.find_skips_in_newly_loaded_files(self._freezer, old, baselines)
        old_lock_cannot_pass = new_skips or any(baseline.run.probe_errors for baseline in baselines)
        kept_lock = None if old_lock_cannot_pass else self._find_lock_to_keep(new)
        differences = () if kept_lock else self._review_differences(new, new_skips, suspects)
        kept = kept_lock is not None
        pulled_lock = None if kept else self._find_pulled_lock(new)
        new = kept_lock or pulled_lock or new
        earlier = self._previous.approval if self._previous else None
        frozen_here = bool(earlier and earlier.frozen_here) if kept else pulled_lock is None
        self._store(new, baselines, config_data, old_config_data, frozen_here)

        result = standing.judge_baselines(self._freezer, new, baselines)
        history.update(self._project, lambda old: old.reset_for(new.hash))
        if self._request.takes_shown and result.verdict is Verdict.PASS:
            result = issue_first_receipt(self._freezer, result, baselines, before_runs, began_ns)
        after_runs = self._project.take_snapshot(self._freezer.deadline)
        history.record(
            self._project, new.hash, result, flaky.remember_failures((), result, after_runs)
        )
        self._project.save_snapshot()
        return FreezeResult(
            new,
            result,
            baselines,
            differences,
            kept,
            chosen,
            self._request.waive,
            old,
            tuple(suspects),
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
            no_run = self._start_baseline(contract)
            entries.append((self._freezer.scan_files(config, contract, no_run), no_run))
        for contract, entry in zip(config.contracts, entries, strict=True):
            validate.require_files(contract, *entry)
        validate.require_runnable(self._project.root, config)
        if self._previous:
            differences = refreeze.compare_files(self._previous.lock, lock.build(config, entries))
            root, deadline = self._project.root, self._freezer.deadline
            differences += refreeze.find_undone_additions(
                root, self._previous, differences, deadline
            )
            self._consent.require(differences, [])
            self._differences_before_run = set(differences)
        return self._freezer.run_all(config)

    def _start_baseline(self, contract: Contract) -> BaselineRun:
        """Return what the lock will hold of a contract, whatever its run shows."""
        paths = self._project.take_snapshot(self._freezer.deadline).digests
        pins = list_linter_pins(FileIndex(self._project.root, paths), contract)
        return replace(self._recall_earlier_run(contract), linter_pins=pins)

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

    def _build_lock(
        self, config: Config, baselines: tuple[FreezeRun, ...]
    ) -> tuple[Lock, dict[Remark, str]]:
        """Return the lock, and the new code in it that looks written for the tests."""
        entries = []
        for baseline in baselines:
            contract = baseline.contract
            earlier = self._start_baseline(contract)
            frozen, baseline_run = self._freezer.build_lock_entry(config, baseline, earlier)
            validate.require_files(contract, frozen, baseline_run)
            validate.require_selection(contract, baseline.run, config.waived)
            entries.append((frozen, baseline_run))
        suspects = self._inspect({path for frozen, _ in entries for path in frozen.full_files})
        fingerprints = {fingerprint: remark.path for remark, fingerprint in suspects.items()}
        new = lock.build(config, entries, fingerprints)
        validate.require_frozen_targets(self._project.root, new)
        known = self._previous.lock.fingerprints if self._previous else {}
        news = {remark: each for remark, each in suspects.items() if each not in known}
        return lock.parse(new.data), news

    def _inspect(self, frozen: Collection[str]) -> dict[Remark, str]:
        project, deadline = self._project, self._freezer.deadline
        digests = project.take_snapshot(deadline).digests
        found = inspect_project(project, digests, frozen.__contains__, deadline, cached=True)
        return {each.remark: each.fingerprint for each in found}

    def _find_lock_to_keep(self, new: Lock) -> Lock | None:
        previous = self._previous
        if previous is None or not refreeze.may_keep(previous.lock, new):
            return None
        if previous.approval is None and not refreeze.is_as_strict(previous.lock, new):
            return None
        return previous.lock

    def _find_pulled_lock(self, new: Lock) -> Lock | None:
        """Return a teammate's lock if it holds all that ours would, so that git shows no change."""
        if self._in_checkout is None or self._previous is None:
            return None
        pulled = self._in_checkout.lock
        if pulled.hash in (new.hash, self._previous.lock.hash):
            return None
        if refreeze.may_keep(pulled, new) and refreeze.is_as_strict(pulled, new):
            return pulled
        return None

    def _review_differences(
        self, new: Lock, new_skips: list[Change], suspects: Mapping[Remark, str]
    ) -> tuple[Change, ...]:
        """Return how the new lock differs from the old, or raise NeedsAccept."""
        if self._previous is None:
            return ()
        differences = refreeze.compare_files(self._previous.lock, new)
        losses = refreeze.find_unexplained_losses(self._previous.lock, new)
        tree = SourceTree(self._project.root, new.full_files)
        losses += [*new_skips, *find_hidden_tests(tree, self._previous.lock, new)]
        losses = list(dict.fromkeys(losses))
        suspect = []
        if self._consent.may_agent_have_worked:
            suspect += losses
            # What our own run did to the frozen files is the doing of the code that it ran.
            before_run = self._differences_before_run
            if before_run is not None:
                suspect += [change for change in differences if change not in before_run]
        self._consent.require(differences, suspect, new, suspects)
        return (*differences, *losses, *refreeze.compare_watched(self._previous.lock, new))

    def _store(
        self,
        new: Lock,
        baselines: tuple[FreezeRun, ...],
        config_data: bytes,
        old_config_data: bytes | None,
        frozen_here: bool,
    ) -> None:
        virtualenvs = {run.contract.id: run.virtualenv for run in baselines if run.virtualenv}
        approval = transaction.build_approval(
            self._project, new, config_data, virtualenvs, {}, self._freezer.toolchain
        )
        approval = replace(approval, frozen_here=frozen_here)
        transaction.store(self._project, approval, new.data, config_data, old_config_data)
        if any(contract.allow_new for contract in new.config.contracts):
            committed.start_afresh(self._project, approval)
        lock.write_attributes(self._project.root)


def _load_lock_in_checkout(project: Project) -> TrustedLock | None:
    try:
        data = lock.read_data(project.root)
        return TrustedLock(lock.parse(data)) if data else None
    except NewerFormat:
        raise
    except BadFile:  # such as a merge conflict, which this freeze replaces
        return None
