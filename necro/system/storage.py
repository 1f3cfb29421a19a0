"""Atomic writes, which leave either the old file or the new one, and file locks."""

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

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
_DRAFT = re.compile(r"\.(?P<pid>[1-9]\d{0,8})-[0-9a-f]{12}\.necro-tmp")
# A folder's mtime after our last write to it. While that holds, it has no new drafts to remove.
_mtime_after_write: BoundedCache[Path, int] = BoundedCache(4)


def write(
    path: Path, data: bytes, *, mode: int = 0o666, replace: bool = True, durable: bool = True
) -> None:
    """Write a whole file, or raise Refusal. A link at `path` is replaced, never written through.

    Without `replace`, an existing file is an error. Without `durable`, a power cut may lose it.
    """
    folder = path.parent
    draft = path.with_name(f".{os.getpid()}-{os.urandom(6).hex()}.necro-tmp")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if _mtime_after_write.get(folder, None) != folder.stat().st_mtime_ns:
            with suppress(OSError):  # an abandoned draft is junk, and no reason not to write
                _remove_abandoned_drafts(folder)
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if replace:
            os.replace(draft, path)
        else:
            _move_if_absent(draft, path)
    except OSError as error:
        advice = "Free some space" if error.errno in _DISK_FULL else "Mend that"
        raise Refusal(
            f"could not write {path} ({error.strerror}). {advice}, then try again."
        ) from error
    finally:
        with suppress(OSError):  # tidying up must not hide how the write itself went
            draft.unlink(missing_ok=True)
            _mtime_after_write.put(folder, folder.stat().st_mtime_ns)


def choose_mode(path: Path, *, executable: bool = False) -> int:
    """Return the mode for a file that replaces the one at `path`, and is no more readable."""
    mode = _read_mode(path)
    if executable:
        mode |= (mode & 0o444) >> 2  # whoever may read it may run it
    return mode


def _read_mode(path: Path) -> int:
    """Return a regular file's permissions, or the default for a new file if there is none."""
    try:
        status = path.lstat()
    except OSError:
        return 0o666
    if not stat.S_ISREG(status.st_mode):
        return 0o666
    return status.st_mode & 0o777


def _remove_abandoned_drafts(folder: Path) -> None:
    """Remove the drafts of writers that were killed, before someone commits one."""
    for name in os.listdir(folder):
        if draft := _DRAFT.fullmatch(name):
            try:
                os.kill(int(draft["pid"]), 0)  # signal 0 only asks whether the process exists
            except ProcessLookupError:
                (folder / name).unlink()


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
        while not _try_file_lock(descriptor):
            deadline.check(f"waiting for {waiting_for}")
            time.sleep(0.02)
        yield
    finally:
        os.close(descriptor)


def _try_file_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # the file system has no file locks, and going on beats never answering
        pass
    return True
