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

ABSENT = ""
FOLDER = "folder"
SPECIAL = "special"
LINK = "link:"
SIZE = "size:"

_CHUNK = 1 << 20
_BATCH = 4096
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000


def hash_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def read_stat_keys(root: Path, paths: Sequence[str], deadline: Deadline) -> list[int]:
    """For each path, a number that any write to it changes. 0 means absent."""
    stat_keys: list[int] = []
    add, lstat = stat_keys.append, os.lstat
    folder = os.open(root, os.O_RDONLY)
    try:
        for start in range(0, len(paths), _BATCH):
            deadline.check("looking at the files")
            for path in paths[start : start + _BATCH]:
                try:
                    s = lstat(path, dir_fd=folder)
                except OSError:
                    add(0)
                else:
                    add(hash((s.st_ctime_ns, s.st_mtime_ns, s.st_size, s.st_ino)))
    finally:
        os.close(folder)
    return stat_keys


def was_written_since(root: Path, path: str, since_ns: int) -> bool:
    """By the file's change time, which no program can set; for one that is gone, its folder's."""
    try:
        return os.lstat(f"{root}/{path}").st_ctime_ns >= since_ns
    except OSError:
        return not path or was_written_since(root, path.rpartition("/")[0], since_ns)


def was_only_touched_since(root: Path, path: str, since_ns: int) -> bool:
    """Whether a file was touched since then without being written, as by chmod."""
    try:
        status = os.lstat(f"{root}/{path}")
    except OSError:
        return False
    return status.st_mtime_ns < since_ns <= status.st_ctime_ns


class FileHasher:
    """Reads files of one project at one moment."""

    def __init__(self, root: Path, deadline: Deadline) -> None:
        self._root = f"{root}/"
        self._deadline = deadline
        self._real_folders = {"": True}
        self._began = time.time_ns()
        self.racy: set[str] = set()  # so fresh that another write might leave the same mark

    def is_reachable(self, path: str) -> bool:
        """Whether the way to a path leads through real folders only."""
        folder = path.rpartition("/")[0]
        if folder not in self._real_folders:
            real = self.is_reachable(folder) and not os.path.islink(self._root + folder)
            self._real_folders[folder] = real
        return self._real_folders[folder]

    def digest(self, path: str) -> str:
        try:
            return self._digest(path) if self.is_reachable(path) else ABSENT
        except (FileNotFoundError, NotADirectoryError):
            return ABSENT
        except OSError as error:
            advice = "Make it readable, or have git ignore it."
            raise BadFile(path, f"cannot be read ({error.strerror}). {advice}") from error

    def digest_with_other_line_endings(self, path: str) -> tuple[str, ...]:
        """A text file's digests with LF and with CRLF throughout; nothing for any other file."""
        if len(self.digest(path)) != 64:
            return ()
        lf, crlf, held = hashlib.sha256(), hashlib.sha256(), b""
        for chunk in self._chunks(path):
            if b"\0" in chunk:
                return ()
            text = held + chunk
            text, held = (text[:-1], b"\r") if text.endswith(b"\r") else (text, b"")
            text = text.replace(b"\r\n", b"\n")
            lf.update(text)
            crlf.update(text.replace(b"\n", b"\r\n"))
        lf.update(held)
        crlf.update(held)
        return lf.hexdigest(), crlf.hexdigest()

    def _digest(self, path: str) -> str:
        status = os.lstat(self._root + path)
        tick = _FINE_TICK_NS if status.st_ctime_ns % 1_000_000_000 else _COARSE_TICK_NS
        if status.st_ctime_ns > self._began - tick:
            self.racy.add(path)
        if stat.S_ISLNK(status.st_mode):
            return LINK + hash_bytes(os.fsencode(os.readlink(self._root + path)))
        if not stat.S_ISREG(status.st_mode):
            return FOLDER if stat.S_ISDIR(status.st_mode) else SPECIAL
        if is_credential(path):
            return f"{SIZE}{status.st_size}"
        content = hashlib.sha256()
        for chunk in self._chunks(path):
            content.update(chunk)
        return content.hexdigest()

    def _chunks(self, path: str) -> Iterator[bytes]:
        descriptor = os.open(self._root + path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            while chunk := os.read(descriptor, _CHUNK):
                self._deadline.check(f"reading {path}")
                yield chunk
        finally:
            os.close(descriptor)
