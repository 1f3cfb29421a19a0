"""Works out what to freeze from a project's files, and runs nothing."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ...contracts.config import Contract
from . import hints, toolchains, variables
from . import scope as fit
from .file_index import FileIndex


@dataclass(frozen=True)
class Toolchain:
    """One contract to be. Its candidates are tried in order until one reports tests."""

    label: str
    candidates: tuple[Contract, ...]
    hints: tuple[str, ...]  # sentences for the person, should its tests not start or load


@dataclass(frozen=True)
class ProjectProposal:
    toolchains: tuple[Toolchain, ...]  # none if no tests were found
    suggested_env: tuple[str, ...]  # variables that the code names, but that may be secrets
    notes: tuple[str, ...]  # sentences for the person


def propose(root: Path, paths: Collection[str], command: str | None = None) -> ProjectProposal:
    """What to freeze, given the root-relative files of a project and perhaps a typed command."""
    layout = FileIndex(root, paths)
    plans = toolchains.find(layout) if command is None else [toolchains.typed(command)]
    found = variables.find(layout) if plans else variables.Variables((), ())
    proposed = []
    for plan in plans:
        options = filter(None, (plan, plan.otherwise))
        contracts = (fit.contract(layout, run, p.cwd) for p in options for run in p.commands)
        label = f"{plan.tool} in {plan.cwd}" if plan.cwd else plan.tool
        candidates = tuple(replace(contract, env=found.passed) for contract in contracts)
        advice = hints.for_command(layout, plan.commands[0], plan.cwd)
        proposed.append(Toolchain(label, candidates, advice))
    return ProjectProposal(tuple(proposed), found.suggested, tuple(layout.notes))


def settings_pins(
    root: Path, paths: Collection[str], contract: Contract, runners: Collection[str]
) -> tuple[str, ...]:
    """The pins for the runners that reported in a contract's run, less those that it has."""
    pins = fit.runner_pins(FileIndex(root, paths), contract, runners)
    return tuple(pin for pin in pins if pin not in contract.pins)
