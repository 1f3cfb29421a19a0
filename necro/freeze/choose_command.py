"""A freeze with no necro.toml: tries the proposed commands and keeps those that work."""

from dataclasses import dataclass, replace
from pathlib import Path

from ..contracts.config import Config
from ..contracts.entries import BaselineRun
from ..contracts.patterns import escape_path
from ..errors import Refusal
from ..runners.base import Outcome
from ..runners.execute import Run
from .baseline import Freezer, FreezeRun, UnusableCommand
from .propose.proposal import ProjectProposal, Toolchain, find_missing_pins, propose

_Attempt = FreezeRun | UnusableCommand

_TRY_AGAIN = "Then type /necro freeze, or name the command: /necro freeze <command>"


@dataclass(frozen=True)
class ChosenCommands:
    baselines: tuple[FreezeRun, ...]
    proposal: ProjectProposal
    left_out: tuple[tuple[str, UnusableCommand], ...]  # toolchains that could not start
    passed_over: tuple[UnusableCommand, ...]  # first choices that another command stands in for
    hints: tuple[str, ...]  # for the toolchains whose tests did not start or load

    @property
    def config(self) -> Config:
        return Config(tuple(baseline.contract for baseline in self.baselines))


def choose(freezer: Freezer, command: str | None) -> ChosenCommands:
    root = freezer.project.root
    paths = freezer.project.take_snapshot(freezer.deadline).digests
    proposal = propose(root, paths, command)
    if not proposal.toolchains:
        raise Refusal(_explain_no_tests(root, proposal))
    baselines: list[FreezeRun] = []
    hints: list[str] = []
    left_out = []
    passed_over = []
    for toolchain in proposal.toolchains:
        attempts = _try_candidates(freezer, toolchain, f"C{len(baselines) + 1}")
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
        fixes = advice or ("Mend that.",)
        error.advice = " ".join([*proposal.notes, *fixes, _TRY_AGAIN])
        raise error
    return ChosenCommands(tuple(baselines), proposal, tuple(left_out), tuple(passed_over), advice)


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


def _try_candidates(freezer: Freezer, toolchain: Toolchain, contract_id: str) -> list[_Attempt]:
    """Run the candidates in order, up to the first whose tests all load."""
    attempts: list[_Attempt] = []
    for candidate in toolchain.candidates:
        contract = replace(candidate, id=contract_id)
        try:
            (baseline,) = freezer.run_all(Config((contract,)))
        except UnusableCommand as error:
            attempts.append(error)
            if not freezer.deadline.remaining:
                break
        else:
            attempts.append(baseline)
            if _has_loaded_all(baseline.run):
                break
    return attempts


def _has_loaded_all(run: Run) -> bool:
    return bool(run.cases) and not run.unloaded


def _rank(attempt: _Attempt) -> tuple[int, ...]:
    """Return a sort key for how far a candidate got."""
    if isinstance(attempt, UnusableCommand):
        return ()
    run = attempt.run
    return (bool(run.reports), run.count(Outcome.PASSED), len(run.cases))


def _explain_passed_over(attempt: _Attempt) -> UnusableCommand:
    if isinstance(attempt, UnusableCommand):
        return attempt
    run = attempt.run
    if run.unloaded:
        return UnusableCommand(attempt.contract, f"could not load {run.unloaded[0].file}.")
    return UnusableCommand(attempt.contract, f"reported no test (exit code {run.process.code}).")
