"""Refusals that several commands share."""

from collections.abc import Sequence

from ..contracts.changes import Change
from ..errors import Refusal


class FilesDiffer(Refusal):
    """The command needs the frozen files to be as the lock has them."""

    def __init__(self, changes: Sequence[Change], advice: str) -> None:
        super().__init__("the files differ from the lock")
        self.changes = tuple(changes)
        self.advice = advice
