"""What the modules for the languages share: their answer, and which folders they consider."""

from dataclasses import dataclass

from .file_index import TOP_SIDE_FOLDERS, find_side_folder, join

_MATERIAL = TOP_SIDE_FOLDERS | {"test", "tests", "testing", "__tests__", "spec", "playground"}


@dataclass(frozen=True)
class Proposal:
    """A folder that has tests, and the commands that may run them, the best first."""

    tool: str
    cwd: str
    commands: tuple[str, ...]
    fallback: "Proposal | None" = None  # further commands, which start in another folder


def is_own_project(folder: str) -> bool:
    """Tell whether a folder with a manifest is part of the project, not material for its tests."""
    is_material = not _MATERIAL.isdisjoint(folder.split("/")[:-1])
    return not is_material and find_side_folder(join(folder, "manifest")) is None
