"""Gathers every language's proposals, with the saved recipe before them and a Makefile after."""

from dataclasses import replace

from . import node, python, saved_recipe, scope, taskfiles, trace
from .compiled import cargo, go, jvm
from .file_index import FileIndex, deduplicate
from .language import Proposal
from .non_test_steps import keep_runnable

_LANGUAGES = {
    "python": python.propose,
    "node": node.propose,
    "go": go.propose,
    "cargo": cargo.propose,
    "jvm": jvm.propose,
}
_Place = tuple[str, str]  # a language and a folder
_Proposals = dict[_Place, Proposal]


def gather_proposals(index: FileIndex) -> list[Proposal]:
    proposals: _Proposals = {}
    for language, propose in _LANGUAGES.items():
        for proposal in propose(index):
            proposals[language, proposal.cwd] = proposal
    for place, proposal in proposals.items():
        resorts = taskfiles.list_last_resorts(index, proposal.cwd)
        fitting = [run for run in resorts if _is_for(index, run, place, proposals)]
        commands = keep_runnable(index, (*proposal.commands, *fitting), proposal.cwd)
        proposals[place] = replace(proposal, commands=commands)
    proposals = {place: proposal for place, proposal in proposals.items() if proposal.commands}
    if not proposals:
        commands = keep_runnable(index, taskfiles.list_last_resorts(index, ""), "")
        if commands:
            proposals["", ""] = Proposal(commands[0], "", commands)
    return _add_saved_recipe(index, proposals)


def _is_for(index: FileIndex, run: str, place: _Place, proposals: _Proposals) -> bool:
    """Tell whether a command runs the tests of this language in this folder."""
    _, cwd = place
    if reached := scope.group_arguments(trace.follow(index, run, cwd)):
        return place in reached
    # A command that we cannot see into goes to the folder's first language.
    return place == next(other for other in proposals if other[1] == cwd)


def _add_saved_recipe(index: FileIndex, proposals: _Proposals) -> list[Proposal]:
    """Put each saved command first in the toolchain that it runs, or in one of its own."""
    saved = []
    for run in deduplicate(saved_recipe.list_test_commands(index)):
        at_root = [(language, cwd) for language, cwd in proposals if not cwd]
        fitting = (place for place in at_root if _is_for(index, run, place, proposals))
        if place := next(fitting, None):
            proposal = proposals.pop(place)
            saved.append(replace(proposal, commands=deduplicate((run, *proposal.commands))))
            continue
        reached = scope.group_arguments(trace.follow(index, run, "")).keys() & proposals.keys()
        fallback = proposals.pop(reached.pop()) if len(reached) == 1 else None
        saved.append(Proposal(run, "", (run,), fallback))
    return [*saved, *proposals.values()]
