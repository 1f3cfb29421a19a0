"""What each language's module answers with."""

from dataclasses import dataclass

from .layout import aside_folder, join

_TEST_FOLDERS = frozenset({"test", "tests", "__tests__", "spec", "ui-tests"})


@dataclass(frozen=True)
class Plan:
    """A folder that has tests, and the commands that may run them, the best first."""

    tool: str
    cwd: str
    commands: tuple[str, ...]
    otherwise: "Plan | None" = None  # further commands, which start in another folder


def is_own_project(folder: str) -> bool:
    """Whether a folder with a manifest is part of the project, and not material for its tests."""
    inside_tests = not _TEST_FOLDERS.isdisjoint(folder.split("/")[:-1])
    return not inside_tests and aside_folder(join(folder, "manifest")) is None
