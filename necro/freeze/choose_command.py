"""A freeze with no necro.toml: tries the proposed commands and keeps those that work."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..contracts.config import Config
from ..contracts.entries import BaselineRun
from ..contracts.patterns import Patterns, escape_path
from ..errors import Refusal
from ..runners.base import Outcome
from ..runners.execute import Run
from . import python_commands, virtualenv
from .advice.connections import find_needed_service
from .advice.left_out import TestsNotRun, find_left_out
from .baseline import Attempt, Freezer, FreezeRun, UnusableCommand, list_errors
from .building.trial import BuildSearch, DroppedStep
from .propose.file_index import FileIndex
from .propose.proposal import ProjectProposal, Toolchain, find_missing_pins, propose

_TRY_AGAIN = "Then type /necro freeze, or name the command: /necro freeze <command>"


@dataclass(frozen=True)
class ChosenCommands:
    baselines: tuple[FreezeRun, ...]
    proposal: ProjectProposal
    left_out: tuple[tuple[str, UnusableCommand], ...]  # toolchains that could not start
    passed_over: tuple[UnusableCommand, ...]  # first choices that another command stands in for
    hints: tuple[str, ...]  # for the toolchains whose tests did not start or load
    dropped_steps: tuple[DroppedStep, ...]  # build steps that were found and not kept
    tests_not_run: tuple[TestsNotRun, ...]

    @property
    def config(self) -> Config:
        return Config(tuple(baseline.contract for baseline in self.baselines))


def choose(freezer: Freezer, command: str | None) -> ChosenCommands:
    root = freezer.project.root
    paths = freezer.project.take_snapshot(freezer.deadline).digests
    proposal = propose(root, paths, command)
    if not proposal.toolchains:
        raise Refusal(_explain_no_tests(root, proposal))
    index = FileIndex(root, paths)
    search = BuildSearch(freezer, index, proposal.saved_build)
    baselines: list[FreezeRun] = []
    hints: list[str] = []
    left_out = []
    passed_over = []
    for toolchain in proposal.toolchains:
        attempts = _try_candidates(freezer, search, toolchain, len(baselines) + 1)
        best = max(attempts, key=_rank)  # of equals the earlier, with any tests written first
        if isinstance(best, UnusableCommand):
            hints += toolchain.hints
            left_out.append((toolchain.label, best))
            continue
        if best.run.process.code and not _has_loaded_all(best.run):
            hints += toolchain.hints
        # That a unittest project has no pytest is no news.
        if best is not attempts[0] and "unittest" not in best.run.reports:
            passed_over.append(_explain_passed_over(attempts[0]))
        pins = find_missing_pins(root, paths, best.contract, best.run.reports)
        contract = replace(
            best.contract,
            files=_drop_exclusions_of_support(freezer, best),
            pins=(*best.contract.pins, *pins),
            outputs=best.writes.outputs,
        )
        baselines.append(replace(best, contract=contract, writes=replace(best.writes, outputs=())))
    advice = tuple(dict.fromkeys(hints))
    if not baselines:
        _, error = left_out[0]
        fixes = [*map(str, search.dropped.values()), *advice] or ["Mend that."]
        if find_needed_service(error):
            fixes = ["A connection was refused: start the database or server that the tests need."]
        error.advice = " ".join([*proposal.notes, *fixes, _TRY_AGAIN])
        raise error
    already_named = [
        path for _, error in left_out for path in Patterns(error.contract.files).select(paths)
    ]
    # A step that was no use to one candidate may serve the one that was chosen.
    kept_steps = {step for baseline in baselines for step in baseline.contract.build}
    return ChosenCommands(
        tuple(baselines),
        proposal,
        tuple(left_out),
        tuple(passed_over),
        advice,
        tuple(each for each in search.dropped.values() if each.step not in kept_steps),
        tuple(find_left_out(FileIndex(root, paths.keys() - already_named), baselines)),
    )


def _drop_exclusions_of_support(freezer: Freezer, baseline: FreezeRun) -> tuple[str, ...]:
    """Return the proposed patterns, which may have taken a helper for source named like a test."""
    contract = baseline.contract
    if not any(pattern.startswith("!") for pattern in contract.files):
        return contract.files
    support = freezer.find_support(Config((contract,)), contract, BaselineRun(), baseline.run)
    mistaken = {"!" + escape_path(path) for path in support.frozen}
    return tuple(pattern for pattern in contract.files if pattern not in mistaken)


def _explain_no_tests(root: Path, proposal: ProjectProposal) -> str:
    if proposal.notes:
        return " ".join([f"no tests were found that we can run in {root}.", *proposal.notes])
    advice = "Write a test first, or name the command: /necro freeze <command>"
    return f"no tests were found in {root}. {advice}"


def _try_candidates(
    freezer: Freezer, search: BuildSearch, toolchain: Toolchain, number: int
) -> list[Attempt]:
    """Run the candidates in order, up to the first whose tests all load."""
    attempts: list[Attempt] = []
    for candidate in toolchain.candidates:
        contract = replace(candidate, id=f"C{number}")
        attempt = search.run(contract, with_saved=number == 1)
        if isinstance(attempt, UnusableCommand) or not attempt.run.reports:
            has_virtualenv = bool(virtualenv.find(freezer.project.root, contract.cwd, ()))
            errors = list_errors(attempt)
            if run := python_commands.mend(contract.run, errors, has_virtualenv=has_virtualenv):
                attempt = search.run(replace(contract, run=run), with_saved=number == 1)
        attempts.append(attempt)
        is_good = isinstance(attempt, FreezeRun) and _has_loaded_all(attempt.run)
        if is_good or not freezer.deadline.remaining:
            break
    return attempts


def _has_loaded_all(run: Run) -> bool:
    return bool(run.cases) and not run.unloaded


def _rank(attempt: Attempt) -> tuple[int, ...]:
    """Return a sort key for how far a candidate got."""
    if isinstance(attempt, UnusableCommand):
        return ()
    run = attempt.run
    return (bool(run.reports), run.count(Outcome.PASSED), len(run.cases))


def _explain_passed_over(attempt: Attempt) -> UnusableCommand:
    if isinstance(attempt, UnusableCommand):
        return attempt
    run = attempt.run
    if run.unloaded:
        return UnusableCommand(attempt.contract, f"could not load {run.unloaded[0].file}.")
    return UnusableCommand(attempt.contract, f"reported no test (exit code {run.process.code}).")
