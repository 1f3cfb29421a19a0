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
from ..tree.digest import SIZE, SPECIAL, hash_bytes
from ..tree.kinds import is_code

FORMAT = 1
ROOT = "./"  # the key for the whole project as one folder
_ENTRY_BYTES = 70  # what a line of `files` takes, less its path
_AFTER_SLASH = "0"  # the character that sorts next after "/"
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
    lock: str  # its hash
    contracts: tuple[ReceiptEntry, ...]
    files: Mapping[str, str]  # path -> digest, where a path that ends in "/" is a whole folder
    written: tuple[str, ...]  # the files that the run wrote, which are not covered

    def to_bytes(self) -> bytes:
        contracts = [asdict(entry) for entry in self.contracts]
        return stored_json.to_json({**vars(self), "format": FORMAT, "contracts": contracts})

    @property
    def folders(self) -> list[str]:
        return [path for path in self.files if path.endswith("/")]


def parse_receipt(data: bytes, name: str) -> Receipt:
    top = Fields(stored_json.from_json(documents.decode(data, name), name, FORMAT), name)
    entries = top.get_list("contracts", dict)
    contracts = tuple(_read_entry(Fields(entry, name)) for entry in entries)
    files = top.get_mapping("files", str)
    written = top.get_list("written", str)
    top.require_inside_project(path for path in files if path != ROOT)
    top.require_inside_project(written)
    time = top.get_value("time", str)
    if not _TIME.fullmatch(time):
        raise top.build_error("time")
    return Receipt(time, top.get_value("lock", str), contracts, files, written)


def _read_entry(entry: Fields) -> ReceiptEntry:
    counts = {key: entry.get_value(key, int) for key in ("passed", "skipped", "waived", "new")}
    if not all(0 <= count < 2**53 for count in counts.values()):
        raise entry.build_error("contracts")
    return ReceiptEntry(
        id=entry.get_value("id", str),
        verdict=entry.get_value("verdict", str),
        evidence=entry.get_value("evidence", str),
        **counts,
    )


def may_be_written(path: str) -> bool:
    """Tell whether a receipt may leave this file out as written by the run. Source never is."""
    return not is_code(path)


def select_covered_files(
    lock: Lock, digests: Mapping[str, str], written: Collection[str]
) -> dict[str, str]:
    """Return the digests of the project files that a receipt under this lock covers, in order."""
    files = dict(digests)
    if sources := Patterns(lock.config.sources, lock.regexes):
        files = {
            path: digest
            for path, digest in files.items()
            if path in lock.full_files or sources.matches(path)
        }
    outputs = [path for locked in lock.contracts for path in locked.scope.outputs.select(files)]
    for path in (*outputs, *written):
        if path not in lock.full_files:
            files.pop(path, None)
    if SPECIAL in files.values():  # git commits no FIFO or socket
        files = {path: digest for path, digest in files.items() if digest != SPECIAL}
    return files


class FolderDigests:
    """Digests of whole folders. Credential files stay out of them, as a clone may lack those.

    A folder is named with a slash at its end, or is ROOT.
    """

    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = files
        self.credentials: dict[str, str] = {}
        # Most projects have none. One search for the colon of SIZE costs a tenth of the loop.
        if ":" in "".join(files.values()):
            self.credentials = {
                path: digest for path, digest in files.items() if digest.startswith(SIZE)
            }
        self._paths = sorted(filterfalse(self.credentials.__contains__, files))

    def list_below(self, folder: str) -> list[str]:
        """Return the files at any depth in a folder."""
        span = self._find_span(folder)
        return self._paths[span.start : span.stop]

    def count_below(self, folder: str) -> int:
        return len(self._find_span(folder))

    def digest(self, folder: str) -> str:
        """Return the SHA-256 of one line for each file: its path, a NUL and its digest."""
        paths = self.list_below(folder)
        # Filling in slices is dense, but far quicker than formatting each line.
        parts = ["", "\0", "", "\n"] * len(paths)
        parts[::4] = paths
        parts[2::4] = map(self.files.__getitem__, paths)
        return hash_bytes("".join(parts).encode(errors="surrogateescape"))

    def list_children(self, folder: str) -> Iterator[str]:
        """Yield the files and folders that are directly in a folder."""
        prefix = "" if folder == ROOT else folder
        span = self._find_span(folder)
        index = span.start
        while index < span.stop:
            name, slash, _ = self._paths[index][len(prefix) :].partition("/")
            yield prefix + name + slash
            if slash:  # skip all that is in this child
                index = bisect_left(self._paths, prefix + name + _AFTER_SLASH, index)
            else:
                index += 1

    def _find_span(self, folder: str) -> range:
        """Return the indexes of a folder's files, which lie together since the paths are sorted."""
        if folder == ROOT:
            return range(len(self._paths))
        start = bisect_left(self._paths, folder)
        return range(start, bisect_left(self._paths, folder[:-1] + _AFTER_SLASH))


def collapse_folders(files: Mapping[str, str]) -> Mapping[str, str]:
    """Return a receipt's `files`, in which a large project has one digest for some folders.

    It starts from the root as one entry, and opens the smallest folders while there is room.
    """
    if len(files) <= limits.RECEIPT_FILES:
        return files
    folders = FolderDigests(files)
    entries = {ROOT}
    room = limits.COLLAPSED_RECEIPT_BYTES - _estimate_bytes(folders.credentials)
    unopened = [(0, ROOT)]  # a heap, by the number of files in each
    while unopened and room > 0:
        _, folder = heapq.heappop(unopened)
        available = room + _estimate_bytes([folder])
        # More children than this cannot fit, so a huge folder is never listed to its end.
        too_many = available // _ENTRY_BYTES + 1
        children = list(islice(folders.list_children(folder), too_many))
        needed = _estimate_bytes(children)
        if needed > available:
            continue
        room = available - needed
        entries.remove(folder)
        entries.update(children)
        for child in children:
            if child.endswith("/"):
                heapq.heappush(unopened, (folders.count_below(child), child))
    collapsed = {}
    for path in entries:
        collapsed[path] = folders.digest(path) if path.endswith("/") else files[path]
    return collapsed | folders.credentials


def _estimate_bytes(paths: Collection[str]) -> int:
    """Return about how much room these entries take, in a file that escapes all but ASCII."""
    return len(json.dumps(list(paths))) + _ENTRY_BYTES * len(paths)
