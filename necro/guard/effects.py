"""What a tool call would do to files, as far as can be known beforehand."""

from dataclasses import dataclass
from enum import Enum
from pathlib import Path


class Action(Enum):
    WRITE = "write"  # create or change a file; goes through a link at the path
    REMOVE = "remove"  # delete or rename away the path itself, and all below it


@dataclass(frozen=True)
class Effect:
    action: Action
    path: Path  # absolute, without `..`
    content: str | None = None  # the whole file afterwards, where that is known
