"""Steps of a command that test nothing: linting, auditing, installing, watching."""

import re
from collections.abc import Iterable, Sequence

from . import trace
from .file_index import FileIndex
from .packages import MANAGERS

# Programs that only print, or start other programs.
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
_WATCH_ON_REQUEST = frozenset({"ava", "tap", "tsc", "tsx", "bun", "deno", "cargo", "gotestsum"})
_INSTALLING = frozenset({"install", "i", "ci", "sync", "update", "add"})


def has_only_chores(steps: Sequence[trace.Step]) -> bool:
    """Tell whether these steps lint, audit or print, and neither build nor test anything."""
    return all(map(_is_chore, steps))


def needs_network(steps: Sequence[trace.Step]) -> bool:
    return any(_is_audit(step) or _is_install(step) for step in steps)


def has_watcher(steps: Sequence[trace.Step]) -> bool:
    return any(map(_is_watcher, steps))


def keep_runnable(index: FileIndex, runs: Iterable[str], cwd: str) -> tuple[str, ...]:
    """Return the commands that install nothing and end. If none does, a note says what to type."""
    problems = {run: _find_problem(trace.follow(index, run, cwd).steps) for run in runs}
    runnable = tuple(run for run, problem in problems.items() if not problem)
    if problems and not runnable:
        run, problem = next(iter(problems.items()))
        label = f"{run} in {cwd}" if cwd else run
        index.add_note(
            f"{label} {problem}, so it was not used. "
            "To run the tests alone, type /necro freeze followed by their command."
        )
    return runnable


def drop_linters(index: FileIndex, script: str, cwd: str) -> str:
    """Return a chain of && less its links that lint, audit or install, or "" if it has none."""
    if re.search(r"[|;()`\n]", script):
        return ""
    links = [link.strip() for link in script.split("&&")]
    if any(link.count(quote) % 2 for link in links for quote in "'\""):
        return ""
    kept = [link for link in links if not _may_drop(trace.follow(index, link, cwd).steps)]
    return " && ".join(kept) if len(kept) < len(links) else ""


def _find_problem(steps: Sequence[trace.Step]) -> str:
    if any(map(_is_install, steps)):
        return "installs packages"
    if has_watcher(steps):
        return "runs in watch mode and would not end"
    return ""


def _may_drop(steps: Sequence[trace.Step]) -> bool:
    does_something = needs_network(steps) or any(step.program not in GLUE for step in steps)
    return does_something and has_only_chores(steps)


def _is_watcher(step: trace.Step) -> bool:
    if step.program in _WATCH_ON_REQUEST:
        return "--watch" in step.arguments or "watch" in step.arguments
    return step.program in _WATCHERS


def _is_chore(step: trace.Step) -> bool:
    if step.program == "bun" and step.arguments[:1] == ("test",):
        return False
    if step.program in ("python", "uv", "poetry"):
        return not _LINTERS.isdisjoint(step.arguments)
    return step.program in _LINTERS | _ONLINE | GLUE


def _is_audit(step: trace.Step) -> bool:
    return step.program in _ONLINE or (step.program in MANAGERS and "audit" in step.arguments[:1])


def _is_install(step: trace.Step) -> bool:
    if step.program == "playwright":  # it downloads browsers
        return step.arguments[:1] in (("install",), ("install-deps",))
    return step.program in _INSTALLERS and not _INSTALLING.isdisjoint(step.arguments[:1])
