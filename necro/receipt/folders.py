"""How one key of a receipt's `files` stands for many files, whatever their line endings."""

from bisect import bisect_left
from collections.abc import Collection, Mapping
from itertools import compress, filterfalse
from operator import ne, not_
from pathlib import Path

from ..errors import BadFile
from ..system import documents
from ..system.deadline import Deadline
from ..tree.digest import SIZE, FileHasher, hash_bytes
from ..tree.snapshot import Snapshot

ROOT = "./"
# A clone may lack these files, so they stay out of the folders even if they have no key each.
OTHER_CREDENTIALS = "/credentials/"
OTHER_SUBMODULES = "/submodules/"
_AFTER_SLASH = "0"  # the character that sorts next after "/"
_SHA_256_CHARS = 64

Files = Mapping[str, str]  # path -> digest


def split_files(
    files: Files, keys: Collection[str], submodules: Collection[str] = ()
) -> tuple[dict[str, str], dict[str, Files]]:
    """Return the files that stand alone, and the files behind each key that ends in "/".

    A file belongs to the innermost key. One that no key takes stands alone.
    """
    alone = {path: files[path] for path in keys if path in files}
    credentials = {path: files[path] for path in list_credentials(files) if path not in alone}
    paths = sort_without(files, alone.keys() | credentials.keys())
    groups: dict[str, Files] = {}
    if OTHER_CREDENTIALS in keys:
        groups[OTHER_CREDENTIALS] = credentials
    else:
        alone |= credentials
    if OTHER_SUBMODULES in keys:
        others = [folder for folder in submodules if folder not in keys]
        taken = [path for folder in others for path in take_below(paths, folder)]
        groups[OTHER_SUBMODULES] = {path: files[path] for path in taken}
    folders = [key for key in keys if key.endswith("/") and key not in groups]
    for folder in sorted(folders, key=lambda folder: (folder == ROOT, -len(folder))):
        groups[folder] = {path: files[path] for path in take_below(paths, folder)}
    return alone | {path: files[path] for path in paths}, groups


def sort_without(files: Files, left_out: set[str]) -> list[str]:
    # A snapshot's paths are in order already, which a difference of sets would lose.
    return sorted(filterfalse(left_out.__contains__, files))


def list_credentials(files: Files) -> list[str]:
    # Most projects have none, and then no digest is short. That is far quicker to see.
    if min(map(len, files.values()), default=0) >= _SHA_256_CHARS:
        return []
    return [path for path, digest in files.items() if digest.startswith(SIZE)]


def list_submodules(snapshot: Snapshot) -> list[str]:
    """Return each submodule or nested repository of the project itself, as a folder's key."""
    if snapshot.outer is None:
        return []
    return sorted(f"{path}/" for path in set(snapshot.outer.paths) - set(snapshot.listing.paths))


def find_span(paths: list[str], folder: str) -> range:
    """Return the indexes of a folder's files, which lie together since the paths are sorted."""
    if folder == ROOT:
        return range(len(paths))
    return range(bisect_left(paths, folder), bisect_left(paths, folder[:-1] + _AFTER_SLASH))


def take_below(paths: list[str], folder: str) -> list[str]:
    """Remove a folder's files from the sorted paths, and return them."""
    span = find_span(paths, folder)
    taken = paths[span.start : span.stop]
    del paths[span.start : span.stop]
    return taken


def digest_files(files: Files) -> str:
    """Return the SHA-256 of one line for each file: its path, a NUL and its digest."""
    paths = sorted(files)
    # Filling in slices is dense, but far quicker than formatting each line.
    parts = ["", "\0", "", "\n"] * len(paths)
    parts[::4] = paths
    parts[2::4] = map(files.__getitem__, paths)
    return hash_bytes("".join(parts).encode(errors="surrogateescape"))


def digest_groups(groups: Mapping[str, Files]) -> str:
    """Return a receipt's `exact`, which is "" if every file stands alone."""
    return join_digests({key: digest_files(files) for key, files in groups.items()})


def join_digests(digests_of_groups: Mapping[str, str]) -> str:
    return digest_files(digests_of_groups) if digests_of_groups else ""


def hash_with_lf(data: bytes) -> str:
    """Return the SHA-256 of a text with each CRLF as LF, or of other data as it is."""
    return hash_bytes(data if b"\0" in data else data.replace(b"\r\n", b"\n"))


class LfDigests:
    """Gives the digests that files would have with LF line endings, reading each content once."""

    def __init__(self, root: Path, deadline: Deadline, known: Mapping[str, str]) -> None:
        self._root, self._deadline = root, deadline
        self._hasher = FileHasher(root, deadline)
        self._known = dict(known)  # a file's digest -> its digest with LF
        self._with_crlf = set(compress(known, map(ne, known, known.values())))

    def convert(self, files: Files) -> Files:
        """Return the files with their digests with LF: the very same mapping, if none differs."""
        known, digests = self._known, files.values()
        for path in compress(files, map(not_, map(known.__contains__, digests))):
            digest = files[path]
            known[digest] = self._read(path, digest)
            if known[digest] != digest:
                self._with_crlf.add(digest)
        if not self._with_crlf or self._with_crlf.isdisjoint(digests):
            return files
        return dict(zip(files, map(known.__getitem__, digests), strict=True))

    def _read(self, path: str, digest: str) -> str:
        if len(digest) != _SHA_256_CHARS:  # a link or a credential file, which we do not open
            return digest
        self._deadline.check(f"reading {path}")
        try:
            data = documents.read_bytes(self._root / path, path) or b""
        except BadFile:  # it is too large to read at once
            with_lf, *_ = self._hasher.digest_with_other_line_endings(path) or (digest,)
            return with_lf if self._hasher.digest(path) == digest else digest
        # A file that was edited since its scan must not lend its new content to the receipt.
        if b"\r\n" in data and hash_bytes(data) == digest:
            return hash_with_lf(data)
        return digest
