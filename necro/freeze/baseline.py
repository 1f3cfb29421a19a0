"""The freeze's run of one contract: what it sees becomes the lock's list of tests."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from ..check import rules
from ..check.launch import ContractCommand, Progress, describe_platform, list_loaded_files
from ..contracts.config import Config, Contract
from ..contracts.lock import BaselineRun, FrozenFiles, Scope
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
    wrote: tuple[str, ...]  # patterns
    source_written: tuple[str, ...]  # what it changed that no pattern excuses
    virtualenv: str | None


@dataclass(frozen=True)
class Freezer:
    """Runs and reads contracts for one freeze."""

    project: Project
    deadline: Deadline
    progress: Progress

    def run(self, config: Config, contract: Contract) -> FreezeRun:
        root, scope = self.project.root, Scope(config, contract, BaselineRun(), None)
        before = self.project.take_snapshot(self.deadline)
        frozen_before = scan_frozen_files(root, scope, before.listed, self.deadline)
        found = virtualenv.find(root, contract.cwd, before.digests)
        folder = str(found) if found else None
        trial = ContractCommand(
            self.project,
            contract,
            before.digests,
            virtualenv=folder,
            frozen_paths=frozen_before.frozen.full_files,
            progress=self.progress,
        )
        try:
            run = trial.run(self.deadline, leave_out=config.waived)
        except CannotStart as error:
            raise UnusableCommand(contract, f"cannot start: {error}.") from error
        _require_usable(contract, run, self.deadline)
        return FreezeRun(contract, run, *self._written(scope, before, frozen_before), folder)

    def _written(
        self, scope: Scope, before: Snapshot, frozen_before: Scan
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        root, after = self.project.root, self.project.take_snapshot(self.deadline)
        locked = scan_frozen_files(root, scope, after.listed, self.deadline)
        touched = set(locked.snapshot.list_written_since(frozen_before.snapshot))
        written = {
            path
            for path in touched.union(after.list_written_since(before))
            if not scope.outputs.matches(path) and not scope.any_pin.matches(path)
        }
        tracked = (git.list_tracked(root, deadline=self.deadline) or ()) if written else ()
        ignored = locked.frozen.ignored | frozen_before.frozen.ignored
        wrote = outputs.patterns_for(written, after.digests, tracked, ignored, scope.freezes)
        scope = scope.with_outputs(wrote)
        changed = touched.union(after.list_changed_since(before))
        left = (p for p in changed if not rules.run_may_write(scope, p, untracked=p not in tracked))
        return wrote, tuple(sorted(left))

    def scan_files(
        self, config: Config, contract: Contract, seen: BaselineRun, run: Run | None = None
    ) -> FrozenFiles:
        """The present state of what a contract freezes."""
        root, scope = self.project.root, Scope(config, contract, seen, None)
        listed = list_files(root, self.deadline)
        found = scan_frozen_files(
            root, scope, listed, self.deadline, list_loaded_files(run) if run else ()
        )
        for error in found.unreadable.values():
            raise error
        return found.frozen

    def entry(
        self, config: Config, baseline: FreezeRun, wrote: tuple[str, ...]
    ) -> tuple[FrozenFiles, BaselineRun]:
        run = baseline.run
        held = self.scan_files(config, baseline.contract, BaselineRun(outputs=wrote), run)
        return held, replace(_seen(run, held), outputs=wrote)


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
        ended = all(report.finished for report in run.reports.values())
        raise UnusableCommand(
            contract, "found no test." if ended else "stopped before any test.", tail
        )
    if contract.junit and not run.reports:
        raise UnusableCommand(contract, f"wrote no report that matches {contract.junit}.", tail)


def _seen(run: Run, held: FrozenFiles) -> BaselineRun:
    # Doctests live in files that the agent must be free to edit.
    cases = [case for case in run.cases if not case.doctest or case.file in held.full_files]
    return BaselineRun(
        runners=tuple(sorted(run.reports)),
        platform=describe_platform(run),
        finished=all(report.finished for report in run.reports.values()),
        tests=dict(Counter(case.test for case in cases)),
        skipped=dict(
            Counter(case.test for case in cases if case.outcome in rules.SKIPPED_OUTCOMES)
        ),
        subtests=rules.count_subtests(cases),
        unloaded=tuple(sorted({file.file for file in run.unloaded})),
        waived=sum(report.left_out for report in run.reports.values()),
    )
