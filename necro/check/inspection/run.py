"""Inspects a whole project: its source against its frozen tests."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from ...contracts.results import Remark
from ...state.project import Project
from ...system.deadline import Deadline
from ...tree.digest import hash_bytes
from .cache import InspectionCache, LostPart
from .files import CodeFiles
from .matches import WORDING, Match
from .progress import InspectionProgress

KIND = "written-for-tests"
_FINGERPRINT_DIGITS = 16


class Suspicion(NamedTuple):
    remark: Remark
    test: str  # as Case.test has it, or "" if there is none
    fingerprint: str  # the same on every machine, wherever the code is and whatever it is called


def inspect_project(
    project: Project,
    digests: Mapping[str, str],
    is_frozen: Callable[[str], bool],
    deadline: Deadline,
    *,
    cached: bool,
) -> list[Suspicion]:
    """Return all that looks written for the tests, old or new, in the order of files and lines.

    Tests are read from the frozen files, and source from all others. Raises only OutOfTime.
    """
    files = CodeFiles(project.root, digests, is_frozen)
    cache = InspectionCache(project if cached else None)
    try:
        matches = InspectionProgress(files, cache, cache.load(), deadline).run()
    except LostPart:
        matches = InspectionProgress(files, cache, None, deadline).run()
    return list(_describe(matches))


def _describe(matches: Mapping[str, Iterable[Match]]) -> Iterator[Suspicion]:
    copies: Counter[str] = Counter()
    for path in sorted(matches):
        for match in sorted(matches[path], key=lambda match: (match.line, match)):
            identity = f"{match.blocks} {match.identity}"
            copies[identity] += match.counts_copies
            fingerprint = hash_bytes(ascii((identity, copies[identity])).encode())
            deed = WORDING[match.kind].format(test=match.test.removesuffix("::"))
            text = f"{path}:{match.line} {deed}."
            remark = Remark(f"{KIND}/{match.kind}", path, match.line, text, match.blocks)
            yield Suspicion(remark, match.test, fingerprint[:_FINGERPRINT_DIGITS])
