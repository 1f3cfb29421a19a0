"""The digest of one path. Links are not followed and credential files are not opened."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import BadFile
from ..system.deadline import Deadline
from .credentials import is_credential

# A regular file's digest is its SHA-256 in hex. Anything else has one of these.
ABSENT = ""
FOLDER = "folder"
SPECIAL = "special"  # a FIFO, a socket or a device
LINK = "link:"  # followed by the SHA-256 of the link's text
SIZE = "size:"  # followed by the size of a credential file

_CHUNK_BYTES = 1 << 20
_PATHS_PER_DEADLINE_CHECK = 4096
# Writes this close together can get the same ctime. Some file systems keep only whole seconds.
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


def hash_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def hash_with_each_line_ending(data: bytes) -> tuple[str, ...]:
    """Return the digest of the data, and for a text also those with LF and with CRLF throughout."""
    if b"\0" in data:
        return (hash_bytes(data),)
    with_lf = data.replace(b"\r\n", b"\n")
    return tuple(map(hash_bytes, (data, with_lf, with_lf.replace(b"\n", b"\r\n"))))


def read_stat_keys(root: Path, paths: Sequence[str], deadline: Deadline) -> list[int]:
    return list(map(compute_stat_key, read_statuses(root, paths, deadline)))


def compute_stat_key(status: os.stat_result | None) -> int:
    """Return a number that any write to a file changes. 0 means absent."""
    if status is None:
        return 0
    return hash((status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino))


def read_statuses(
    root: Path, paths: Sequence[str], deadline: Deadline
) -> Iterator[os.stat_result | None]:
    """Yield what `lstat` says of each path, or None if it is absent."""
    folder = os.open(root, os.O_RDONLY)
    try:
        for start in range(0, len(paths), _PATHS_PER_DEADLINE_CHECK):
            deadline.check("looking at the files")
            for path in paths[start : start + _PATHS_PER_DEADLINE_CHECK]:
                try:
                    yield os.lstat(path, dir_fd=folder)
                except OSError:
                    yield None
    finally:
        os.close(folder)


def was_written_since(root: Path, path: str, since_ns: int) -> bool:
    """Tell by the file's ctime, which no program can set, or by its folder's if it is gone."""
    try:
        return os.lstat(f"{root}/{path}").st_ctime_ns >= since_ns
    except OSError:
        return not path or was_written_since(root, path.rpartition("/")[0], since_ns)


def was_only_touched_since(root: Path, path: str, since_ns: int) -> bool:
    """Tell whether a file was touched since then without being written, as by chmod."""
    try:
        status = os.lstat(f"{root}/{path}")
    except OSError:
        return False
    return status.st_mtime_ns < since_ns <= status.st_ctime_ns


def has_new_mtime(root: Path, path: str, since_ns: int) -> bool:
    """Tell whether a file shows a write since then. A new link or attribute changes only ctime."""
    try:
        return since_ns <= os.lstat(f"{root}/{path}").st_mtime_ns <= time.time_ns()
    except OSError:
        return True


class FileHasher:
    """Gives the digests of one project's files. Make a new one for each scan."""

    def __init__(self, root: Path, deadline: Deadline) -> None:
        self._root = f"{root}/"
        self._deadline = deadline
        self._reachable_folders = {"": True}
        self._began_ns = time.time_ns()
        self.racy: set[str] = set()  # written so lately that another write might keep the stat key

    def is_reachable(self, path: str) -> bool:
        """Tell whether the way to a path leads through real folders only, and no link."""
        folder = path.rpartition("/")[0]
        if folder not in self._reachable_folders:
            reachable = self.is_reachable(folder) and not os.path.islink(self._root + folder)
            self._reachable_folders[folder] = reachable
        return self._reachable_folders[folder]

    def digest(self, path: str) -> str:
        """Return a path's digest, which is ABSENT behind a link. Raises BadFile if unreadable."""
        if not self.is_reachable(path):
            return ABSENT
        try:
            return self._compute_digest(path)
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError as error:
            advice = "Make it readable, or have git ignore it."
            raise BadFile(path, f"cannot be read ({error.strerror}). {advice}") from error

    def digest_with_other_line_endings(self, path: str) -> tuple[str, ...]:
        """Return a text file's digests with LF and with CRLF throughout. Other files have none."""
        if len(self.digest(path)) != 64:  # not a SHA-256, so not a file that we may open
            return ()
        lf, crlf = hashlib.sha256(), hashlib.sha256()
        carried = b""  # a CR at the end of one chunk, whose LF may start the next
        for chunk in self._read_chunks(path):
            if b"\0" in chunk:
                return ()
            text = carried + chunk
            carried = b"\r" if text.endswith(b"\r") else b""
            text = text.removesuffix(carried).replace(b"\r\n", b"\n")
            lf.update(text)
            crlf.update(text.replace(b"\n", b"\r\n"))
        lf.update(carried)
        crlf.update(carried)
        return lf.hexdigest(), crlf.hexdigest()

    def _compute_digest(self, path: str) -> str:
        status = os.lstat(self._root + path)
        tick_ns = _FINE_TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
        if status.st_ctime_ns > self._began_ns - tick_ns:
            self.racy.add(path)
        if stat.S_ISLNK(status.st_mode):
            return LINK + hash_bytes(os.fsencode(os.readlink(self._root + path)))
        if not stat.S_ISREG(status.st_mode):
            return FOLDER if stat.S_ISDIR(status.st_mode) else SPECIAL
        if is_credential(path):
            return f"{SIZE}{status.st_size}"
        content = hashlib.sha256()
        for chunk in self._read_chunks(path):
            content.update(chunk)
        return content.hexdigest()

    def _read_chunks(self, path: str) -> Iterator[bytes]:
        descriptor = os.open(self._root + path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            while chunk := os.read(descriptor, _CHUNK_BYTES):
                self._deadline.check(f"reading {path}")
                yield chunk
        finally:
            os.close(descriptor)
