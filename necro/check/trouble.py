"""Tells failures that a test's surroundings caused from those of the code.

This can only turn `fail` into `unchecked`, so a wrong guess costs no more than a softer word.
"""

import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from .. import limits
from ..contracts.results import ContractResult, Finding, FindingKind
from ..runners.base import get_test_file
from ..state.history import LastRun

_CAUSES = {
    "a connection was refused": re.compile(
        r"(?i:connection ?refused)|ECONNREFUSED|ERR_CONNECTION_REFUSED|Is the server running"
        r"|All connection attempts failed|Connect call failed|Can't connect to (local )?\w+ server"
        r"|Cannot connect to the Docker daemon|Could not find a valid Docker environment"
    ),
    "a program is missing": re.compile(
        r"\bspawn(Sync)? [\w.+-]+ ENOENT|executable file not found in|: command not found$"
        r"|sh: (\d+: )?[\w.+-]+: not found$|Executable doesn't exist at|Cannot run program"
        r"|_execute_child\n(.*\n)*.*No such file or directory: '[\w.+-]+'$",  # Python's subprocess
        re.MULTILINE,
    ),
    "a disk is full": re.compile(r"No space left on device|ENOSPC|Disk quota exceeded"),
    "a port is taken": re.compile(r"(?i:address already in use)|EADDRINUSE"),
}
# A test that compares values may well quote such words.
_COMPARISON = re.compile(r"\W*(assert\b|Assertion|expect\b|Expected|Error: expect\()")
_ABOUT_ONE_TEST = (FindingKind.FAILED, FindingKind.UNLOADED)
_WITH_OWN_OUTPUT = (FindingKind.BUILD_FAILED, FindingKind.SERVICE_NOT_READY)
_ABOUT_THE_RUN = (FindingKind.NO_REPORT, FindingKind.UNFINISHED, FindingKind.EXIT_CODE)
_LAST_WORDS_CHARS = 1500  # further up, output may come from a test that provoked the error


def blame_surroundings(result: ContractResult, last: LastRun | None, root: Path) -> ContractResult:
    """Return a failed result, with one finding in place of those that an outside cause explains."""
    if full_disk := _find_full_disk(root):
        return replace(result, findings=(full_disk,))
    if any(finding.kind is FindingKind.SERVICE_ENDED for finding in result.findings):
        return result  # that is why the connection was refused
    troubles = {each: found for each in result.findings if (found := _explain(each, result))}
    # Tests that never passed may be waiting for the very server that the agent is to write.
    if all(_was_red_before(finding, last) for finding in troubles):
        return result
    unexplained = [finding for finding in result.findings if finding not in troubles]
    return replace(result, findings=(*unexplained, next(iter(troubles.values()))))


def _find_full_disk(root: Path) -> Finding | None:
    for folder in (tempfile.gettempdir(), str(root)):
        with suppress(OSError):
            usage = shutil.disk_usage(folder)
            if usage.total and usage.free < limits.FULL_DISK_BYTES:
                return Finding(FindingKind.DISK_FULL, folder, f"{usage.free // 1000} kB free")
    return None


def _explain(finding: Finding, result: ContractResult) -> Finding | None:
    if finding.kind in _ABOUT_THE_RUN:
        evidence = result.output[-_LAST_WORDS_CHARS:]
    elif finding.kind in _WITH_OWN_OUTPUT:
        evidence = finding.detail[-_LAST_WORDS_CHARS:]
    elif finding.kind in _ABOUT_ONE_TEST and not _COMPARISON.match(finding.summary):
        evidence = f"{finding.summary}\n{finding.detail}"
    else:
        return None
    for cause, pattern in _CAUSES.items():
        if matches := list(pattern.finditer(evidence)):
            where = f" in {finding.subject.removesuffix('::')}" if finding.test else ""
            line = evidence.splitlines()[evidence.count("\n", 0, matches[-1].end())].strip()
            return Finding(FindingKind.OUTSIDE_TROUBLE, cause + where, line, evidence)
    return None


def _was_red_before(finding: Finding, last: LastRun | None) -> bool:
    if last is None:
        return False
    if finding.test:
        return finding.test in last.failing or get_test_file(finding.test) in last.failing
    return last.was_red and not last.passed
