"""Steps of a command that test nothing: linting, auditing, installing, watching."""

import re
from collections.abc import Iterable, Sequence

from . import trace
from .file_index import FileIndex
from .packages import MANAGERS

GLUE = frozenset({*MANAGERS, "npx", "echo", "exit", "true", "run-s", "npm-run-all"})
_LINTERS = frozenset(
    """
    eslint standard semistandard neostandard xo jshint jslint jscs prettier biome oxlint stylelint
    tslint markdownlint eclint evalmd snazzy ruff flake8 mypy pyright black pylint isort
    """.split()  # noqa: SIM905
)
_ONLINE = frozenset({"aud", "audit-ci", "snyk", "nsp", "codecov", "coveralls", "npm-audit"})
_INSTALLERS = frozenset({*MANAGERS, "pip", "pip3", "uv", "poetry", "pipenv", "apt", "apt-get"})
_WATCHERS = frozenset(
    {"nodemon", "ptw", "pytest-watch", "watchexec", "entr", "chokidar", "onchange", "cargo-watch"}
)
# The probes end the watch mode of the runners that they know, and of no other.
_WATCH_WHEN_TOLD = frozenset({"ava", "tap", "tsc", "tsx", "bun", "deno", "cargo", "gotestsum"})
_INSTALLING = frozenset({"install", "i", "ci", "sync", "update", "add"})


def is_only_chores(steps: Sequence[trace.Step]) -> bool:
    """Whether these steps lint, audit or print, and neither build nor test anything."""
    return all(map(_is_chore, steps))


def goes_online(steps: Sequence[trace.Step]) -> bool:
    return any(_audits(step) or _installs(step) for step in steps)


def fit_to_run(layout: FileIndex, runs: Iterable[str], cwd: str) -> tuple[str, ...]:
    """The commands that install nothing and end. If none is left, a note says what to type."""
    faults = {run: _fault(trace.follow(layout, run, cwd).steps) for run in runs}
    kept = tuple(run for run, fault in faults.items() if not fault)
    if faults and not kept:
        run, fault = next(iter(faults.items()))
        layout.note(
            f"{run}{cwd and ' in ' + cwd} {fault}, so it was not used. "
            "To run the tests alone, type /necro freeze followed by their command."
        )
    return kept


def less_linters(layout: FileIndex, script: str, cwd: str) -> str:
    """A chain of && without its links that lint, audit or install. Empty if it has none."""
    if re.search(r"[|;()`\n]", script):
        return ""
    links = [link.strip() for link in script.split("&&")]
    if any(link.count(quote) % 2 for link in links for quote in "'\""):
        return ""
    kept = [link for link in links if not _only_lints(trace.follow(layout, link, cwd).steps)]
    return " && ".join(kept) if len(kept) < len(links) else ""


def watches(steps: Sequence[trace.Step]) -> bool:
    return any(map(_watches, steps))


def _watches(step: trace.Step) -> bool:
    is_told = not {"--watch", "watch"}.isdisjoint(step.arguments)
    return step.program in _WATCHERS or (is_told and step.program in _WATCH_WHEN_TOLD)


def _fault(steps: Sequence[trace.Step]) -> str:
    if any(map(_installs, steps)):
        return "installs packages"
    return "runs in watch mode and would not end" if watches(steps) else ""


def _only_lints(steps: Sequence[trace.Step]) -> bool:
    return is_only_chores(steps) and (
        goes_online(steps) or any(step.program not in GLUE for step in steps)
    )


def _is_chore(step: trace.Step) -> bool:
    if step.program == "bun" and step.arguments[:1] == ("test",):
        return False
    wraps_one = step.program in ("python", "uv", "poetry") and not _LINTERS.isdisjoint(
        step.arguments
    )
    return wraps_one or step.program in _LINTERS | _ONLINE | GLUE


def _audits(step: trace.Step) -> bool:
    return step.program in _ONLINE or (step.program in MANAGERS and "audit" in step.arguments[:1])


def _installs(step: trace.Step) -> bool:
    return step.program in _INSTALLERS and not _INSTALLING.isdisjoint(step.arguments[:1])
