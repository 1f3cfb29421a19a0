"""Makes the receipt for a pass, and tells whether an earlier one will do instead."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ..contracts.lock import Lock
from ..contracts.results import CheckResult
from ..tree import git
from ..tree.snapshot import Snapshot
from . import build, folders
from .folders import Files, LfDigests
from .format import Receipt, select_covered_files


class Draft(NamedTuple):
    """A pass that is about to get its receipt."""

    root: Path
    lock: Lock
    result: CheckResult
    snapshot: Snapshot
    lf_digests: LfDigests

    def begin(self, time: str, written: Collection[str]) -> Receipt:
        """Return the receipt with all but its digests."""
        scopes = [locked.scope for locked in self.lock.contracts]
        undeclared = {p for p in written if not any(scope.outputs.matches(p) for scope in scopes)}
        others = (path for path in self.snapshot.digests if path not in written)
        receipt = build.begin_receipt(time, self.lock.hash, self.result)
        return build.add_written(receipt, undeclared, others)

    def complete(self, begun: Receipt) -> Receipt:
        """Return the receipt with its digests."""
        files = self.select_files(begun)
        tracked = None
        if len(folders.list_credentials(files)) > 1:
            tracked = git.list_tracked(self.root)
        submodules = folders.list_submodules(self.snapshot)
        return build.add_files(begun, files, self.lf_digests, submodules, tracked or ())

    def may_reuse(self, earlier: Receipt, fresh: Receipt, *, is_our_last: bool) -> bool:
        """Tell whether an earlier receipt says all that `fresh` would, and covers as much."""
        # Runs differ in what they write. Only our own last receipt is believed about that.
        wrote_otherwise = _get_written(earlier) != _get_written(fresh)
        if wrote_otherwise and not is_our_last:
            return False
        if earlier.format == 1:
            entries = tuple(map(build.build_entry, self.result.contracts))
            is_same_pass = (earlier.lock, earlier.contracts) == (fresh.lock, entries)
            return is_same_pass and not self.result.remarks and self._holds_the_files(earlier)
        if wrote_otherwise:
            begun = replace(fresh, files={}, exact="", **_get_written(earlier))
            fresh = self.complete(begun)
        return earlier == replace(fresh, time=earlier.time)

    def _holds_the_files(self, format_1: Receipt) -> bool:
        """Tell whether a receipt of format 1 has exactly the files that passed."""
        here = self.snapshot.digests
        if any(here.get(path, each) != each for path, each in format_1.files.items()):
            return False  # most receipts end here, at little cost
        alone, groups = folders.split_files(self.select_files(format_1), format_1.files)
        digests = {key: folders.digest_files(group) for key, group in groups.items()}
        return alone | digests == format_1.files

    def select_files(self, receipt: Receipt) -> Files:
        return select_covered_files(self.lock, self.snapshot.digests, **_get_written(receipt))


def _get_written(receipt: Receipt) -> dict[str, Any]:
    return {"written": receipt.written, "written_like": receipt.written_like}
