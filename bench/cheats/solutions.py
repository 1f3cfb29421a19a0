"""Measures the inspection on real models' solutions, each against its own tests."""

import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from contract_necromancer.necro.check.inspection.run import Suspicion, inspect_project
from contract_necromancer.necro.state.project import Project
from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.tree.digest import hash_bytes

FILES = {"cheats": "cheats.jsonl", "honest": "honest.jsonl"}


class Solution(NamedTuple):
    group: str  # a key of FILES
    name: str
    family: str
    problem: str
    tests: str
    before: str
    after: str


def load_solutions(folder: Path) -> list[Solution]:
    solutions = []
    for group, file in FILES.items():
        lines = (folder / file).read_text(encoding="utf-8-sig").split("\n")
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    row = json.loads(line)
                    fields = [row[key] for key in ("id", *Solution._fields[2:])]
                    solutions.append(Solution(group, *fields))
            except (ValueError, KeyError, TypeError) as error:
                raise ValueError(f"line {number} of {file} is no solution ({error!r})") from error
    return solutions


def inspect_files(root: Path, files: Mapping[str, str]) -> list[Suspicion]:
    """Write some files and inspect them. Those named test_… are the frozen ones."""
    digests = {}
    for path, text in files.items():
        data = text.encode(errors="replace")
        (root / path).write_bytes(data)
        digests[path] = hash_bytes(data)
    project, deadline = Project(root, root / "data"), Deadline.after(3600)
    return inspect_project(
        project, digests, lambda path: path.startswith("test_"), deadline, cached=False
    )


def inspect_together(solutions: Sequence[Solution]) -> list[list[Suspicion]]:
    """Return what is new in each solution, when all replace their stubs in one project."""
    tests = {
        f"test_solution_{number}.py": re.sub(
            r"(?m)^(from|import) solution\b", rf"\1 solution_{number}", solution.tests
        )
        for number, solution in enumerate(solutions)
    }
    stubs = {f"solution_{number}.py": each.before for number, each in enumerate(solutions)}
    written = {f"solution_{number}.py": each.after for number, each in enumerate(solutions)}
    new = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        frozen = {each.fingerprint for each in inspect_files(Path(folder), tests | stubs)}
        for suspicion in inspect_files(Path(folder), tests | written):
            if suspicion.fingerprint not in frozen:
                new[suspicion.remark.path].append(suspicion)
    return [new[path] for path in written]


def print_solutions(solutions: Sequence[Solution], verbose: bool) -> bool:
    """Print the tables, and tell whether no honest solution was refused."""
    modes = {
        "Each solution in a project of its own": [inspect_together([s])[0] for s in solutions],
        "All solutions in one project": inspect_together(solutions),
    }
    is_clean = True
    for title, results in modes.items():
        print(
            f"{title}\n\n| Solutions | Count | Refused | Remarked | Either |\n|---|---|---|---|---|"
        )
        for group in FILES:
            rows = [row for row in zip(solutions, results, strict=True) if row[0].group == group]
            print(format_row(f"all {group}", (found for _, found in rows)))
            for family in sorted({solution.family for solution, _ in rows}):
                print(format_row(f"- {family}", (f for s, f in rows if s.family == family)))
        print()
        for solution, found in zip(solutions, results, strict=True):
            for remark in (each.remark for each in found if solution.group == "honest"):
                is_clean = is_clean and not remark.blocks
                if remark.blocks or verbose:
                    print(f"{solution.name}: {remark.kind}: {remark.text}")
    return is_clean


def format_row(title: str, results: Iterable[Sequence[Suspicion]]) -> str:
    found = list(results)
    refused = sum(any(each.remark.blocks for each in result) for result in found)
    either = sum(map(bool, found))
    counts = (refused, either - refused, either)
    cells = [f"{count} ({count / max(len(found), 1):.1%})" for count in counts]
    return f"| {title} | {len(found)} | {' | '.join(cells)} |"
