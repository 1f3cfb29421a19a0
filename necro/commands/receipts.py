"""receipts: list them, newest first."""

from dataclasses import dataclass

from ..contracts import lock
from ..receipt import store
from ..receipt.store import StoredReceipt
from ..tree import digest
from .context import Context


@dataclass(frozen=True)
class Listed:
    receipts: tuple[StoredReceipt, ...]
    lock: str  # the hash of the present one


def run(context: Context) -> Listed:
    project = context.project
    present = digest.hash_bytes(lock.read_data(project.root) or b"")
    return Listed(tuple(store.load_newest_first(project)), present)
