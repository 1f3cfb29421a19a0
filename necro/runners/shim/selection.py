"""Job.leave_out and Job.only, for the runners whose tests are functions in compiled files."""

from collections.abc import Callable, Iterable, Sequence, Sized
from pathlib import Path

from ... import limits
from ..base import Case, Job


def source_text(path: Path) -> str:
    """A source file's text, or nothing if it is not an ordinary, readable file."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return file.read(limits.SETTINGS_BYTES).decode(errors="surrogateescape")
    except (OSError, ValueError):
        return ""


def by_file(selectors: Iterable[str], suffix: str) -> dict[str, list[str]]:
    """The tests that are named in each file with this suffix. An empty name is the whole file."""
    found: dict[str, list[str]] = {}
    for selector in selectors:
        file, _, name = selector.partition("::")
        if file.endswith(suffix):
            found.setdefault(file, []).append(name)
    return found


def is_wanted(case: Case, only: Sequence[str]) -> bool:
    return not only or any(name in only for name in (case.file, case.test, case.label))


def count_left_out(job: Job, suffix: str, tests_in: Callable[[str], Sized]) -> int:
    """Counted in the source, since the runner never sees them."""
    return sum(
        len(tests_in(source_text(job.root / file))) if "" in names else len(names)
        for file, names in by_file(job.leave_out, suffix).items()
        if (job.root / file).is_relative_to(job.cwd)
    )
