"""The receipt format: which lock passed, on exactly which files."""

import heapq
import json
import re
from bisect import bisect_left
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass

from . import documents, limits, storage
from .fields import Fields
from .lock import Lock
from .patterns import Patterns
from .tree import digest
from .tree.kinds import is_code

FORMAT = 1
ROOT = "./"
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", re.ASCII)


@dataclass(frozen=True)
class Entry:
    """One contract's result."""

    id: str
    verdict: str
    evidence: str
    passed: int
    skipped: int
    waived: int
    new: int


@dataclass(frozen=True)
class Receipt:
    time: str
    lock: str
    contracts: tuple[Entry, ...]
    files: Mapping[str, str]  # a key that ends in "/" is a whole folder
    written: tuple[str, ...]  # by the run, and so not pinned

    def to_bytes(self) -> bytes:
        contracts = [asdict(entry) for entry in self.contracts]
        return storage.to_json({**vars(self), "format": FORMAT, "contracts": contracts})

    @property
    def folders(self) -> list[str]:
        return [path for path in self.files if path.endswith("/")]


def parse(data: bytes, name: str) -> Receipt:
    top = Fields(storage.from_json(documents.decode(data, name), name, FORMAT), name)
    contracts = tuple(_entry(Fields(entry, name)) for entry in top.many("contracts", dict))
    files, written = top.mapping("files", str), top.many("written", str)
    top.inside_project([*(path for path in files if path != ROOT), *written])
    if not _TIME.fullmatch(time := top.one("time", str)):
        raise top.damaged("time")
    return Receipt(time, top.one("lock", str), contracts, files, written)


def _entry(entry: Fields) -> Entry:
    counts = {key: entry.one(key, int) for key in ("passed", "skipped", "waived", "new")}
    if not all(0 <= count < 2**53 for count in counts.values()):
        raise entry.damaged("contracts")
    name, verdict, evidence = (entry.one(key, str) for key in ("id", "verdict", "evidence"))
    return Entry(name, verdict, evidence, **counts)


def could_be_written(path: str) -> bool:
    """A receipt may leave out what a run wrote, and that is never source."""
    return not is_code(path)


def covered(lock: Lock, digests: Mapping[str, str], written: Collection[str]) -> dict[str, str]:
    """The project files that a receipt under this lock pins, in order."""
    files = dict(digests)
    if sources := Patterns(lock.config.sources, lock.regexes):
        files = {p: d for p, d in files.items() if p in lock.whole or sources.matches(p)}
    outputs = [path for frozen in lock.frozen for path in frozen.scope.outputs.select(files)]
    for path in (*outputs, *written):
        if path not in lock.whole:
            files.pop(path, None)
    if digest.SPECIAL in files.values():  # git commits no FIFO or socket
        files = {path: value for path, value in files.items() if value != digest.SPECIAL}
    return files


class Folders:
    """Digests of whole folders. Credential files stay out of them: a clone may lack those."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self.credentials = {p: d for p, d in files.items() if d[:5] == digest.SIZE}
        self.files = files
        self.paths = sorted(files.keys() - self.credentials if self.credentials else files)

    def below(self, folder: str) -> list[str]:
        if folder == ROOT:
            return self.paths
        # "0" is the character after "/".
        return self.paths[
            bisect_left(self.paths, folder) : bisect_left(self.paths, folder[:-1] + "0")
        ]

    def digest(self, folder: str) -> str:
        files = self.files
        lines = "".join([f"{path}\0{files[path]}\n" for path in self.below(folder)])
        return digest.of_bytes(lines.encode(errors="surrogateescape"))

    def children(self, folder: str) -> list[str]:
        """The files and folders directly in a folder."""
        prefix = "" if folder == ROOT else folder
        paths, found, index = self.below(folder), [], 0
        while index < len(paths):
            name, slash, _ = paths[index][len(prefix) :].partition("/")
            found.append(prefix + name + slash)
            index = bisect_left(paths, prefix + name + "0", index) if slash else index + 1
        return found


def collapsed(files: Mapping[str, str]) -> Mapping[str, str]:
    """A receipt's entries. In a large project, small folders are opened while there is room."""
    if len(files) <= limits.RECEIPT_FILES:
        return files
    folders = Folders(files)
    entries, room = {ROOT}, limits.COLLAPSED_RECEIPT_BYTES - _size(folders.credentials)
    waiting = [(0, ROOT)]
    while waiting:
        _, folder = heapq.heappop(waiting)
        children = folders.children(folder)
        if (cost := _size(children) - _size([folder])) > room:
            continue
        room -= cost
        entries.remove(folder)
        entries.update(children)
        for child in children:
            if child.endswith("/"):
                heapq.heappush(waiting, (len(folders.below(child)), child))
    opened = {e: folders.digest(e) if e.endswith("/") else files[e] for e in entries}
    return opened | folders.credentials


def _size(paths: Collection[str]) -> int:
    """About the bytes that these entries take, in a file that escapes all but ASCII."""
    return len(json.dumps(list(paths))) + 70 * len(paths)
