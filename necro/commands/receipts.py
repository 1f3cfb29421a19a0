"""receipts: list them, newest first."""

from dataclasses import dataclass

from ..contracts import lock
from ..receipt import store
from ..receipt.store import StoredReceipt
from ..tree import digest
from .context import Context


@dataclass(frozen=True)
class ReceiptList:
    receipts: tuple[StoredReceipt, ...]
    lock_hash: str  # of the lock that is here


def run(context: Context) -> ReceiptList:
    project = context.project
    lock_hash = digest.hash_bytes(lock.read_data(project.root) or b"")
    return ReceiptList(tuple(store.load_newest_first(project)), lock_hash)
