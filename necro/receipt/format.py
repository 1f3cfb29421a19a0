"""The receipt format: which lock passed, on exactly which files."""

import heapq
import json
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import filterfalse, islice

from .. import limits
from ..contracts.lock import Lock
from ..contracts.patterns import Patterns
from ..system import documents, stored_json
from ..system.stored_json import Fields
from ..tree import digest
from ..tree.kinds import is_code

FORMAT = 1
ROOT = "./"
_ENTRY_BYTES = 70  # a line of `files`, less its path
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", re.ASCII)


@dataclass(frozen=True)
class ReceiptEntry:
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
    contracts: tuple[ReceiptEntry, ...]
    files: Mapping[str, str]  # a key that ends in "/" is a whole folder
    written: tuple[str, ...]  # by the run, and so not pinned

    def to_bytes(self) -> bytes:
        contracts = [asdict(entry) for entry in self.contracts]
        return stored_json.to_json({**vars(self), "format": FORMAT, "contracts": contracts})

    @property
    def folders(self) -> list[str]:
        return [path for path in self.files if path.endswith("/")]


def parse_receipt(data: bytes, name: str) -> Receipt:
    top = Fields(stored_json.from_json(documents.decode(data, name), name, FORMAT), name)
    contracts = tuple(_entry(Fields(entry, name)) for entry in top.get_list("contracts", dict))
    files, written = top.get_mapping("files", str), top.get_list("written", str)
    top.require_inside_project([*(path for path in files if path != ROOT), *written])
    if not _TIME.fullmatch(time := top.get_value("time", str)):
        raise top.build_error("time")
    return Receipt(time, top.get_value("lock", str), contracts, files, written)


def _entry(entry: Fields) -> ReceiptEntry:
    counts = {key: entry.get_value(key, int) for key in ("passed", "skipped", "waived", "new")}
    if not all(0 <= count < 2**53 for count in counts.values()):
        raise entry.build_error("contracts")
    name, verdict, evidence = (entry.get_value(key, str) for key in ("id", "verdict", "evidence"))
    return ReceiptEntry(name, verdict, evidence, **counts)


def could_be_written(path: str) -> bool:
    """A receipt may leave out what a run wrote, and that is never source."""
    return not is_code(path)


def select_covered_files(
    lock: Lock, digests: Mapping[str, str], written: Collection[str]
) -> dict[str, str]:
    """The project files that a receipt under this lock pins, in order."""
    files = dict(digests)
    if sources := Patterns(lock.config.sources, lock.regexes):
        files = {p: d for p, d in files.items() if p in lock.full_files or sources.matches(p)}
    outputs = [path for locked in lock.contracts for path in locked.scope.outputs.select(files)]
    for path in (*outputs, *written):
        if path not in lock.full_files:
            files.pop(path, None)
    if digest.SPECIAL in files.values():  # git commits no FIFO or socket
        files = {path: value for path, value in files.items() if value != digest.SPECIAL}
    return files


class FolderDigests:
    """Digests of whole folders. Credential files stay out of them: a clone may lack those."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = files
        self.credentials: dict[str, str] = {}
        if ":" in "".join(files.values()):  # a tenth of the cost of looking at each
            self.credentials = {p: d for p, d in files.items() if d.startswith(digest.SIZE)}
        self._paths = sorted(filterfalse(self.credentials.__contains__, files))

    def below(self, folder: str) -> list[str]:
        span = self.span(folder)
        return self._paths[span.start : span.stop]

    def span(self, folder: str) -> range:
        if folder == ROOT:
            return range(len(self._paths))
        # "0" is the character after "/".
        return range(bisect_left(self._paths, folder), bisect_left(self._paths, folder[:-1] + "0"))

    def digest(self, folder: str) -> str:
        paths = self.below(folder)
        parts = ["", "\0", "", "\n"] * len(paths)
        parts[::4], parts[2::4] = paths, map(self.files.__getitem__, paths)
        return digest.hash_bytes("".join(parts).encode(errors="surrogateescape"))

    def children(self, folder: str) -> Iterator[str]:
        """The files and folders directly in a folder."""
        prefix, span = "" if folder == ROOT else folder, self.span(folder)
        index = span.start
        while index < span.stop:
            name, slash, _ = self._paths[index][len(prefix) :].partition("/")
            yield prefix + name + slash
            index = bisect_left(self._paths, prefix + name + "0", index) if slash else index + 1


def collapse_folders(files: Mapping[str, str]) -> Mapping[str, str]:
    """A receipt's entries. In a large project, small folders are opened while there is room."""
    if len(files) <= limits.RECEIPT_FILES:
        return files
    folders = FolderDigests(files)
    entries, room = {ROOT}, limits.COLLAPSED_RECEIPT_BYTES - _size(folders.credentials)
    waiting = [(0, ROOT)]
    while waiting and room > 0:
        _, folder = heapq.heappop(waiting)
        free = room + _size([folder])
        children = list(islice(folders.children(folder), free // _ENTRY_BYTES + 1))
        if _size(children) > free:  # as it is if the list was cut short
            continue
        room = free - _size(children)
        entries.remove(folder)
        entries.update(children)
        for child in children:
            if child.endswith("/"):
                heapq.heappush(waiting, (len(folders.span(child)), child))
    opened = {e: folders.digest(e) if e.endswith("/") else files[e] for e in entries}
    return opened | folders.credentials


def _size(paths: Collection[str]) -> int:
    """About the bytes that these entries take, in a file that escapes all but ASCII."""
    return len(json.dumps(list(paths))) + _ENTRY_BYTES * len(paths)
