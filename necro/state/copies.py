"""Copies of frozen files, kept by digest, so that diff and restore need no git."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..errors import BadFile
from ..system import documents, storage
from ..tree import git
from ..tree.digest import LINK, hash_bytes
from .project import Project


class Copy(NamedTuple):
    data: bytes  # for a link, its text
    executable: bool = False


def keep_data(project: Project, data: bytes, *, executable: bool = False) -> str:
    """Store a copy of `data`, and return its digest."""
    digest = hash_bytes(data)
    place = _locate(project, digest)
    if place and _read_copy(place) is None:
        mode = 0o700 if executable else 0o600
        storage.write(place, data, mode=mode, durable=False)
    elif place:
        with suppress(OSError):
            os.utime(place)  # pruning goes by when a copy was last wanted
    return digest


def keep(project: Project, path: str, digest: str) -> None:
    """Copy a file that has this digest. A credential file or a very large one gets no copy."""
    file = project.root / path
    if digest.startswith(LINK):
        keep_data(project, os.fsencode(os.readlink(file)))
        return
    if _locate(project, digest) is None:
        return
    try:
        data = documents.read_bytes(file, path, limits.KEPT_COPY_BYTES) or b""
    except BadFile:  # a restore then asks git, and names the file if git lacks it too
        return
    keep_data(project, data, executable=os.access(file, os.X_OK))


def find(project: Project, path: str, digest: str) -> Copy | None:
    """Return the content that has this digest, from our copies or else from git's HEAD."""
    place = _locate(project, digest)
    if place is None:
        return None
    if copy := _read_copy(place):
        return copy
    data = git.show(project.root, "HEAD", path, limits.STORED_BYTES)
    if data is None or hash_bytes(data) != place.name:
        return None
    return Copy(data, os.access(project.root / path, os.X_OK))


def _locate(project: Project, digest: str) -> Path | None:
    """Return where the copy belongs, or None if the digest is not a hash of some content."""
    name = digest.removeprefix(LINK)
    if not re.fullmatch(r"[0-9a-f]{64}", name):
        return None
    return project.plugin_data / "copies" / name


def _read_copy(place: Path) -> Copy | None:
    """Return the copy, or None if it is absent, unreadable or altered."""
    try:
        data = documents.read_bytes(place, place.name, limits.STORED_BYTES)
    except BadFile:
        return None
    if data is None or hash_bytes(data) != place.name:
        return None
    return Copy(data, os.access(place, os.X_OK))
