"""receipts: list them, newest first."""

from dataclasses import dataclass

from ..contracts import lock
from ..receipt import store as receipts
from ..receipt.store import Stored
from ..tree import digest
from .context import Context


@dataclass(frozen=True)
class Listed:
    receipts: tuple[Stored, ...]
    lock: str  # the hash of the present one


def run(context: Context) -> Listed:
    project = context.project
    present = digest.of_bytes(lock.read_data(project.root) or b"")
    return Listed(tuple(receipts.newest_first(project)), present)
