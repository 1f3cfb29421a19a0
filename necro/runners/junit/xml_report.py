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
    **dict.fromkeys(("skipped", "disabled", "notrun", "ignored"), Outcome.SKIPPED),
    **dict.fromkeys(("fail", "failed", "failure", "error"), Outcome.FAILED),
}
_TEXT_CHARS = 8 * limits.FAILURE_DETAIL_CHARS
_CHUNK_BYTES = limits.MIB  # expat scans an unfinished tag again with each chunk


@dataclass(slots=True)
class Entry:
    """One <testcase>, as it was written."""

    classname: str
    name: str
    file: str = ""
    outcome: Outcome = Outcome.PASSED
    message: str = ""
    text: str = ""


@dataclass
class Document:
    entries: list[Entry] = field(default_factory=list)
    whole: bool = False


def read_report(path: Path, name: str) -> Document:
    """What the file holds up to its end or its first fault. `name` is for errors."""
    reader = _Reader(name)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = reader.start
    parser.EndElementHandler = reader.end
    parser.CharacterDataHandler = reader.text
    parser.EntityDeclHandler = parser.AttlistDeclHandler = reader.declaration
    try:
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                parser.Parse(chunk)
        parser.Parse(b"", True)
    except (expat.ExpatError, OSError, ValueError, LookupError):
        return reader.document
    reader.document.whole = True
    return reader.document


class _Reader:
    def __init__(self, name: str) -> None:
        self.document = Document()
        self._name = name
        self._open: list[str] = []
        self._suites: list[dict[str, str]] = [{}]
        self._entry: Entry | None = None
        self._entry_depth = 0
        self._keeping = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self._open[-1] if self._open else ""
        self._open.append(tag)
        if len(self._open) > limits.NESTING:
            raise BadFile(self._name, f"it is nested more than {limits.NESTING} deep.")
        if tag == "testsuite":
            self._suites.append(attributes)
        elif tag == "testcase" and not self._entry:
            self._begin(attributes)
        elif _OUTCOMES.get(tag) is Outcome.FAILED and parent == "testsuite" and not self._entry:
            self._begin({})  # the suite itself failed
        if tag in _OUTCOMES and self._entry and parent in ("testcase", "testsuite"):
            self._note(self._entry, _OUTCOMES[tag], attributes)

    def end(self, tag: str) -> None:
        if self._entry and len(self._open) == self._entry_depth:
            self.document.entries.append(self._entry)
            self._entry = None
        elif tag == "testsuite":
            self._suites.pop()
        self._open.pop()
        self._keeping = False

    def text(self, text: str) -> None:
        if self._keeping and self._entry:
            self._entry.text += text[: _TEXT_CHARS - len(self._entry.text)]

    def declaration(self, *_: object) -> None:
        raise BadFile(self._name, "it declares XML entities or defaults, which are never expanded.")

    def _begin(self, attributes: dict[str, str]) -> None:
        suite = self._suites[-1]
        self._entry_depth = len(self._open)
        self._entry = Entry(
            classname=attributes.get("classname", suite.get("name", "")),
            name=attributes.get("name", ""),
            file=attributes.get("file") or suite.get("file", ""),
            outcome=_STATUSES.get(attributes.get("status", "").lower(), Outcome.PASSED),
        )

    def _note(self, entry: Entry, outcome: Outcome, attributes: dict[str, str]) -> None:
        if entry.outcome is Outcome.FAILED and (outcome is Outcome.SKIPPED or entry.text):
            return
        entry.outcome, entry.text, self._keeping = outcome, "", True
        entry.message = attributes.get("message", "")[:_TEXT_CHARS]
