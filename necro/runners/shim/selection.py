"""Job.leave_out and Job.only, for the runners whose tests are functions in compiled files."""

from collections.abc import Callable, Iterable, Sequence, Sized
from pathlib import Path

from ... import limits
from ..base import Case, Job


def read_source(path: Path) -> str:
    """Return a source file's text, or "" if it is not an ordinary, readable file."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return file.read(limits.SETTINGS_BYTES).decode(errors="surrogateescape")
    except (OSError, ValueError):
        return ""


def group_by_file(selectors: Iterable[str], suffix: str) -> dict[str, list[str]]:
    """Return the tests named in each file that has this suffix. An empty name is the whole file."""
    names_by_file: dict[str, list[str]] = {}
    for selector in selectors:
        file, _, name = selector.partition("::")
        if file.endswith(suffix):
            names_by_file.setdefault(file, []).append(name)
    return names_by_file


def is_wanted(case: Case, only: Sequence[str]) -> bool:
    return not only or any(name in only for name in (case.file, case.test, case.label))


def count_left_out(job: Job, suffix: str, list_tests: Callable[[str], Sized]) -> int:
    """Count the tests that are left out. The runner never sees them, so this reads the source."""
    count = 0
    for file, names in group_by_file(job.leave_out, suffix).items():
        path = job.root / file
        if not path.is_relative_to(job.cwd):
            continue
        if "" in names:
            count += len(list_tests(read_source(path)))
        else:
            count += len(names)
    return count
