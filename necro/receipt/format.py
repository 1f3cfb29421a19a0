"""The receipt format: which lock passed, on exactly which files."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from ..contracts.lock import Lock
from ..contracts.patterns import Patterns
from ..contracts.results import Remark
from ..system import documents, stored_json
from ..system.stored_json import Fields
from ..tree.digest import SPECIAL
from ..tree.kinds import is_code
from .folders import OTHER_CREDENTIALS, OTHER_SUBMODULES, ROOT

FORMAT = 2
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
    """The fields are the JSON keys. Those with a default are new in format 2."""

    time: str
    lock: str  # its hash
    contracts: tuple[ReceiptEntry, ...]
    files: Mapping[str, str]  # path -> digest, where a key that ends in "/" stands for many files
    written: tuple[str, ...]  # the files that the run wrote, which are not covered
    written_like: tuple[tuple[str, str], ...] = ()  # more of them, by how their paths start and end
    exact: str = ""  # one digest of the files behind the keys that end in "/", byte for byte
    remarks: tuple[Remark, ...] = ()
    more_remarks: int = 0  # how many there was no room for
    more_contracts: int = 0
    format: int = FORMAT

    def to_bytes(self) -> bytes:
        """Return the receipt with one line for each key, so that it adds little to a diff."""
        lines = (f' "{key}": {to_line(value)}' for key, value in sorted(vars(self).items()))
        return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def to_line(value: Any) -> str:
    """Return a value as a receipt spells it, in ASCII."""
    return json.dumps(value, default=asdict, separators=(",", ":"), sort_keys=True)


def parse_receipt(data: bytes, name: str) -> Receipt:
    top = Fields(stored_json.from_json(documents.decode(data, name), name, FORMAT), name)
    entries = top.get_list("contracts", dict)
    contracts = tuple(_read_entry(Fields(entry, name)) for entry in entries)
    files = top.get_mapping("files", str)
    written = top.get_list("written", str)
    is_format_1 = top.get_value("format", int) == 1
    special_keys = [ROOT] if is_format_1 else [ROOT, OTHER_CREDENTIALS, OTHER_SUBMODULES]
    top.require_inside_project(path for path in files if path not in special_keys)
    top.require_inside_project(written)
    time = top.get_value("time", str)
    if not _TIME.fullmatch(time):
        raise top.build_error("time")
    first_fields = (time, top.get_value("lock", str), contracts, files, written)
    if is_format_1:
        return Receipt(*first_fields, format=1)
    written_like = top.get_list("written_like", list)
    if any(list(map(type, ends)) != [str, str] for ends in written_like):
        raise top.build_error("written_like")
    return Receipt(
        *first_fields,
        written_like=tuple((start, end) for start, end in written_like),
        exact=top.get_value("exact", str),
        remarks=tuple(_read_remark(Fields(each, name)) for each in top.get_list("remarks", dict)),
        more_remarks=_read_count(top, "more_remarks"),
        more_contracts=_read_count(top, "more_contracts"),
    )


def _read_count(fields: Fields, key: str) -> int:
    count = fields.get_value(key, int)
    if not 0 <= count < 2**53:
        raise fields.build_error(key)
    return count


def _read_remark(remark: Fields) -> Remark:
    return Remark(
        kind=remark.get_value("kind", str),
        path=remark.get_value("path", str),
        line=None if remark.values.get("line") is None else _read_count(remark, "line"),
        text=remark.get_value("text", str),
        blocks=remark.get_value("blocks", bool),
    )


def _read_entry(entry: Fields) -> ReceiptEntry:
    counts = {key: _read_count(entry, key) for key in ("passed", "skipped", "waived", "new")}
    return ReceiptEntry(
        id=entry.get_value("id", str),
        verdict=entry.get_value("verdict", str),
        evidence=entry.get_value("evidence", str),
        **counts,
    )


def may_be_written(path: str) -> bool:
    """Tell whether a receipt may leave this file out as written by the run. Source never is."""
    return not is_code(path)


def is_like(path: str, start: str, end: str) -> bool:
    """Tell whether an entry of `written_like` leaves this file out."""
    return path.startswith(start) and path.endswith(end) and may_be_written(path)


def select_covered_files(
    lock: Lock,
    digests: Mapping[str, str],
    written: Collection[str] = (),
    written_like: Collection[tuple[str, str]] = (),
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
    for start, end in written_like:
        outputs += [path for path in files if is_like(path, start, end)]
    for path in (*outputs, *written):
        if path not in lock.full_files:
            files.pop(path, None)
    if SPECIAL in files.values():  # git commits no FIFO or socket
        files = {path: digest for path, digest in files.items() if digest != SPECIAL}
    return files
