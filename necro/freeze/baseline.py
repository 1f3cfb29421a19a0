"""The freeze's run of one contract: what it sees becomes the lock's list of tests."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace

from ..check import rules
from ..check.launch import ContractCommand, Progress, describe_platform, list_loaded_files
from ..contracts.config import Config, Contract
from ..contracts.entries import BaselineRun, FrozenFiles
from ..contracts.lock import Scope
from ..errors import CannotStart, Refusal
from ..integrity.scan import Scan, scan_frozen_files
from ..runners.execute import Run
from ..state.project import Project
from ..system.deadline import Deadline
from ..tree import git
from ..tree.listing import list_files
from ..tree.snapshot import Snapshot
from . import outputs, virtualenv

_WATCHING = re.compile(r"\bwatch(ing|All)?\b|waiting for (file )?changes|nodemon", re.IGNORECASE)


class UnusableCommand(Refusal):
    """A command that cannot start, does not end, or finds no test."""

    def __init__(self, contract: Contract, cause: str, output: str = "") -> None:
        super().__init__(f"`{contract.run}` {cause}")
        self.output = output
        self.advice = "Mend that, or the run line in necro.toml, then type /necro freeze."


@dataclass(frozen=True)
class FreezeRun:
    contract: Contract
    run: Run
    outputs: tuple[str, ...]  # patterns for what it wrote
    source_written: tuple[str, ...]  # the files that it changed and that no pattern allows
    virtualenv: str | None


@dataclass(frozen=True)
class Freezer:
    """Runs contracts and scans their files, for one freeze."""

    project: Project
    deadline: Deadline
    progress: Progress

    def run(self, config: Config, contract: Contract) -> FreezeRun:
        """Run a contract once, or raise UnusableCommand."""
        root = self.project.root
        scope = Scope(config, contract, BaselineRun(), None)
        before = self.project.take_snapshot(self.deadline)
        scan_before = scan_frozen_files(root, scope, before.listed, self.deadline)
        virtualenv_path = virtualenv.find(root, contract.cwd, before.digests)
        virtualenv_folder = str(virtualenv_path) if virtualenv_path else None
        command = ContractCommand(
            self.project,
            contract,
            before.digests,
            virtualenv=virtualenv_folder,
            frozen_paths=scan_before.frozen.full_files,
            progress=self.progress,
        )
        try:
            run = command.run(self.deadline, leave_out=config.waived)
        except CannotStart as error:
            raise UnusableCommand(contract, f"cannot start: {error}.") from error
        _require_usable(contract, run, self.deadline)
        patterns, source_written = self._find_writes(scope, before, scan_before)
        return FreezeRun(contract, run, patterns, source_written, virtualenv_folder)

    def scan_files(
        self, config: Config, contract: Contract, baseline: BaselineRun, run: Run | None = None
    ) -> FrozenFiles:
        """Return the present state of what a contract freezes."""
        scope = Scope(config, contract, baseline, None)
        listed = list_files(self.project.root, self.deadline)
        loaded = list_loaded_files(run) if run else ()
        scan = scan_frozen_files(self.project.root, scope, listed, self.deadline, loaded)
        if scan.unreadable:
            raise next(iter(scan.unreadable.values()))
        return scan.frozen

    def build_lock_entry(
        self, config: Config, baseline: FreezeRun, patterns: tuple[str, ...]
    ) -> tuple[FrozenFiles, BaselineRun]:
        """Return what the lock records of a contract, whose runs may write `patterns`."""
        run = baseline.run
        frozen = self.scan_files(config, baseline.contract, BaselineRun(outputs=patterns), run)
        return frozen, replace(_summarize(run, frozen), outputs=patterns)

    def _find_writes(
        self, scope: Scope, before: Snapshot, scan_before: Scan
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return patterns for the outputs of the run, and the other files that it changed."""
        root = self.project.root
        after = self.project.take_snapshot(self.deadline)
        scan_after = scan_frozen_files(root, scope, after.listed, self.deadline)
        frozen_written = set(scan_after.snapshot.list_written_since(scan_before.snapshot))
        written = {
            path
            for path in frozen_written.union(after.list_written_since(before))
            if not scope.outputs.matches(path) and not scope.any_pin.matches(path)
        }
        tracked: Collection[str] = ()
        if written:
            tracked = git.list_tracked(root, deadline=self.deadline) or ()
        ignored = scan_after.frozen.ignored | scan_before.frozen.ignored
        patterns = outputs.build_patterns(written, after.digests, tracked, ignored, scope.freezes)
        scope = scope.with_outputs(patterns)
        source_written = [
            path
            for path in frozen_written.union(after.list_changed_since(before))
            if not rules.run_may_write(scope, path, untracked=path not in tracked)
        ]
        return patterns, tuple(sorted(source_written))


def _require_usable(contract: Contract, run: Run, deadline: Deadline) -> None:
    tail = run.process.tail
    if run.process.code is None:
        if _WATCHING.search(f"{contract.run}\n{tail[-2000:]}"):
            raise UnusableCommand(contract, "does not end: it seems to be in watch mode.", tail)
        seconds = min(contract.timeout or deadline.budget, deadline.budget)
        advice = "Raise the contract's timeout or the check_budget_seconds setting."
        raise UnusableCommand(contract, f"did not end within {seconds:g} s. {advice}", tail)
    if cause := rules.find_missing_runner(run):
        raise UnusableCommand(contract, f"cannot start: {cause.rstrip('.')}.")
    if run.reports and not run.cases and not run.unloaded:
        finished = all(report.finished for report in run.reports.values())
        cause = "found no test." if finished else "stopped before any test."
        raise UnusableCommand(contract, cause, tail)
    if contract.junit and not run.reports:
        raise UnusableCommand(contract, f"wrote no report that matches {contract.junit}.", tail)


def _summarize(run: Run, frozen: FrozenFiles) -> BaselineRun:
    # Doctests live in files that the agent must be free to edit.
    cases = [case for case in run.cases if not case.doctest or case.file in frozen.full_files]
    skipped = [case for case in cases if case.outcome in rules.SKIPPED_OUTCOMES]
    return BaselineRun(
        runners=tuple(sorted(run.reports)),
        platform=describe_platform(run),
        finished=all(report.finished for report in run.reports.values()),
        tests=dict(Counter(case.test for case in cases)),
        skipped=dict(Counter(case.test for case in skipped)),
        subtests=rules.count_subtests(cases),
        unloaded=tuple(sorted({unloaded.file for unloaded in run.unloaded})),
        waived=sum(report.left_out for report in run.reports.values()),
    )
