"""Reads the files of one commit, with few calls to git. It never reads a credential file."""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..errors import BadFile, Refusal
from ..system import documents
from ..system.deadline import Deadline
from . import git
from .credentials import is_credential
from .digest import FileHasher
from .kinds import is_junk

_PATHS_PER_CALL = 500


class TreeEntry(NamedTuple):
    id: str
    size: int
    mode: str

    @property
    def is_link(self) -> bool:
        return self.mode == "120000"


class CommitTree:
    """What a commit holds at and below a folder. Paths are relative to that folder."""

    def __init__(self, root: Path, commit: str, deadline: Deadline) -> None:
        self.root, self._commit, self._deadline = root, commit, deadline
        self.entries: dict[str, TreeEntry] = {}
        submodules = []
        for line in git.split_names(self._ask("ls-tree", "-r", "-l", "-z", commit)):
            facts, _, path = line.partition("\t")
            mode, kind, object_id, size = facts.split()
            if kind == "commit":
                submodules.append(f"{path}/")
            elif not is_junk(path):
                # A partial clone does not know the size of what it has yet to fetch.
                self.entries[path] = TreeEntry(object_id, int(size) if size.isdigit() else 0, mode)
        self.submodules = tuple(submodules)

    def may_read(self, path: str) -> bool:
        entry = self.entries.get(path)
        if entry is None or entry.size > limits.STORED_BYTES:
            return False
        return entry.is_link or not is_credential(path)

    def read(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each path that may be read, with its content. git is asked only what differs."""
        hasher = FileHasher(self.root, self._deadline)
        batch: dict[str, list[str]] = {}
        size = 0
        for path in filter(self.may_read, paths):
            self._deadline.check("reading the files of a commit")
            data = self._read_from_disk(path) if hasher.is_reachable(path) else None
            if data is not None:
                yield path, data
                continue
            batch.setdefault(self.entries[path].id, []).append(path)
            size += self.entries[path].size
            if len(batch) == _PATHS_PER_CALL or size > limits.SETTINGS_BYTES:
                yield from self._read_from_git(batch)
                batch, size = {}, 0
        if batch:
            yield from self._read_from_git(batch)

    def select_converted(self, paths: Collection[str]) -> set[str]:
        """Return the regular files that are the commit's once git's filters are applied."""
        ordered, same = sorted(paths), set[str]()
        for start in range(0, len(ordered), _PATHS_PER_CALL):
            batch = ordered[start : start + _PATHS_PER_CALL]
            output = git.run(self.root, "hash-object", "--", *batch, deadline=self._deadline)
            ids = zip(batch, (output or b"").decode().split(), strict=False)
            same.update(path for path, object_id in ids if object_id == self.entries[path].id)
        return same

    def _read_from_disk(self, path: str) -> bytes | None:
        """Return the commit's content if the checkout has it too, with whichever line endings."""
        entry = self.entries[path]
        if entry.is_link:
            return None
        algorithm = "sha1" if len(entry.id) == 40 else "sha256"
        with suppress(BadFile):
            data = documents.read_bytes(self.root / path, path, limits.STORED_BYTES) or b""
            if len(data) != entry.size:
                data = data.replace(b"\r\n", b"\n")
            as_object = b"blob %d\0%s" % (len(data), data)
            if hashlib.new(algorithm, as_object, usedforsecurity=False).hexdigest() == entry.id:
                return data
        return None

    def _read_from_git(self, paths_by_id: dict[str, list[str]]) -> Iterator[tuple[str, bytes]]:
        output = self._ask("show", "--no-textconv", *paths_by_id)
        start = 0
        for paths in paths_by_id.values():  # git prints them one after another
            end = start + self.entries[paths[0]].size
            yield from ((path, output[start:end]) for path in paths)
            start = end

    def _ask(self, *args: str) -> bytes:
        output = git.run(self.root, *args, deadline=self._deadline)
        if output is None:
            raise Refusal(
                f"this clone has yet to fetch some files of {self._commit[:12]}. "
                f"Run: git diff --stat {self._commit}"
            )
        return output
