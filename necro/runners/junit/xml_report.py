"""Reads a JUnit XML report as a stream, keeping little of each test."""

from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from ... import limits
from ...errors import BadFile
from ..base import Outcome

# flakyFailure and rerunFailure only tell of earlier tries, so they are not here.
_OUTCOMES = {"failure": Outcome.FAILED, "error": Outcome.FAILED, "skipped": Outcome.SKIPPED}
_STATUSES = {
    **dict.fromkeys(("skipped", "disabled", "notrun", "ignored", "suppressed"), Outcome.SKIPPED),
    **dict.fromkeys(("fail", "failed", "failure", "error"), Outcome.FAILED),
}
_SUITES = ("testsuite", "testsuites")
# With these, a suite's count of failures may include tries that were made good.
_EARLIER_TRIES = ("flakyFailure", "flakyError")
_TEXT_CHARS = 8 * limits.FAILURE_DETAIL_CHARS
_CHUNK_BYTES = limits.MIB  # expat scans an unfinished tag again with each chunk


@dataclass(slots=True)
class JUnitEntry:
    """One <testcase>, as it was written."""

    classname: str
    name: str
    file: str = ""
    outcome: Outcome = Outcome.PASSED
    message: str = ""
    text: str = ""
    is_flaky: bool = False  # an earlier try failed


@dataclass
class JUnitDocument:
    entries: list[JUnitEntry] = field(default_factory=list)
    is_complete: bool = False


@dataclass
class _JUnitSuite:
    attributes: dict[str, str]
    failures_before: int = 0  # how many the report had shown when this suite began

    @property
    def claims_failure(self) -> bool:
        counts = (self.attributes.get(name, "").strip() for name in ("failures", "errors"))
        return any(count.isdecimal() and count.strip("0") for count in counts)


def parse_report(path: Path, name: str) -> JUnitDocument:
    """Return what the file holds up to its end or its first error. `name` is for messages."""
    reader = _JUnitReader(name)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = reader.on_start
    parser.EndElementHandler = reader.on_end
    parser.CharacterDataHandler = reader.on_text
    parser.EntityDeclHandler = parser.AttlistDeclHandler = reader.refuse_declaration
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                parser.Parse(chunk)
        parser.Parse(b"", True)
    except (expat.ExpatError, OSError, ValueError, LookupError):
        return reader.document
    reader.document.is_complete = True
    return reader.document


class _JUnitReader:
    def __init__(self, name: str) -> None:
        self.document = JUnitDocument()
        self._name = name
        self._open_tags: list[str] = []
        self._suites = [_JUnitSuite({})]
        self._failures = 0
        self._entry: JUnitEntry | None = None
        self._entry_depth = 0
        self._keeping_text = False

    def on_start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._open_tags[-1] if self._open_tags else ""
        self._open_tags.append(tag)
        if len(self._open_tags) > limits.NESTING:
            raise BadFile(self._name, f"it is nested more than {limits.NESTING} deep.")
        if tag in _SUITES:
            self._suites.append(_JUnitSuite(attributes, self._failures))
        elif tag in _EARLIER_TRIES:
            self._failures += 1
            if self._entry:
                self._entry.is_flaky = True
        elif tag == "testcase" and not self._entry:
            self._begin_entry(attributes)
        elif _OUTCOMES.get(tag) is Outcome.FAILED and parent in _SUITES and not self._entry:
            self._begin_entry({})  # the suite itself failed
        if tag in _OUTCOMES and self._entry and parent in ("testcase", *_SUITES):
            self._set_outcome(self._entry, _OUTCOMES[tag], attributes)

    def on_end(self, tag: str) -> None:
        if self._entry and len(self._open_tags) == self._entry_depth:
            self._add_entry(self._entry)
            self._entry = None
        elif tag in _SUITES:
            self._end_suite(self._suites.pop())
        self._open_tags.pop()
        self._keeping_text = False

    def on_text(self, text: str) -> None:
        if self._keeping_text and self._entry:
            self._entry.text += text[: _TEXT_CHARS - len(self._entry.text)]

    def refuse_declaration(self, *_: object) -> None:
        raise BadFile(self._name, "it declares XML entities or defaults, which are never expanded.")

    def _add_entry(self, entry: JUnitEntry) -> None:
        self.document.entries.append(entry)
        if entry.outcome is Outcome.FAILED:
            self._failures += 1

    def _end_suite(self, suite: _JUnitSuite) -> None:
        if suite.claims_failure and self._failures == suite.failures_before:
            name, file = suite.attributes.get("name", ""), suite.attributes.get("file", "")
            message = f"{self._name} counts a failure or an error, but names no test for it"
            self._add_entry(JUnitEntry(name, "", file, Outcome.FAILED, message))

    def _begin_entry(self, attributes: dict[str, str]) -> None:
        suite = self._suites[-1].attributes
        self._entry_depth = len(self._open_tags)
        # GoogleTest writes status="run" result="skipped".
        words = (attributes.get(name, "").lower() for name in ("result", "status"))
        self._entry = JUnitEntry(
            classname=attributes.get("classname", suite.get("name", "")),
            name=attributes.get("name", ""),
            file=attributes.get("file") or suite.get("file", ""),
            outcome=next((_STATUSES[word] for word in words if word in _STATUSES), Outcome.PASSED),
        )

    def _set_outcome(self, entry: JUnitEntry, outcome: Outcome, attributes: dict[str, str]) -> None:
        if entry.outcome is Outcome.FAILED and (outcome is Outcome.SKIPPED or entry.text):
            return
        self._keeping_text = True
        entry.outcome = outcome
        entry.text = ""
        entry.message = attributes.get("message", "")[:_TEXT_CHARS]
