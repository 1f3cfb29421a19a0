"""Copies of frozen files, kept by digest, so that diff and restore need no git."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .. import limits
from ..errors import BadFile
from ..system import documents, storage
from ..tree import digest, git
from .project import Project


@dataclass(frozen=True)
class Copy:
    data: bytes  # for a link, its text
    executable: bool = False


def _place(project: Project, value: str) -> Path | None:
    name = value.removeprefix(digest.LINK)
    return project.plugin_data / "copies" / name if re.fullmatch(r"[0-9a-f]{64}", name) else None


def keep_data(project: Project, data: bytes, *, executable: bool = False) -> str:
    value = digest.hash_bytes(data)
    if _stored(project, value) is None and (place := _place(project, value)):
        storage.write(place, data, mode=0o700 if executable else 0o600, durable=False)
    return value


def keep(project: Project, path: str, value: str) -> None:
    """Copy a file whose digest is `value`. A credential or a very large file has no copy."""
    file = project.root / path
    if value.startswith(digest.LINK):
        keep_data(project, os.fsencode(os.readlink(file)))
    elif _place(project, value):
        with suppress(BadFile):
            data = documents.read_bytes(file, path, limits.KEPT_COPY_BYTES) or b""
            keep_data(project, data, executable=os.access(file, os.X_OK))


def find(project: Project, path: str, value: str) -> Copy | None:
    """The content that had this digest: our own copy, else git's."""
    if (copy := _stored(project, value)) or not _place(project, value):
        return copy
    data = git.show(project.root, "HEAD", path, limits.STORED_BYTES)
    matches = data is not None and digest.hash_bytes(data) == value.removeprefix(digest.LINK)
    return Copy(data or b"", os.access(project.root / path, os.X_OK)) if matches else None


def _stored(project: Project, value: str) -> Copy | None:
    with suppress(BadFile):
        if place := _place(project, value):
            data = documents.read_bytes(place, value, limits.STORED_BYTES)
            if data is not None and digest.hash_bytes(data) == place.name:
                return Copy(data, os.access(place, os.X_OK))
    return None
