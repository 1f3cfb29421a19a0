"""How one check is to be run."""

from collections.abc import Callable
from typing import NamedTuple

#: Takes a contract's id, a function that counts the cases done, and the cases expected (0 if
#: unknown).
Progress = Callable[[str, Callable[[], int], int], None]


def ignore_progress(contract: str, count_done: Callable[[], int], total: int) -> None:
    """Show nothing."""


class CheckOptions(NamedTuple):
    read_only: bool = False  # for verify: use no cache and write nothing
    skip_slow: bool = False  # do not start a contract that last took longer than there is left
    failed_first: bool = False  # run what failed last time first, and stop if it still fails
    as_proposed: bool = False  # if frozen files have changed, also run the tests as they are now
    only: tuple[str, ...] = ()  # the ids of contracts; if any, no other runs and no receipt is left
    staged: bool = False  # for a hook: the pass must hold for the files of the next commit
    progress: Progress = ignore_progress
