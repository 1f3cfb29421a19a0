"""Reads what probes write: one `*.jsonl` file a process, all in one folder.

Each line is a JSON object whose "kind" says what it is. Paths are root-relative. A field that is
absent is empty, and a line that is not understood is passed over.

    {"kind": "start", "runtime": "node 20"}
    {"kind": "case", "file": ..., "name": ..., "outcome": "passed", "params": ..., "summary": ...,
     "detail": ..., "declared_in": ..., "doctest": false, "subtests": 0, "key": ...}
    {"kind": "unloaded", "file": ..., "summary": ..., "detail": ...}
    {"kind": "left_out", "count": 3}
    {"kind": "must_fail", "failed": true}
    {"kind": "disarmed_by", "file": ...}
    {"kind": "settings", "file": ...}
    {"kind": "foreign", "file": ..., "ran": "/absolute/path"}
    {"kind": "end"}

A run is finished if every file has as many ends as starts, and nothing was cut off. An outcome is
a value of Outcome; any other counts as failed. A case with a "key" replaces the last one with that
key since the start, which is how a rerun or a failed teardown changes an outcome.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from .. import limits
from .base import Case, Outcome, Report, Unloaded

_SUMMARY_CHARS = 300
_LINE_BYTES = limits.MIB
_CASE = re.compile(rb'"kind": ?"case"')
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_decode = json.JSONDecoder().raw_decode

_Record = Mapping[str, object]


class Records:
    """The folder that one runner's probes write to."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._read_to: dict[Path, int] = {}
        self._done = 0

    def done(self) -> int:
        """About how many cases have ended. Each call reads only what is new."""
        for path in self._files():
            with suppress(OSError), path.open("rb") as file:
                file.seek(self._read_to.get(path, 0))
                fresh = file.read(limits.MIB)
                whole = fresh.rfind(b"\n") + 1 or len(fresh)
                self._read_to[path] = self._read_to.get(path, 0) + whole
                self._done += len(_CASE.findall(fresh, 0, whole))
        return self._done

    def report(self, adds_must_fail: bool = False) -> Report | None:
        """All the files as one report, or None if no process started.

        With `adds_must_fail`, `canary_failed` is True only if some record says so and none
        denies it. Without, it is None.
        """
        tally = _Tally()
        for path in self._files():
            tally.take_file(path)
        return tally.report(adds_must_fail) if tally.starts else None

    def _files(self) -> list[Path]:
        try:
            return sorted(path for path in self.folder.glob("*.jsonl") if path.is_file())
        except OSError:
            return []


@dataclass
class _Tally:
    room: int = field(default_factory=lambda: limits.REPORT_BYTES)
    starts: int = 0
    running: int = 0
    whole: bool = True
    runtime: str = ""
    cases: list[Case] = field(default_factory=list)
    places: dict[str, int] = field(default_factory=dict)
    unloaded: dict[str, Unloaded] = field(default_factory=dict)
    left_out: int = 0
    must_fail: set[bool] = field(default_factory=set)
    disarmed_by: set[str] = field(default_factory=set)
    settings: set[str] = field(default_factory=set)
    foreign: dict[str, str] = field(default_factory=dict)

    def take_file(self, path: Path) -> None:
        self.running = 0
        try:
            for record in self._records(path):
                self._take(record)
        except OSError:
            self.whole = False
        self.whole = self.whole and self.running == 0

    def _records(self, path: Path) -> Iterator[_Record]:
        with path.open("rb") as file:
            while line := file.readline(_LINE_BYTES):
                self.room -= len(line)
                if self.room < 0 or not line.endswith(b"\n"):
                    self.whole = False
                if self.room < 0:
                    return
                try:
                    record, _ = _decode(line.decode(errors="replace"))
                except (ValueError, RecursionError):
                    continue
                if isinstance(record, dict):
                    yield record

    def _take(self, record: _Record) -> None:
        file = _text(record, "file")
        match record.get("kind"):
            case "case":
                self._take_case(_text(record, "key"), _case(record))
            case "start":
                self.starts += 1
                self.running += 1
                self.runtime = self.runtime or _text(record, "runtime")
                self.places = {}
            case "end":
                self.running -= 1
            case "unloaded":
                self.unloaded.setdefault(file, Unloaded(file, _summary(record), _detail(record)))
            case "left_out":
                self.left_out += _number(record, "count")
            case "must_fail":
                self.must_fail.add(record.get("failed") is True)
            case "disarmed_by":
                self.disarmed_by.add(file)
            case "settings" if file:
                self.settings.add(file)
            case "foreign" if file:
                self.foreign[file] = _text(record, "ran")

    def _take_case(self, key: str, case: Case) -> None:
        if key in self.places:
            self.cases[self.places[key]] = case
            return
        if key:
            self.places[key] = len(self.cases)
        self.cases.append(case)

    def report(self, adds_must_fail: bool) -> Report:
        return Report(
            finished=self.whole,
            cases=tuple(self.cases),
            unloaded=tuple(self.unloaded.values()),
            canary_failed=self.must_fail == {True} if adds_must_fail else None,
            disarmed_by=tuple(sorted(self.disarmed_by)),
            left_out=self.left_out,
            settings_loaded=tuple(sorted(self.settings)),
            foreign_code=self.foreign,
            runtime=self.runtime,
        )


def _case(record: _Record) -> Case:
    file, name, params = _text(record, "file"), _text(record, "name"), _text(record, "params")
    outcome = _OUTCOMES.get(_text(record, "outcome"), Outcome.FAILED)
    doctest, subtests = record.get("doctest") is True, _number(record, "subtests")
    if outcome is Outcome.PASSED:  # nearly all are, and have no more to say
        return Case(file, name, outcome, params, "", "", "", doctest, subtests)
    summary, detail, declared_in = _summary(record), _detail(record), _text(record, "declared_in")
    return Case(file, name, outcome, params, summary, detail, declared_in, doctest, subtests)


def _text(record: _Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def _number(record: _Record, key: str) -> int:
    value = record.get(key)
    return max(value, 0) if isinstance(value, int) else 0


def _summary(record: _Record) -> str:
    return _text(record, "summary").strip().partition("\n")[0][:_SUMMARY_CHARS]


def _detail(record: _Record) -> str:
    return _text(record, "detail")[-limits.FAILURE_DETAIL_CHARS :]
