"""Gathers every language's plans, with the saved recipe before them and a Makefile after."""

from dataclasses import replace

from . import cargo, go, jvm, node, python, saved_recipe, taskfiles, trace
from . import scope as fit
from .file_index import FileIndex, unique
from .language import Proposal
from .non_test_steps import fit_to_run

_FINDERS = {
    "python": python.plans,
    "node": node.plans,
    "go": go.plans,
    "cargo": cargo.plans,
    "jvm": jvm.plans,
}
_Place = tuple[str, str]  # a language and a folder


def typed(command: str) -> Proposal:
    return Proposal(command, "", (command,))


def find(layout: FileIndex) -> list[Proposal]:
    plans = {(name, plan.cwd): plan for name, finder in _FINDERS.items() for plan in finder(layout)}
    for (language, cwd), plan in plans.items():
        resorts = taskfiles.last_resorts(layout, cwd)
        fitting = (run for run in resorts if _is_for(layout, run, (language, cwd), plans))
        commands = fit_to_run(layout, (*plan.commands, *fitting), cwd)
        plans[language, cwd] = replace(plan, commands=commands)
    if not plans and (resorts := fit_to_run(layout, taskfiles.last_resorts(layout, ""), "")):
        plans["", ""] = Proposal(resorts[0], "", resorts)
    return _with_saved_recipe(layout, plans)


def _is_for(layout: FileIndex, run: str, place: _Place, plans: dict[_Place, Proposal]) -> bool:
    """Whether a command runs this toolchain's tests. An opaque one goes to the folder's first."""
    reached = fit.languages(trace.follow(layout, run, place[1]))
    first_there = next(other for other in plans if other[1] == place[1])
    return place in reached if reached else place == first_there


def _with_saved_recipe(layout: FileIndex, plans: dict[_Place, Proposal]) -> list[Proposal]:
    """Each saved command goes first in the toolchain that it runs, or stands as one of its own."""
    saved = []
    for run in unique(saved_recipe.commands(layout)):
        at_the_root = (place for place in plans if not place[1])
        if place := next((p for p in at_the_root if _is_for(layout, run, p, plans)), None):
            plan = plans.pop(place)
            saved.append(replace(plan, commands=unique((run, *plan.commands))))
            continue
        reached = [p for p in fit.languages(trace.follow(layout, run, "")) if p in plans]
        stand_ins = plans.pop(reached[0]) if len(reached) == 1 else None
        saved.append(Proposal(run, "", (run,), stand_ins))
    return [*saved, *plans.values()]
