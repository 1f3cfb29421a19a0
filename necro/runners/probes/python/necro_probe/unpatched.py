"""The system calls that the probe makes while tests run."""

import os
import sys
import time


class Unpatched:
    """Out of reach of mock.patch, and of pyfakefs and freezegun, which search module globals."""

    open = os.open
    write = os.write
    close = os.close
    stat = os.stat
    readlink = os.readlink
    getcwd = os.getcwd
    getpid = os.getpid
    fspath = os.fspath
    monotonic = time.monotonic
    getframe = sys._getframe
    append_flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT


def append(path: str, data: bytes) -> None:
    # Opened each time, because a test may close every descriptor, count them, or fork.
    descriptor = Unpatched.open(path, Unpatched.append_flags, 0o600)
    try:
        while data:
            data = data[Unpatched.write(descriptor, data) :]
    finally:
        Unpatched.close(descriptor)
