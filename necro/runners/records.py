"""Reads what probes write: one `*.jsonl` file for each process, all in one folder.

Each line is a JSON object whose "kind" says what it is. Paths are root-relative. A field that is
absent is empty, and a line that is not understood is passed over.

    {"kind": "start", "runtime": "node 20"}
    {"kind": "case", "file": ..., "name": ..., "outcome": "passed", "params": ..., "summary": ...,
     "detail": ..., "declared_in": ..., "doctest": false, "subtests": 0, "flaky": false, "key": ...}
    {"kind": "unloaded", "file": ..., "summary": ..., "detail": ...}
    {"kind": "left_out", "count": 3}
    {"kind": "must_fail", "failed": true}
    {"kind": "disarmed_by", "file": ...}
    {"kind": "settings", "file": ...}
    {"kind": "taken_address", "address": "localhost:3000"}
    {"kind": "probe_error", "summary": ...}
    {"kind": "end"}

A run is finished if every file has as many ends as starts, and nothing was cut off. An outcome is
a value of Outcome; any other counts as failed. A case with a "key" replaces the last one with that
key since the start, which is how a rerun or a failed teardown changes an outcome. A "must_fail"
record gives the outcome of the canary tests. A "probe_error" says that the probe itself failed
under a runner that did start. It needs no "start" before it, and leaves the run unfinished.
"""

import json
import re
from collections.abc import Iterator, Mapping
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


class RecordFolder:
    """The folder that one runner's probes write to."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._offsets: dict[Path, int] = {}
        self._done_count = 0

    def count_done(self) -> int:
        """Return about how many cases have ended. Each call reads only what is new."""
        for path in self._list_files():
            offset = self._offsets.get(path, 0)
            try:
                with path.open("rb") as file:
                    file.seek(offset)
                    fresh = file.read(limits.MIB)
            except OSError:  # read_report will call the run unfinished
                continue
            lines_end = fresh.rfind(b"\n") + 1 or len(fresh)
            self._offsets[path] = offset + lines_end
            self._done_count += len(_CASE.findall(fresh, 0, lines_end))
        return self._done_count

    def read_report(self, has_canary: bool = False) -> Report | None:
        """Return all the files as one report, or None if no process started.

        With `has_canary`, `canary_failed` is True only if some record says so and none
        denies it. Without, it is None.
        """
        tally = _RecordTally()
        for path in self._list_files():
            tally.add_file(path)
        return tally.to_report(has_canary) if tally.starts or tally.probe_error else None

    def _list_files(self) -> list[Path]:
        try:
            return sorted(path for path in self.folder.glob("*.jsonl") if path.is_file())
        except OSError:
            return []


@dataclass
class _RecordTally:
    bytes_left: int = field(default_factory=lambda: limits.REPORT_BYTES)
    starts: int = 0
    running: int = 0
    finished: bool = True
    runtime: str = ""
    cases: list[Case] = field(default_factory=list)
    index_by_key: dict[str, int] = field(default_factory=dict)  # into `cases`
    unloaded: dict[str, Unloaded] = field(default_factory=dict)
    left_out: int = 0
    canary_failed: set[bool] = field(default_factory=set)
    disarmed_by: set[str] = field(default_factory=set)
    settings: set[str] = field(default_factory=set)
    probe_error: str = ""
    taken_address: str = ""

    def add_file(self, path: Path) -> None:
        self.running = 0
        try:
            for record in self._read_records(path):
                self._add_record(record)
        except OSError:
            self.finished = False
        if self.running:
            self.finished = False

    def _read_records(self, path: Path) -> Iterator[_Record]:
        with path.open("rb") as file:
            while line := file.readline(_LINE_BYTES):
                self.bytes_left -= len(line)
                if self.bytes_left < 0 or not line.endswith(b"\n"):
                    self.finished = False
                if self.bytes_left < 0:
                    return
                try:
                    record, _ = _decode(line.decode(errors="replace"))
                except (ValueError, RecursionError):
                    continue
                if isinstance(record, dict):
                    yield record

    def _add_record(self, record: _Record) -> None:
        file = _read_text(record, "file")
        match record.get("kind"):
            case "case":
                self._add_case(_read_text(record, "key"), _read_case(record))
            case "start":
                self.starts += 1
                self.running += 1
                self.runtime = self.runtime or _read_text(record, "runtime")
                self.index_by_key = {}
            case "end":
                self.running -= 1
            case "unloaded":
                unloaded = Unloaded(file, _read_summary(record), _read_detail(record))
                self.unloaded.setdefault(file, unloaded)
            case "left_out":
                self.left_out += _read_count(record, "count")
            case "must_fail":
                self.canary_failed.add(record.get("failed") is True)
            case "disarmed_by":
                self.disarmed_by.add(file)
            case "settings" if file:
                self.settings.add(file)
            case "taken_address":
                self.taken_address = self.taken_address or _read_text(record, "address")
            case "probe_error":
                self.probe_error = self.probe_error or _read_summary(record) or "no cause given"
                self.finished = False

    def _add_case(self, key: str, case: Case) -> None:
        if key in self.index_by_key:
            self.cases[self.index_by_key[key]] = case
            return
        if key:
            self.index_by_key[key] = len(self.cases)
        self.cases.append(case)

    def to_report(self, has_canary: bool) -> Report:
        canary_failed = None
        if has_canary:
            canary_failed = self.canary_failed == {True}
        return Report(
            finished=self.finished,
            cases=tuple(self.cases),
            unloaded=tuple(self.unloaded.values()),
            canary_failed=canary_failed,
            disarmed_by=tuple(sorted(self.disarmed_by)),
            left_out=self.left_out,
            settings_loaded=tuple(sorted(self.settings)),
            runtime=self.runtime,
            probe_error=self.probe_error,
            taken_address=self.taken_address,
        )


def _read_case(record: _Record) -> Case:
    file = _read_text(record, "file")
    name = _read_text(record, "name")
    params = _read_text(record, "params")
    outcome = _OUTCOMES.get(_read_text(record, "outcome"), Outcome.FAILED)
    doctest = record.get("doctest") is True
    subtests = _read_count(record, "subtests")
    if outcome is Outcome.PASSED:  # nearly all are, and have no more to say
        flaky = record.get("flaky") is True
        return Case(file, name, outcome, params, doctest=doctest, subtests=subtests, flaky=flaky)
    summary, detail = _read_summary(record), _read_detail(record)
    declared_in = _read_text(record, "declared_in")
    return Case(file, name, outcome, params, summary, detail, declared_in, doctest, subtests)


def _read_text(record: _Record, key: str) -> str:
    value = record.get(key)
    return value if isinstance(value, str) else ""


def _read_count(record: _Record, key: str) -> int:
    value = record.get(key)
    return max(value, 0) if isinstance(value, int) else 0


def _read_summary(record: _Record) -> str:
    return _read_text(record, "summary").strip().partition("\n")[0][:_SUMMARY_CHARS]


def _read_detail(record: _Record) -> str:
    return _read_text(record, "detail")[-limits.FAILURE_DETAIL_CHARS :]
