"""Holds a pass to what the next commit will have, since a hook sees the untracked files too."""

from collections.abc import Collection, Iterable
from pathlib import Path

from ..contracts.config import CONFIG_FILE
from ..contracts.lock import Lock
from ..errors import Refusal
from ..integrity.incomplete import name_few
from ..runners.usage import Usage
from ..system.deadline import Deadline
from ..tree import git
from ..tree.kinds import is_code, is_package_lock, is_prose
from ..tree.listing import Listing
from ..tree.snapshot import Snapshot
from .scans import ScanSeries

_TRACED_CODE = (".py", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")


def leave_out_unstaged(root: Path, lock: Lock, scans: ScanSeries, deadline: Deadline) -> None:
    """Take the files that the commit lacks out of the latest scan, and so out of the receipt.

    Raises Refusal if the pass may rest on one of them.
    """
    staged = git.list_staged(root, deadline)
    unstaged = set(scans.snapshot.listed.paths).difference(staged, scans.outputs)
    outputs = [locked.scope.outputs for locked in lock.contracts]
    needed = unstaged.intersection([CONFIG_FILE, *lock.full_files])
    usages = list(scans.usages)
    if any(contract.services for contract in lock.config.contracts):
        usages.append(Usage())  # no probe traces a service
    for usage in usages:
        needed.update(_select_used(unstaged, usage))
    needed = {path for path in needed if not any(each.matches(path) for each in outputs)}
    if needed:
        raise Refusal(
            f"the tests pass, but may need what this commit lacks: {name_few(needed)}. "
            "Stage each with git add, or have git ignore it, and commit again."
        )
    if unstaged:
        scans.snapshot = _drop_paths(scans.snapshot, unstaged)


def _select_used(paths: Collection[str], usage: Usage) -> Iterable[str]:
    if usage.languages:
        used = usage.loaded.union(read.path for read in usage.reads)
        untraced = [path for path in paths if is_code(path) and not path.endswith(_TRACED_CODE)]
        return used.intersection(paths).difference(usage.written).union(untraced)
    # No probe traced this run, so it may have used anything.
    return [path for path in paths if not (is_prose(path) or is_package_lock(path))]


def _drop_paths(snapshot: Snapshot, paths: Collection[str]) -> Snapshot:
    # A nested repository is listed as one path.
    repositories = tuple(f"{path}/" for path in paths if path not in snapshot.digests)
    kept = {
        path: digest
        for path, digest in snapshot.digests.items()
        if path not in paths and not path.startswith(repositories)
    }
    outer = Listing([path for path in snapshot.listed.paths if path not in paths])
    return Snapshot(
        Listing(list(kept)), [0] * len(kept), list(kept.values()), outer=snapshot.outer and outer
    )
