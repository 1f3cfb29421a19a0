"""Works out what to freeze from a project's files, and runs nothing."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from ...contracts.config import Contract, Service
from . import hints, saved_recipe, scope, toolchains, variables
from .file_index import FileIndex
from .language import Proposal


@dataclass(frozen=True)
class Toolchain:
    """The candidates for one contract. They are tried in order until one reports tests."""

    label: str
    candidates: tuple[Contract, ...]
    hints: tuple[str, ...]  # sentences for the user, should its tests not start or load


@dataclass(frozen=True)
class ProjectProposal:
    toolchains: tuple[Toolchain, ...]  # none if no tests were found
    suggested_env: tuple[str, ...]  # variables that the code names, but that may be secrets
    notes: tuple[str, ...]  # sentences for the user
    saved_build: tuple[str, ...] = ()  # steps that start at the root
    saved_service: Service | None = None


def propose(root: Path, paths: Collection[str], command: str | None = None) -> ProjectProposal:
    """Return what to freeze, given a project's root-relative files and perhaps a typed command."""
    index = FileIndex(root, paths)
    if command is None:
        proposals = toolchains.gather_proposals(index)
    else:
        proposals = [Proposal(command, "", (command,))]
    if not proposals:
        return ProjectProposal((), (), tuple(index.notes))
    env = variables.find_variables(index)
    proposed = tuple(_build_toolchain(index, proposal, env.passed) for proposal in proposals)
    build = saved_recipe.list_build_steps(index) if command is None else []
    service = saved_recipe.find_service(index) if command is None else None
    return ProjectProposal(proposed, env.suggested, tuple(index.notes), tuple(build), service)


def find_missing_pins(
    root: Path, paths: Collection[str], contract: Contract, runners: Collection[str]
) -> tuple[str, ...]:
    """Return the pins for the runners that reported in a contract's run, less those that it has."""
    pins = scope.list_runner_pins(FileIndex(root, paths), contract, runners)
    return tuple(pin for pin in pins if pin not in contract.pins)


def _build_toolchain(index: FileIndex, proposal: Proposal, env: tuple[str, ...]) -> Toolchain:
    candidates = []
    for option in filter(None, (proposal, proposal.fallback)):
        for run in option.commands:
            candidates.append(replace(scope.build_contract(index, run, option.cwd), env=env))
    label = f"{proposal.tool} in {proposal.cwd}" if proposal.cwd else proposal.tool
    advice = hints.find_hints(index, proposal.commands[0], proposal.cwd)
    return Toolchain(label, tuple(candidates), advice)
