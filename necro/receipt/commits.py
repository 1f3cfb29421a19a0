"""Offers the files that commits held, one of which may be those that a receipt was made for.

Nothing here is believed: the caller takes a listing only if it hashes to the receipt's digest.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..system.deadline import Deadline
from ..tree import digest, git
from ..tree.credentials import is_credential
from ..tree.git_forms import LFS_POINTER
from ..tree.kinds import is_junk
from .folders import Files, hash_with_lf

_MOST_COMMITS = 20  # of each sort
_BLOBS_PER_CALL = 500
_LINK_MODE = "120000"


class _Blob(NamedTuple):
    id: str
    size: int
    is_link: bool


class CommittedFiles:
    """Reads git's history. It reads each blob once, and never that of a credential file."""

    def __init__(self, root: Path, deadline: Deadline) -> None:
        self._root, self._deadline = root, deadline
        self._digests: dict[_Blob, str] = {}

    def list_versions(self, folder: str, receipt_path: str) -> Iterator[Files]:
        """Yield a folder's files, with their digests with LF, in the likeliest commits first."""
        prefix = ""
        if folder != "./" and os.path.lexists(self._root / folder / ".git"):
            prefix, folder = folder, "./"  # a submodule has a history of its own
        repository = self._root / prefix
        for commit in self._find_commits(repository, folder, receipt_path):
            listed = self._ask(repository, "ls-tree", "-r", "-l", "-z", commit, "--", folder)
            blobs = {}
            for entry in git.split_names(listed):
                facts, _, path = entry.partition("\t")
                mode, _, blob_id, size = facts.split()
                if size.isdigit() and not is_junk(path):  # a submodule has no size
                    blobs[prefix + path] = _Blob(blob_id, int(size), mode == _LINK_MODE)
            yield self._digest_blobs(repository, blobs)

    def _find_commits(self, repository: Path, folder: str, receipt_path: str) -> Iterator[str]:
        log = ("rev-list", f"-{_MOST_COMMITS}")
        # A squash or a rebase adds the receipt again, and the first commit may be anywhere.
        everywhere = ("--all", "--reflog", "--full-history", "--no-merges")
        added = self._ask(repository, *log, *everywhere, "--", receipt_path).decode().split()
        yield from added
        # After a rebase onto other work, an earlier commit still has the folder as it was.
        for start in [*added[:1], "HEAD"]:
            yield from self._ask(repository, *log, start, "--", folder).decode().split()

    def _digest_blobs(self, repository: Path, blobs: dict[str, _Blob]) -> Files:
        sizes = {
            path: f"{digest.SIZE}{blob.size}"
            for path, blob in blobs.items()
            if is_credential(path) and not blob.is_link
        }
        wanted = {blob for path, blob in blobs.items() if path not in sizes}
        for batch in _split_into_batches(wanted - self._digests.keys()):
            self._read_batch(repository, batch)
        return {path: self._digests.get(blob, "") for path, blob in blobs.items()} | sizes

    def _read_batch(self, repository: Path, batch: list[_Blob]) -> None:
        output = self._ask(repository, "show", "--no-textconv", *(blob.id for blob in batch))
        start = 0
        for blob in batch:  # git prints them one after another, with nothing between
            data = output[start : start + blob.size]
            start += blob.size
            if blob.is_link:
                self._digests[blob] = digest.LINK + digest.hash_bytes(data)
            elif pointer := LFS_POINTER.fullmatch(data):
                self._digests[blob] = pointer[1].decode()
            else:
                self._digests[blob] = hash_with_lf(data)

    def _ask(self, repository: Path, *args: str) -> bytes:
        return git.run(repository, "--literal-pathspecs", *args, deadline=self._deadline) or b""


def _split_into_batches(blobs: set[_Blob]) -> Iterator[list[_Blob]]:
    """Yield batches that are small enough to hold in memory. git shows an id only once a call."""
    batch: dict[str, _Blob] = {}
    size = 0
    for blob in sorted(blob for blob in blobs if blob.size <= limits.STORED_BYTES):
        if blob.id in batch or len(batch) == _BLOBS_PER_CALL or size > limits.SETTINGS_BYTES:
            yield list(batch.values())
            batch, size = {}, 0
        batch[blob.id] = blob
        size += blob.size
    if batch:
        yield list(batch.values())
