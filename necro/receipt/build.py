"""Builds the receipt of a pass, so that it fits in limits.RECEIPT_BYTES whatever the project."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from os.path import commonprefix
from typing import TypeVar

from .. import limits
from ..contracts.results import CheckResult, ContractResult
from ..tree.kinds import get_suffix
from . import folders
from .folders import OTHER_CREDENTIALS, OTHER_SUBMODULES, ROOT, Files, LfDigests
from .format import Receipt, ReceiptEntry, is_like, to_line

T = TypeVar("T")

_DIGEST_BYTES = 72  # what an entry of `files` takes at most, less its key
_RESERVED_BYTES = 350  # for `exact`, and the three keys that take whatever is left over


def begin_receipt(time: str, lock_hash: str, result: CheckResult) -> Receipt:
    """Return a receipt that tells of the pass, and as yet of no file."""
    entries = [build_entry(contract) for contract in result.contracts]
    contracts = _take_fitting(entries, limits.RECEIPT_CONTRACTS_BYTES)
    remarks = _take_fitting(result.remarks, limits.RECEIPT_REMARKS_BYTES)
    return Receipt(
        time=time,
        lock=lock_hash,
        contracts=contracts,
        more_contracts=len(entries) - len(contracts),
        remarks=remarks,
        more_remarks=len(result.remarks) - len(remarks),
        files={},
        written=(),
    )


def build_entry(result: ContractResult) -> ReceiptEntry:
    return ReceiptEntry(
        id=result.id,
        verdict=result.verdict.value,
        evidence=result.evidence,
        passed=result.counts.passed,
        skipped=result.counts.skipped,
        waived=result.counts.waived,
        new=result.counts.new,
    )


def add_written(receipt: Receipt, written: Collection[str], others: Iterable[str]) -> Receipt:
    """Name what the run wrote, and none of the `others`. What finds no room stays covered."""
    paths = tuple(sorted(written))
    room = limits.RECEIPT_WRITTEN_BYTES
    if len(to_line(paths)) <= room:
        return replace(receipt, written=paths)
    largest_first = sorted(_group_alike(paths, list(others)), key=len, reverse=True)
    ends = (_find_common_ends(group) for group in largest_first if len(group) > 1)
    written_like = _take_fitting(ends, room)
    singles = (group[0] for group in largest_first if len(group) == 1)
    paths = _take_fitting(singles, room - len(to_line(written_like)))
    return replace(receipt, written=paths, written_like=written_like)


def _group_alike(paths: Sequence[str], others: list[str]) -> Iterator[list[str]]:
    """Split the paths until the start and the end that a group shares fit none of the others."""
    by_suffix = groupby(sorted(paths, key=get_suffix), get_suffix)
    pending = [(list(group), others) for _, group in by_suffix]
    while pending:
        group, candidates = pending.pop()
        if len(group) == 1:
            yield group
            continue
        start, end = _find_common_ends(group)
        if clashing := [path for path in candidates if is_like(path, start, end)]:
            parts: dict[str, list[str]] = {}
            for path in group:
                parts.setdefault(path[: len(start) + 1], []).append(path)
            pending += [(part, clashing) for part in parts.values()]
        else:
            yield group


def _find_common_ends(paths: list[str]) -> tuple[str, str]:
    backwards = [path[::-1] for path in paths]
    return commonprefix(paths), commonprefix(backwards)[::-1]  # noqa: RUF071


def add_files(
    receipt: Receipt,
    files: Files,
    lf_digests: LfDigests,
    submodules: Sequence[str] = (),
    tracked: Collection[str] = (),
) -> Receipt:
    """Cover the files: each by itself if there is room, or else some by their folders."""
    room = limits.RECEIPT_BYTES - len(receipt.to_bytes())
    if len(files) * len('"":"size:0",') <= room and len(to_line(files)) <= room:
        return replace(receipt, files=files)
    keys = _choose_keys(files, submodules, tracked, room - _RESERVED_BYTES)
    alone, groups = folders.split_files(files, keys, submodules)
    exact = {key: folders.digest_files(group) for key, group in groups.items()}
    digests = dict(exact)
    for key, group in groups.items():
        if (with_lf := lf_digests.convert(group)) is not group:
            digests[key] = folders.digest_files(with_lf)
    return replace(receipt, files=alone | digests, exact=folders.join_digests(exact))


def _choose_keys(
    files: Files, submodules: Sequence[str], tracked: Collection[str], room: int
) -> set[str]:
    """Return the keys of `files`. What a clone may lack comes first, and the folders follow."""
    credentials = folders.list_credentials(files)
    # A clone has the tracked ones and lacks the rest, so one digest must not mix the two sorts.
    sorts = [[p for p in credentials if (p in tracked) is sort] for sort in (False, True)]
    sizes = [(path, files[path]) for sort in sorted(sorts, key=len) for path in sort]
    named = _take_fitting(sizes, room // 3)
    room -= len(to_line(named))
    paths = folders.sort_without(files, set(credentials))
    present = [folder for folder in submodules if folders.take_below(paths, folder)]
    named_submodules = _take_fitting(present, room * 2 // 3, extra=_DIGEST_BYTES)
    room -= _measure_keys(named_submodules)

    keys = {*dict(named), *named_submodules, *_open_folders(paths, room)}
    if len(named) < len(credentials):
        keys.add(OTHER_CREDENTIALS)
    if len(named_submodules) < len(present):
        keys.add(OTHER_SUBMODULES)
    return keys


def _open_folders(paths: list[str], room: int) -> set[str]:
    """Start from the root as one key, and open folders while there is room, the outermost first."""
    keys = {ROOT}
    unopened = [(0, 0, ROOT)]  # a heap, by depth and then by the number of files
    while unopened:
        depth, _, folder = heapq.heappop(unopened)
        # More children than this cannot fit, so a huge folder is never listed to its end.
        children = list(islice(_list_children(paths, folder), room // _DIGEST_BYTES + 2))
        subfolders = [child for child in children if child.endswith("/")]
        if _measure_keys(children) <= room:
            keys.remove(folder)
            room += _measure_keys([folder])
        elif folder == ROOT:  # it keeps its own files, so that they hide no folder's name
            subfolders = [child for child in _list_children(paths, ROOT) if child.endswith("/")]
            children = subfolders = list(_take_fitting(subfolders, room, extra=_DIGEST_BYTES))
        else:
            continue
        keys.update(children)
        room -= _measure_keys(children)
        for child in subfolders:
            heapq.heappush(unopened, (depth + 1, len(folders.find_span(paths, child)), child))
    return keys


def _list_children(paths: list[str], folder: str) -> Iterator[str]:
    """Yield the files and folders that are directly in a folder."""
    prefix = folder.removeprefix(ROOT)
    span = folders.find_span(paths, folder)
    index = span.start
    while index < span.stop:
        name, slash, _ = paths[index][len(prefix) :].partition("/")
        child = prefix + name + slash
        yield child
        index = folders.find_span(paths, child).stop if slash else index + 1


def _measure_keys(keys: Iterable[str]) -> int:
    return sum(len(to_line(key)) + 1 + _DIGEST_BYTES for key in keys)


def _take_fitting(values: Iterable[T], room: int, extra: int = 0) -> tuple[T, ...]:
    """Return the values that fit in a list of `room` bytes, if each takes `extra` bytes more."""
    taken = []
    for value in values:
        needed = len(to_line(value)) + 1 + extra
        if needed <= room:
            taken.append(value)
            room -= needed
    return tuple(taken)
