"""What a tool call would do to files, as far as can be known beforehand."""

from enum import Enum
from pathlib import Path
from typing import NamedTuple


class Action(Enum):
    WRITE = "write"  # create or change a file; goes through a link at the path
    REMOVE = "remove"  # delete or rename away the path itself, and all below it


class Effect(NamedTuple):
    action: Action
    path: Path  # absolute, without `..`
    content: str | None = None  # the whole file afterwards, where that is known
