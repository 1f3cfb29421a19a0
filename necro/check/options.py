"""How one check is to be run."""

from dataclasses import dataclass

from .launch import Progress, ignore_progress


@dataclass(frozen=True)
class CheckOptions:
    read_only: bool = False  # for verify: use no cache and write nothing
    skip_slow: bool = False  # do not start a contract that last took longer than there is left
    failed_first: bool = False  # run what failed last time first, and stop if it still fails
    as_proposed: bool = False  # if frozen files have changed, also run the tests as they are now
    only: tuple[str, ...] = ()  # the ids of contracts; if any, no other runs and no receipt is left
    staged: bool = False  # for a hook: the pass must hold for the files of the next commit
    progress: Progress = ignore_progress
