"""A freeze with no necro.toml: tries the proposed commands and keeps those that work."""

from dataclasses import dataclass, replace

from ..contracts.config import Config
from ..errors import Refusal
from ..runners.base import Outcome
from ..runners.execute import Run
from .baseline import Freezer, FreezeRun, UnusableCommand
from .propose.proposal import ProjectProposal, Toolchain, find_missing_pins, propose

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
        raise Refusal(_nothing_found(freezer, proposal))
    baselines: list[FreezeRun] = []
    hints: list[str] = []
    left_out, passed_over = [], []
    for toolchain in proposal.toolchains:
        tried = _try(freezer, toolchain, f"C{len(baselines) + 1}")
        best = max(tried, key=_merit)
        if isinstance(best, UnusableCommand) or (best.run.process.code and not _all_load(best.run)):
            hints += toolchain.hints
        if isinstance(best, UnusableCommand):
            left_out.append((toolchain.label, best))
            continue
        # That a unittest project has no pytest is no news.
        if best is not tried[0] and "unittest" not in best.run.reports:
            passed_over.append(_shortfall(tried[0]))
        pins = find_missing_pins(root, paths, best.contract, best.run.reports)
        contract = replace(best.contract, pins=(*best.contract.pins, *pins), outputs=best.wrote)
        baselines.append(replace(best, contract=contract, wrote=()))
    advice = tuple(dict.fromkeys(hints))
    if not baselines:
        error = left_out[0][1]
        error.advice = " ".join([*proposal.notes, *(advice or ["Mend that."]), _TRY_AGAIN])
        raise error
    return ChosenCommands(tuple(baselines), proposal, tuple(left_out), tuple(passed_over), advice)


def _nothing_found(freezer: Freezer, proposal: ProjectProposal) -> str:
    root = freezer.project.root
    if proposal.notes:
        return " ".join([f"no tests were found that we can run in {root}.", *proposal.notes])
    advice = "Write a test first, or name the command: /necro freeze <command>"
    return f"no tests were found in {root}. {advice}"


def _try(
    freezer: Freezer, toolchain: Toolchain, contract_id: str
) -> list[FreezeRun | UnusableCommand]:
    """Run the candidates in order, up to the first whose tests all load."""
    tried: list[FreezeRun | UnusableCommand] = []
    for candidate in toolchain.candidates:
        contract = replace(candidate, id=contract_id)
        try:
            tried.append(baseline := freezer.run(Config((contract,)), contract))
        except UnusableCommand as error:
            tried.append(error)
            if not freezer.deadline.remaining:
                break
        else:
            if _all_load(baseline.run):
                break
    return tried


def _all_load(run: Run) -> bool:
    return bool(run.cases) and not run.unloaded


def _merit(tried: FreezeRun | UnusableCommand) -> tuple[int, ...]:
    """How far a candidate got. Of equals the earlier is taken, with any tests written first."""
    if isinstance(tried, UnusableCommand):
        return ()
    run = tried.run
    return (bool(run.reports), run.count(Outcome.PASSED), len(run.cases))


def _shortfall(tried: FreezeRun | UnusableCommand) -> UnusableCommand:
    if isinstance(tried, UnusableCommand):
        return tried
    if unloaded := tried.run.unloaded:
        return UnusableCommand(tried.contract, f"could not load {unloaded[0].file}.")
    return UnusableCommand(
        tried.contract, f"reported no test (exit code {tried.run.process.code})."
    )
