"""Tells the tries of a retried test from cases that merely share a name.

Gradle writes a <testcase> for each try, and nothing marks it as one. So entries count as tries
only where retries are asked for and the tool itself fails the run for a failure that stays.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..base import Outcome
from ..shim.selection import read_source
from .xml_report import JUnitEntry

_RETRY_FLAG = re.compile(r"--(reruns?|rerun-fails|retry|retries)(=.*)?")
_BUILD_SCRIPTS = (".gradle", ".gradle.kts")


def are_asked_for(argv: Sequence[str], root: Path, files: Iterable[str]) -> bool:
    """Tell whether the command or a Gradle script has failed tests run again."""
    scripts = "\n".join(read_source(root / file) for file in files if file.endswith(_BUILD_SCRIPTS))
    if re.search(r"ignoreFailures(?!\W+false)", scripts, re.IGNORECASE):
        return False
    if "maxRetries" in scripts:
        return True
    return not scripts and any(map(_RETRY_FLAG.fullmatch, argv))  # Gradle's --rerun is no retry


def merge_tries(entries: Sequence[JUnitEntry], *, is_freeze: bool) -> list[JUnitEntry]:
    """Return one report's entries, with a failed test's tries as one entry."""
    troubled = {entry.classname for entry in entries if entry.outcome is Outcome.FAILED}
    by_name: dict[tuple[str, str, str], list[JUnitEntry]] = defaultdict(list)
    for entry in entries:
        by_name[entry.file, entry.classname, entry.name].append(entry)
    merged = []
    for tries in by_name.values():
        kept = _drop_earlier_tries(tries)
        # A retry may repeat the test's whole class. The lock must not ask for those repeats.
        if is_freeze and tries[0].classname in troubled:
            kept = list({entry.outcome: entry for entry in reversed(kept)}.values())
        merged += kept
    return merged


def _drop_earlier_tries(tries: list[JUnitEntry]) -> list[JUnitEntry]:
    failed = [entry for entry in tries if entry.outcome is Outcome.FAILED]
    if not failed:
        return tries
    later = tries[len(failed) :]
    # A failure after a pass is another case of that name, and a skip makes nothing good.
    if later and all(entry.outcome is Outcome.PASSED for entry in later):
        return [replace(later[0], is_flaky=True), *later[1:]]
    return failed[-1:]
