"""A freeze with no necro.toml: tries the proposed commands and keeps those that work."""

from dataclasses import dataclass, replace

from ..contracts import Config, Contract
from ..errors import Refusal
from ..runners.base import Outcome
from .baseline import Baseline, Freezer, Unusable
from .propose import Proposal, Toolchain, propose, settings_pins

_HOW_TO_NAME_ONE = "Name the command yourself, for example: /necro freeze python3 -m pytest -q"


@dataclass(frozen=True)
class Chosen:
    baselines: tuple[Baseline, ...]
    proposal: Proposal
    left_out: tuple[tuple[str, Unusable], ...]  # toolchains that could not start

    @property
    def config(self) -> Config:
        return Config(tuple(baseline.contract for baseline in self.baselines))


def choose(freezer: Freezer, command: str | None) -> Chosen:
    root = freezer.project.root
    paths = freezer.project.snapshot(freezer.deadline).digests
    proposal = propose(root, paths, command)
    if not proposal.toolchains:
        advice = "Write a test first, or name the command: /necro freeze <command>"
        raise Refusal(" ".join([f"no tests were found in {root}.", *proposal.notes, advice]))
    baselines: list[Baseline] = []
    left_out = []
    for toolchain in proposal.toolchains:
        try:
            best = _best(freezer, toolchain, f"C{len(baselines) + 1}")
        except Unusable as error:
            left_out.append((toolchain.label, error))
            continue
        pins = settings_pins(root, paths, best.contract, best.run.reports)
        contract = replace(best.contract, pins=(*best.contract.pins, *pins), outputs=best.wrote)
        baselines.append(replace(best, contract=contract, wrote=()))
    if not baselines:
        error = left_out[0][1]
        error.advice = " ".join([*proposal.notes, "Mend that and freeze again.", _HOW_TO_NAME_ONE])
        raise error
    return Chosen(tuple(baselines), proposal, tuple(left_out))


def _best(freezer: Freezer, toolchain: Toolchain, contract_id: str) -> Baseline:
    """The first candidate whose tests all load, else the one that got furthest."""
    usable, errors = [], []
    for candidate in toolchain.candidates:
        contract: Contract = replace(candidate, id=contract_id)
        try:
            baseline = freezer.run(Config((contract,)), contract)
        except Unusable as error:
            errors.append(error)
            if not freezer.deadline.remaining:
                break
            continue
        if baseline.run.cases and not baseline.run.unloaded:
            return baseline
        usable.append(baseline)
    if not usable:
        raise errors[0]
    return max(
        usable, key=lambda b: (bool(b.run.reports), b.run.count(Outcome.PASSED), len(b.run.cases))
    )
