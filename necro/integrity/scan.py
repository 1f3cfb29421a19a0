"""Reads the present state of the files that a contract freezes and pins."""

import os
import posixpath
import unicodedata
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..contracts import pins
from ..contracts.config import CONFIG_FILE
from ..contracts.entries import FrozenFiles
from ..contracts.lock import Scope
from ..errors import BadFile
from ..system import documents
from ..system.bounded_cache import BoundedCache
from ..system.deadline import Deadline
from ..tree import digest, listing, spellings
from ..tree.kinds import is_junk
from ..tree.listing import Listing
from ..tree.snapshot import EMPTY_SNAPSHOT, Snapshot, scan_paths

# Frozen files never rely on a cache on disk, which an agent could write.
_snapshots: BoundedCache[tuple[Path, Scope], Snapshot] = BoundedCache(limits.CONTRACTS)
_selections: BoundedCache[Scope, tuple[int, list[str]]] = BoundedCache(limits.CONTRACTS)
_field_digests: BoundedCache[tuple[object, ...], dict[str, str]] = BoundedCache(1024)


class Scan(NamedTuple):
    frozen: FrozenFiles
    snapshot: Snapshot  # of every frozen file, and every file that a pin looks into
    unreadable: Mapping[str, BadFile]  # files whose pinned fields could not be read


def scan_frozen_files(
    root: Path, scope: Scope, listed: Listing, deadline: Deadline, also: Collection[str] = ()
) -> Scan:
    """Read the digests of a contract's frozen files and pinned fields.

    `also` names paths to consider even if git ignores them and they lie deep in the project.
    """
    for folder, cause in listed.unopened.items():
        if scope.files.may_match_below(folder) or scope.any_pin.may_match_below(folder):
            raise listing.build_unlistable_error(folder, cause)
    selected = _select_listed(scope, listed)
    on_disk = _list_ignoring_git(root, scope, deadline)
    unlisted = {*_drop_decomposed_twins(root, on_disk, selected), *also}.difference(selected)
    if spellings.ignores_case(root):
        # A tool that asks for jest.config.js gets Jest.config.js, so it counts under that name.
        # Tests are found by matching names instead, and *Test.java must not take Latest.java.
        selected = selected + scope.any_pin.find_other_spellings(listed.paths)
        unlisted.update(scope.any_pin.find_other_spellings(unlisted))
        unlisted.difference_update(selected)
    ignored = {
        path for path in unlisted if scope.files.matches(path) or scope.any_pin.matches(path)
    }
    paths = sorted({*selected, *ignored} - {CONFIG_FILE})
    if scope.outputs:  # settings that a runner loads are no output, wherever they lie
        loaded = set(scope.full_file_pins.select(also))
        paths = [path for path in paths if path in loaded or not scope.outputs.matches(path)]
    known = _snapshots.get((root, scope), EMPTY_SNAPSHOT)
    snapshot = scan_paths(root, Listing(paths), deadline, known)
    _snapshots.put((root, scope), snapshot)

    present = {
        path: file_digest
        for path, file_digest in snapshot.digests.items()
        if file_digest not in (digest.FOLDER, digest.SPECIAL)
    }
    files = {path: present[path] for path in scope.files.select(present)}
    pinned, unreadable = {}, {}
    for path in sorted(present.keys() - files.keys()):
        try:
            if fields := _digest_pins(root, scope, path, present[path]):
                pinned[path] = fields
        except BadFile as error:
            unreadable[path] = error
    ignored = {path for path in ignored if path in files or path in pinned}
    return Scan(FrozenFiles(files, pinned, frozenset(ignored)), snapshot, unreadable)


def _select_listed(scope: Scope, listed: Listing) -> list[str]:
    """Return the listed paths that are frozen or pinned. The same listing is matched only once."""
    key, paths = _selections.get(scope, (0, []))
    if not key or key != listed.key:
        paths = scope.files.select(listed.paths) + scope.any_pin.select(listed.paths)
        _selections.put(scope, (listed.key, paths))
    return paths


def _drop_decomposed_twins(root: Path, on_disk: set[str], listed: Collection[str]) -> set[str]:
    """Leave out each file that is listed already, as git on macOS composes a name's accents."""
    unlisted = on_disk.difference(listed)
    composed = {path: unicodedata.normalize("NFC", path) for path in unlisted}
    shared = set(composed.values()).intersection(listed)
    return {
        path
        for path, twin in composed.items()
        if not (twin in shared and spellings.is_same_entry(root / path, root / twin))
    }


def _list_ignoring_git(root: Path, scope: Scope, deadline: Deadline) -> set[str]:
    """Return all that lies where even an ignored file shapes the run.

    That is anywhere below a frozen folder, and directly in each folder that may hold settings.
    """
    paths: set[str] = set()
    hasher = digest.FileHasher(root, deadline)
    settings_folders = {"", scope.cwd}
    for start, takes_all in [*scope.files.starts.items(), *scope.any_pin.starts.items()]:
        if not takes_all:
            settings_folders.add(start)
        elif hasher.is_reachable(start):
            paths.update(listing.walk(root, start, deadline))
    for folder in settings_folders:
        prefix = posixpath.join(folder, "")  # with a slash at its end, unless it is the root
        if not hasher.is_reachable(prefix):
            continue
        try:
            names = os.listdir(root / folder)
        except OSError as error:  # a pattern may start at a folder that does not exist
            listing.require_nothing_unseen(root, prefix, error)
            continue
        paths.update(prefix + name for name in names if not is_junk(name))
    return paths


def _digest_pins(root: Path, scope: Scope, path: str, file_digest: str) -> dict[str, str]:
    # We open neither a link nor a credential file, so a pin on one covers all of it.
    if scope.full_file_pins.matches(path) or file_digest.startswith((digest.LINK, digest.SIZE)):
        return {"": file_digest}
    return digest_pinned_fields(scope, path, documents.read_bytes(root / path, path) or b"")


def digest_pinned_fields(scope: Scope, path: str, data: bytes) -> dict[str, str]:
    """Return the digests that the pinned fields would have if `path` held `data`."""
    field_pins = scope.find_field_pins(path)
    if not field_pins:
        return {}
    key = (path, digest.hash_bytes(data), *field_pins)
    digests = _field_digests.get(key, None)
    if digests is None:
        document, digests = pins.parse_fields(path, data), {}
        for pin in field_pins:
            digests.update(pins.digest_fields(document, pin))
        _field_digests.put(key, digests)
    return dict(digests)
