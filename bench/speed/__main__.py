"""Prints the table in docs/performance.md. Name parts to run only those."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.projects import catalogue, download
from bench.speed import growth, hooks, suites, trees
from bench.speed.timing import Row
from support.project import Project
from support.tools import CHECKOUT, tool_path


def _in_hermes(scratch):
    sample = next(sample for sample in catalogue.load() if sample.name == "sqlparse")
    shutil.copytree(download.fetch(sample), scratch / "real", symlinks=True)
    project = Project(scratch / "real", {".gitignore": ".venv/\n__pycache__/\n"}).git_init()
    path = os.pathsep.join(str(CHECKOUT / folder) for folder in ("", "tests", "e2e"))
    words = (sys.executable, CHECKOUT / "e2e/isolated.py", sys.executable, "-m")
    output = subprocess.check_output(
        (*words, "bench.speed.in_hermes", project.root), env={**os.environ, "PYTHONPATH": path}
    )
    return [Row(*row) for row in json.loads(output.splitlines()[-1])]


_PARTS = {
    "hermes": _in_hermes,
    "hooks": hooks.costs,
    "runs": suites.runs,
    "large": lambda scratch: trees.large(scratch, most=False),
    "huge": lambda scratch: trees.large(scratch, most=True),
    "contracts": growth.contracts,
    "turns": growth.turns,
    "guard": trees.guard,
    "slow": suites.send_back,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(_PARTS))
    parts = parser.parse_args().parts or [part for part in _PARTS if part != "large"]
    if unknown := set(parts) - set(_PARTS):
        parser.error(f"no part is called {min(unknown)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # users have bytecode, so both sides get it
    os.environ["PATH"] = tool_path()
    print("| Work | Target | Measured | |\n|---|---|---|---|")
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["HERMES_HOME"] = f"{scratch}/home"
            for row in _PARTS[part](Path(scratch).resolve()):
                print(row, flush=True)


if __name__ == "__main__":
    main()
