"""Writes that leave the old file or the new one, and locks between processes."""

import errno
import fcntl
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import Refusal
from .bounded_cache import BoundedCache
from .deadline import Deadline

_FULL = (errno.ENOSPC, errno.EDQUOT)
_DRAFT = re.compile(r"\.([1-9]\d{0,8})-[0-9a-f]{12}\.necro-tmp")
_left_tidy: BoundedCache[Path, int] = BoundedCache(
    4
)  # so that many writes to a folder list it once


def write(
    path: Path, data: bytes, *, mode: int = 0o666, replace: bool = True, durable: bool = True
) -> None:
    """Write a whole file. A link at `path` is replaced, never written through."""
    draft = path.with_name(f".{os.getpid()}-{os.urandom(6).hex()}.necro-tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if _left_tidy.get(path.parent, None) != path.parent.stat().st_mtime_ns:
            _sweep(path.parent)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        (os.replace if replace else _move_if_absent)(draft, path)
    except OSError as error:
        advice = "Free some space" if error.errno in _FULL else "Mend that"
        raise Refusal(
            f"could not write {path} ({error.strerror}). {advice}, then try again."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink(missing_ok=True)
            _left_tidy.put(path.parent, path.parent.stat().st_mtime_ns)


def choose_mode(path: Path, *, executable: bool = False) -> int:
    """The mode for a file that replaces the one at `path`: no more readable than that was."""
    mode = 0o666
    with suppress(OSError):
        if stat.S_ISREG((status := path.lstat()).st_mode):
            mode = stat.S_IMODE(status.st_mode) & 0o777
    return mode | (mode & 0o444) >> 2 if executable else mode


def _sweep(folder: Path) -> None:
    """Remove the drafts of writers that were killed, before someone commits one."""
    with suppress(OSError):
        for draft in filter(None, map(_DRAFT.fullmatch, os.listdir(folder))):
            try:
                os.kill(int(draft[1]), 0)
            except ProcessLookupError:
                (folder / draft[0]).unlink()


def _move_if_absent(draft: Path, path: Path) -> None:
    try:
        os.link(draft, path)
    except OSError:
        if os.path.lexists(path):
            raise
        os.replace(draft, path)  # a file system without hard links


@contextmanager
def hold_file_lock(folder: Path, deadline: Deadline, waiting_for: str) -> Iterator[None]:
    """Take turns with other threads and processes. Locking the folder itself leaves no file."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        while not _locked(descriptor):
            deadline.check(f"waiting for {waiting_for}")
            time.sleep(0.02)
        yield
    finally:
        os.close(descriptor)


def _locked(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # a file system without locks; going on beats never answering
        pass
    return True
