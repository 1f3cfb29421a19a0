"""What each language's module answers with."""

from dataclasses import dataclass

from .file_index import ASIDE_AT_THE_TOP, aside_folder, join

_MATERIAL = ASIDE_AT_THE_TOP | {"test", "tests", "testing", "__tests__", "spec", "playground"}


@dataclass(frozen=True)
class Proposal:
    """A folder that has tests, and the commands that may run them, the best first."""

    tool: str
    cwd: str
    commands: tuple[str, ...]
    otherwise: "Proposal | None" = None  # further commands, which start in another folder


def is_own_project(folder: str) -> bool:
    """Whether a folder with a manifest is part of the project, and not material for its tests."""
    is_material = not _MATERIAL.isdisjoint(folder.split("/")[:-1])
    return not is_material and aside_folder(join(folder, "manifest")) is None
