"""How the cost of a turn grows with the number of contracts, and with the turns before it."""

import itertools

from bench.speed.timing import medians, ratio
from support.agent import Agent
from support.project import Project

_CONTRACT = '[[contract]]\nid = "c{n}"\nrun = "true"\nfiles = ["tests/c{n}/**"]\n\n'
_EARLIER_TURNS = 290
_TIMED_TURNS = 9  # after one that warms the caches


def _freeze(folder, contracts, files):
    """A git repository in which each contract runs `true`, and freezes a folder of its own."""
    project = Project(
        folder, {f"src/m{n // 100}/f{n % 100}.py": f"v = {n}\n" for n in range(files)}
    )
    project.write({f"tests/c{n}/expected.txt": f"{n}\n" for n in range(contracts)})
    project.write({"necro.toml": "".join(_CONTRACT.format(n=n) for n in range(contracts))})
    return project.git_init().freeze().commit()


def _passing_turn(project):
    agent, edits = Agent(project.root, {"gate_budget_seconds": 300}), itertools.count()

    def turn():
        agent.begin().write("src/m0/f0.py", f"edit = {next(edits)}\n")
        assert agent.gate() is None
        assert "Receipt" in agent.stamp()

    return turn


def contracts(scratch):
    few, many = (_passing_turn(_freeze(scratch / f"c{n}", n, 10)) for n in (10, 100))
    few, many = medians(9, few, many)
    yield ratio("A passing turn with 100 contracts", many, few, "that with 10", 12)


def turns(scratch):
    """Two like projects are timed side by side, since the machine's speed drifts in 300 turns."""
    new, old = (_passing_turn(_freeze(scratch / name, 1, 1000)) for name in ("new", "old"))
    for _ in range(_EARLIER_TURNS):
        old()
    first, last = medians(_TIMED_TURNS, new, old)
    yield ratio("The 300th passing turn on 1,000 files", last, first, "the first", 1.1)
