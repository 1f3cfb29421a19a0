"""Steps of a command that test nothing: linting, auditing, installing."""

from collections.abc import Iterable, Sequence

from . import trace
from .layout import Layout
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
_INSTALLING = frozenset({"install", "i", "ci", "sync", "update", "add"})


def is_only_chores(steps: Sequence[trace.Step]) -> bool:
    """Whether these steps lint, audit or print, and neither build nor test anything."""
    return all(map(_is_chore, steps))


def goes_online(steps: Sequence[trace.Step]) -> bool:
    return any(_audits(step) or _installs(step) for step in steps)


def without_installs(layout: Layout, runs: Iterable[str], cwd: str) -> tuple[str, ...]:
    """The commands that install nothing. If none is left, a note says what to type."""
    steps = {run: trace.follow(layout, run, cwd).steps for run in runs}
    kept = tuple(run for run in steps if not any(map(_installs, steps[run])))
    if steps and not kept:
        layout.note(
            f"{next(iter(steps))}{cwd and ' in ' + cwd} installs packages, so it was not used. "
            "To run the tests alone, type /necro freeze followed by their command."
        )
    return kept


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
