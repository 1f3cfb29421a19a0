"""Tries build steps for a contract, and keeps those that make what its tests load."""

import re
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...check import stale_builds
from ...check.launch import ContractCommand
from ...contracts.config import Config, Contract
from ...errors import CannotStart
from ...system import process
from ..baseline import Attempt, Freezer, FreezeRun, Unprepared, UnusableCommand, list_errors
from ..propose.file_index import FileIndex, join, to_strings
from . import absent, loaded, steps
from .backup import BuildOnTrial
from .loaded import UnmadeBuild

_ERROR = re.compile(r"(?i)error\b|not found|No module named")
_MOST_TRIES = 4  # for one build


@dataclass(frozen=True)
class DroppedStep:
    step: str
    cause: str  # worded to follow the step
    has_failed: bool = False  # so it may serve once the user has mended the cause

    def __str__(self) -> str:
        return f"The build step `{self.step}` {self.cause}."


class BuildSearch:
    """The search for builds in one first freeze."""

    def __init__(self, freezer: Freezer, index: FileIndex, saved: Sequence[str]) -> None:
        self.dropped: dict[str, DroppedStep] = {}
        self._freezer = freezer
        self._index = index
        self._saved = saved  # steps that the user saved, which start at the root

    def run(self, contract: Contract, *, with_saved: bool) -> Attempt:
        """Run a contract with the build that it turns out to need."""
        attempt = self._run_with_saved(contract) if with_saved else self._run(contract)
        while rebuilt := self._add_absent_build(attempt):
            attempt = rebuilt
        if isinstance(attempt, FreezeRun) and attempt.unmade:
            return self._add_loaded_builds(attempt)
        return attempt

    def _run(self, contract: Contract) -> Attempt:
        try:
            (baseline,) = self._freezer.run_all(Config((contract,)))
        except UnusableCommand as error:
            return error
        return baseline

    def _run_with_saved(self, contract: Contract) -> Attempt:
        wanted = (step for step in self._list_saved(contract) if self._may_try(step, contract))
        attempt = self._run(replace(contract, build=tuple(wanted)))
        if isinstance(attempt, Unprepared) and attempt.finding.subject in attempt.contract.build:
            finding = attempt.finding
            self._drop(finding.subject, _explain_failure(finding.detail or finding.summary))
            return self._run(contract)
        return attempt

    def _list_saved(self, contract: Contract) -> list[str]:
        return [steps.move_step(step, "", contract.cwd) for step in self._saved]

    def _add_absent_build(self, attempt: Attempt) -> FreezeRun | None:
        """Return the run with one more build, if the tests failed for the want of it."""
        contract = attempt.contract
        folders = absent.list_packages_to_build(self._index, contract.cwd, list_errors(attempt))
        if not folders:
            return None
        command, started_ns = self._freezer.build_command(contract), time.time_ns()
        for folder in steps.sort_by_dependencies(self._index, folders):
            candidates = steps.list_steps_for_absent_build(self._index, folder, contract.cwd)
            for step in candidates[:_MOST_TRIES]:
                if self._may_try(step, contract) and self._run_step(command, step, folder):
                    contract = replace(contract, build=(*contract.build, step))
                    break
        added = contract.build[len(attempt.contract.build) :]
        if not added:
            return None
        again = self._run(contract)
        if isinstance(again, FreezeRun):
            root = self._index.root
            for build in loaded.find_loaded_builds(again.command, again.run):
                if stale_builds.read_build_time(root, build) >= started_ns:
                    return again
        for step in added:
            self._drop(step, "made no build that the tests load")
        return None

    def _add_loaded_builds(self, baseline: FreezeRun) -> Attempt:
        contract, started = baseline.contract, time.monotonic()
        before = self._freezer.project.take_snapshot(self._freezer.deadline)
        order = steps.sort_by_dependencies(self._index, [u.build.package for u in baseline.unmade])
        with tempfile.TemporaryDirectory(prefix="necro-") as scratch:
            trials = [
                BuildOnTrial(baseline.command, unmade, Path(scratch, str(number)))
                for number, unmade in enumerate(baseline.unmade)
                if not unmade.build.is_committed  # a trial would change the user's tracked files
            ]
            try:
                for trial in sorted(trials, key=lambda each: order.index(each.build.package)):
                    if not trial.is_remade:
                        contract = self._add_step(contract, trial, trials)
                has_changed = any(trial.has_changed for trial in trials if trial.is_remade)
            finally:
                left = [trial for trial in trials if not trial.is_remade]
                for trial in left:
                    trial.put_back()
        after = self._freezer.project.take_snapshot(self._freezer.deadline)
        if contract != baseline.contract and (has_changed or after.list_written_since(before)):
            again = self._run(contract)
            if isinstance(again, UnusableCommand):
                return again
            return replace(again, unmade=self._keep_suggestions(again.unmade))
        # The tests have already run on these very bytes.
        remade = [trial.unmade for trial in trials if trial.is_remade]
        spent = time.monotonic() - started if contract != baseline.contract else 0
        ended = baseline.run.process._replace(seconds=baseline.run.process.seconds + spent)
        return replace(
            baseline,
            contract=contract,
            run=replace(baseline.run, process=ended),
            unmade=self._keep_suggestions(each for each in baseline.unmade if each not in remade),
            preparing_seconds=baseline.preparing_seconds + spent,
        )

    def _add_step(
        self, contract: Contract, trial: BuildOnTrial, trials: list[BuildOnTrial]
    ) -> Contract:
        """Return the contract with the first step that makes a build again, if any does."""
        waiting = [each for each in trials if not each.is_remade]  # one step may make several
        candidates = steps.list_steps(self._index, trial.build, contract.cwd)
        for step in (*self._list_saved(contract), *candidates[:_MOST_TRIES]):
            if not self._may_try(step, contract):
                continue
            if self._run_step(trial.command, step, trial.build.package):
                if trial.is_rewritten:
                    for tried in candidates:
                        self.dropped.pop(tried, None)
                    for each in waiting:
                        each.is_remade = each.is_rewritten
                    return replace(contract, build=(*contract.build, step))
                self._drop(step, f"did not write {trial.build.name} again")
            for each in waiting:
                each.reset()
        return contract

    def _may_try(self, step: str, contract: Contract) -> bool:
        if step in self.dropped or steps.is_run_by(self._index, step, contract):
            return False
        if objection := steps.find_objection(self._index, step, contract.cwd):
            self._drop(step, f"{objection}, so it was not tried")
        return not objection

    def _run_step(self, command: ContractCommand, step: str, package: str) -> bool:
        """Run a step, and tell whether it succeeded. The tests keep half of the time."""
        deadline = self._freezer.deadline.limit_to(self._freezer.deadline.remaining / 2)
        # npx would otherwise fetch a program that is not installed.
        launch = command.build_launch(step).with_env(npm_config_yes="false")
        try:
            ended = process.run(launch, deadline, on_tick=command.show_waiting)
        except CannotStart as error:
            self._drop_failed(step, f"cannot start: {error}", package)
            return False
        if ended.code is None:
            self._drop(step, f"did not end within {deadline.budget:.0f} s")
        elif ended.code:
            self._drop_failed(step, _explain_failure(ended.tail), package)
        return ended.code == 0

    def _drop_failed(self, step: str, cause: str, package: str) -> None:
        # pip installs these for the build alone, so a virtualenv often lacks them.
        manifest = join(package, "pyproject.toml")
        needed = to_strings(self._index.read_field(manifest, "build-system", "requires"))
        if needed and re.search(r"build_ext|maturin", step):
            cause += f". Check that these are installed: {', '.join(needed)}"
        self.dropped[step] = DroppedStep(step, cause, has_failed=True)

    def _keep_suggestions(self, unmade: Iterable[UnmadeBuild]) -> tuple[UnmadeBuild, ...]:
        """Return the builds, without the suggestion of a step that has proved to be no use."""
        failed = {each.step for each in self.dropped.values() if each.has_failed}
        return tuple(
            each if each.step in failed or each.build.is_committed else replace(each, step="")
            for each in unmade
        )

    def _drop(self, step: str, cause: str) -> None:
        self.dropped[step] = DroppedStep(step, cause)


def _explain_failure(output: str) -> str:
    lines = [line.strip() for line in output.splitlines() if line.strip()]
    said = [line for line in lines if not line.startswith((">", "$"))]  # npm repeats the script
    errors = list(filter(_ERROR.search, said)) or said[-1:]
    return f"failed ({errors[0][:200]})" if errors else "failed"
