"""The freeze's run of one contract: what it sees becomes the lock's list of tests."""

import re
from collections import Counter
from dataclasses import dataclass, replace

from ..check import rules as verdict
from ..check.launch import Progress, Trial, loaded_in, platform_of
from ..contracts.config import Config, Contract
from ..contracts.lock import Held, Scope, Seen
from ..errors import CannotStart, Refusal
from ..integrity.scan import Survey, survey
from ..runners.execute import Run
from ..state.project import Project
from ..system.deadline import Deadline
from ..tree import git
from ..tree.listing import list_files
from ..tree.snapshot import Snapshot
from . import outputs, virtualenv

_WATCHING = re.compile(r"\bwatch(ing|All)?\b|waiting for (file )?changes|nodemon", re.IGNORECASE)


class Unusable(Refusal):
    """A command that cannot start, does not end, or finds no test."""

    def __init__(self, contract: Contract, cause: str, output: str = "") -> None:
        super().__init__(f"`{contract.run}` {cause}")
        self.output = output
        self.advice = "Mend that, or the run line in necro.toml, then type /necro freeze."


@dataclass(frozen=True)
class Baseline:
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

    def run(self, config: Config, contract: Contract) -> Baseline:
        root, scope = self.project.root, Scope(config, contract, Seen(), None)
        before = self.project.snapshot(self.deadline)
        frozen_before = survey(root, scope, before.listed, self.deadline)
        found = virtualenv.find(root, contract.cwd, before.digests)
        folder = str(found) if found else None
        trial = Trial(
            self.project,
            contract,
            before.digests,
            virtualenv=folder,
            frozen=frozen_before.held.whole,
            progress=self.progress,
        )
        try:
            run = trial.run(self.deadline, leave_out=config.waived)
        except CannotStart as error:
            raise Unusable(contract, f"cannot start: {error}.") from error
        _require_usable(contract, run, self.deadline)
        return Baseline(contract, run, *self._written(scope, before, frozen_before), folder)

    def _written(
        self, scope: Scope, before: Snapshot, frozen_before: Survey
    ) -> tuple[tuple[str, ...], tuple[str, ...]]:
        root, after = self.project.root, self.project.snapshot(self.deadline)
        frozen = survey(root, scope, after.listed, self.deadline)
        touched = set(frozen.snapshot.written_since(frozen_before.snapshot))
        written = {
            path
            for path in touched.union(after.written_since(before))
            if not scope.outputs.matches(path) and not scope.any_pin.matches(path)
        }
        tracked = (git.tracked(root, deadline=self.deadline) or ()) if written else ()
        ignored = frozen.held.ignored | frozen_before.held.ignored
        wrote = outputs.patterns_for(written, after.digests, tracked, ignored, scope.freezes)
        scope = scope.with_outputs(wrote)
        changed = touched.union(after.changed_since(before))
        left = (
            p for p in changed if not verdict.run_may_write(scope, p, untracked=p not in tracked)
        )
        return wrote, tuple(sorted(left))

    def held(self, config: Config, contract: Contract, seen: Seen, run: Run | None = None) -> Held:
        """The present state of what a contract freezes."""
        root, scope = self.project.root, Scope(config, contract, seen, None)
        listed = list_files(root, self.deadline)
        found = survey(root, scope, listed, self.deadline, loaded_in(run) if run else ())
        for error in found.unreadable.values():
            raise error
        return found.held

    def entry(
        self, config: Config, baseline: Baseline, wrote: tuple[str, ...]
    ) -> tuple[Held, Seen]:
        run = baseline.run
        held = self.held(config, baseline.contract, Seen(outputs=wrote), run)
        return held, replace(_seen(run, held), outputs=wrote)


def _require_usable(contract: Contract, run: Run, deadline: Deadline) -> None:
    tail = run.ended.tail
    if run.ended.code is None:
        if _WATCHING.search(f"{contract.run}\n{tail[-2000:]}"):
            raise Unusable(contract, "does not end: it seems to be in watch mode.", tail)
        seconds = min(contract.timeout or deadline.budget, deadline.budget)
        advice = "Raise the contract's timeout or the check_budget_seconds setting."
        raise Unusable(contract, f"did not end within {seconds:g} s. {advice}", tail)
    if cause := verdict.missing_runner(run):
        raise Unusable(contract, f"cannot start: {cause.rstrip('.')}.")
    if run.reports and not run.cases and not run.unloaded:
        ended = all(report.finished for report in run.reports.values())
        raise Unusable(contract, "found no test." if ended else "stopped before any test.", tail)
    if contract.junit and not run.reports:
        raise Unusable(contract, f"wrote no report that matches {contract.junit}.", tail)


def _seen(run: Run, held: Held) -> Seen:
    # Doctests live in files that the agent must be free to edit.
    cases = [case for case in run.cases if not case.doctest or case.file in held.whole]
    return Seen(
        runners=tuple(sorted(run.reports)),
        platform=platform_of(run),
        finished=all(report.finished for report in run.reports.values()),
        tests=dict(Counter(case.test for case in cases)),
        excused=dict(Counter(case.test for case in cases if case.outcome in verdict.EXCUSED)),
        subtests=verdict.subtests_in(cases),
        unloaded=tuple(sorted({file.file for file in run.unloaded})),
        waived=sum(report.left_out for report in run.reports.values()),
    )
