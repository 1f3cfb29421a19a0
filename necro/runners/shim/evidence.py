"""The private file in which each relay of one run leaves what it saw, as JSON lines."""

import json
import re
from collections import deque
from pathlib import Path
from typing import Any

from ... import limits
from ...errors import BadFile
from ..base import Case, Outcome, Report, Unloaded

_FILE = "evidence.jsonl"
_SUMMARY_CHARS = 300
# Colours, with the ends that xterm, screen and vt100 give them, and links.
_COLOUR = re.compile(
    r"\x1b(?:\[[0-9;:]*[A-Za-z]\x0f?(?:\$<\d+>)?|\(B|\]8;[^\x07\x1b]*(?:\x07|\x1b\\))"
)


def strip_colour(text: str) -> str:
    return _COLOUR.sub("", text) if "\x1b" in text else text


def to_one_line(text: str) -> str:
    return " ".join(text[: 4 * _SUMMARY_CHARS].split())[:_SUMMARY_CHARS]


class OutputTail:
    """The end of some output, as much as a failure's detail may hold."""

    def __init__(self) -> None:
        self._pieces: deque[str] = deque()
        self._size = 0

    def add(self, text: str) -> None:
        self._pieces.append(text[-limits.FAILURE_DETAIL_CHARS :])
        self._size += len(self._pieces[-1])
        while self._size - len(self._pieces[0]) >= limits.FAILURE_DETAIL_CHARS:
            self._size -= len(self._pieces.popleft())

    def __str__(self) -> str:
        return "".join(self._pieces)[-limits.FAILURE_DETAIL_CHARS :].strip("\n")


class EvidenceWriter:
    """Appends whole records, so that the relays of a parallel make can share the file."""

    def __init__(self, scratch: Path) -> None:
        self._file = (scratch / _FILE).open("ab", buffering=0)
        self.saw_failure = False

    def write_start(self) -> None:
        self._write("start", True)

    def write_case(self, case: Case) -> None:
        if case.outcome is Outcome.FAILED:
            self.saw_failure = True
        self._write("case", {**case._asdict(), "outcome": case.outcome.value})

    def write_unloaded(self, unloaded: Unloaded) -> None:
        self.saw_failure = True
        self._write("unloaded", unloaded._asdict())

    def write_finish(self) -> None:
        self._write("finish", True)

    def _write(self, kind: str, value: object) -> None:
        if self._file.tell() <= limits.REPORT_BYTES:
            self._file.write(json.dumps([kind, value]).encode() + b"\n")


class EvidenceReader:
    """Follows the file as it grows."""

    def __init__(self, scratch: Path) -> None:
        self._path = scratch / _FILE
        self._offset = 0
        self._starts = 0
        self._finishes = 0
        self._damaged = False
        self._cases: list[Case] = []
        self._unloaded: dict[str, Unloaded] = {}

    def count_done(self) -> int:
        self._catch_up()
        return len(self._cases)

    def read_report(self) -> Report | None:
        self._catch_up()
        if self._offset > limits.REPORT_BYTES:
            raise BadFile("the tests' report", "it is too large. Split the contract in necro.toml.")
        if not self._starts:
            return None
        finished = self._starts == self._finishes and not self._damaged
        return Report(finished, tuple(self._cases), tuple(self._unloaded.values()))

    def _catch_up(self) -> None:
        if not self._path.is_file():
            return
        with self._path.open("rb") as file:
            file.seek(self._offset)
            while self._offset <= limits.REPORT_BYTES:
                line = file.readline(limits.MIB)
                if not line.endswith(b"\n"):
                    return
                self._offset += len(line)
                try:
                    self._add_record(*json.loads(line))
                except (ValueError, TypeError, KeyError, RecursionError):
                    self._damaged = True

    def _add_record(self, kind: str, value: Any) -> None:
        if kind == "start":
            self._starts += 1
        elif kind == "finish":
            self._finishes += 1
        elif kind == "case":
            self._cases.append(Case(**{**value, "outcome": Outcome(value["outcome"])}))
        else:
            self._unloaded.setdefault(value["file"], Unloaded(**value))
