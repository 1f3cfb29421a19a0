"""Builds a test file's outline, and finds what a later version of the file has added to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..definitions import DefinitionFinder
from ..tokens import Token
from .parts import END_OF_BLOCK, FilePart, digest_pragmas, split_parts


class OtherChange(Exception):
    """A change that is more than an added test. Its text goes on from "line 12"."""

    def __init__(self, place: Token | None, phrase: str) -> None:
        super().__init__(phrase)
        self.place = place


@dataclass
class MatchedBlock:
    """The top of a file or an outlined suite's body."""

    parts: list[FilePart]
    kept: dict[FilePart, list["MatchedBlock"]] = field(default_factory=dict)  # with their bodies

    @property
    def added(self) -> list[FilePart]:
        return [part for part in self.parts if part not in self.kept]


def list_digests(finder: DefinitionFinder) -> list[str]:
    parts = split_parts(finder.script.tokens, finder)
    digests = [digest for part in parts for digest in part.list_digests()]
    return [digest_pragmas(finder.script), *digests, END_OF_BLOCK]


def match_outline(finder: DefinitionFinder, outline: Sequence[str]) -> MatchedBlock:
    """Find each outlined part in a file, in its order and its place, or raise OtherChange."""
    if list(outline[:1]) != [digest_pragmas(finder.script)]:
        raise OtherChange(None, "a comment such as @jest-environment was added, changed or moved")
    matcher = _OutlineMatcher(outline)
    block = matcher.match(split_parts(finder.script.tokens, finder))
    if block is None or matcher.position != len(outline):
        raise matcher.explain()
    return block


class _OutlineMatcher:
    def __init__(self, outline: Sequence[str]) -> None:
        self.outline = outline
        self.position = 1
        self.furthest = 0
        self.passed_over: list[FilePart] = []  # where the furthest digest should have been

    def match(self, parts: list[FilePart]) -> MatchedBlock | None:
        block = MatchedBlock(parts)
        passed_over = []
        for part in parts:
            if (bodies := self._match_part(part)) is None:
                passed_over.append(part)
            else:
                block.kept[part] = bodies
                passed_over = []
        if self._take(END_OF_BLOCK):
            return block
        if self.position > self.furthest:
            self.furthest, self.passed_over = self.position, passed_over
        return None

    def _match_part(self, part: FilePart) -> list[MatchedBlock] | None:
        start = self.position
        if not self._take(part.digest):
            return None
        bodies = []
        for parts in part.bodies.values():
            if (body := self.match(parts)) is None:
                self.position = start  # it may be a new suite with an outlined one's title
                return None
            bodies.append(body)
        return bodies

    def _take(self, digest: str) -> bool:
        is_next = self.position < len(self.outline) and self.outline[self.position] == digest
        self.position += is_next
        return is_next

    def explain(self) -> OtherChange:
        if not self.passed_over:
            return OtherChange(None, "frozen code was removed or moved")
        part = self.passed_over[0]
        if part.digest in self.outline:
            return OtherChange(part.tokens[0], "follows frozen code that was removed or moved")
        return OtherChange(part.tokens[0], "starts code that differs from what was frozen")
