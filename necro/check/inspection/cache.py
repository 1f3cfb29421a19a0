"""Keeps what the inspection has worked out, so that a check reads only the files that changed.

A sealed record holds the digest of one part, and that part holds the digests of the others. No
part is loaded unless its digest matches, so none can be forged.
"""

import marshal
import os
import sys
from collections.abc import Set
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from ... import limits
from ...errors import NecroError
from ...state import sealed
from ...state.project import Project
from ...system import documents, storage
from ...tree.digest import hash_bytes

_RECORD = "inspection.json"
_FORMAT = 1
_CODE_FOLDERS = (
    "check/inspection",
    "syntax/facts",
    "syntax/python",
    "syntax/javascript",
    "syntax/javascript/translation",
)


class LostPart(Exception):
    """Something has removed or damaged a part of the cache."""


class InspectionCache:
    """Without a project it keeps its parts in memory, and touches no file."""

    def __init__(self, project: Project | None) -> None:
        self._project = project
        self._new: dict[str, bytes] = {}

    def load(self) -> Any:
        """Return what was last saved, or None if it is absent, damaged or from other code."""
        with suppress(NecroError, OSError, LostPart):
            if self._project and (
                record := sealed.read_unchecked(self._project, _RECORD, _RECORD, _FORMAT)
            ):
                sealed.require_seal(self._project, record)
                if record.get_value("code", str) == _identify_code():
                    return self.require(record.get_value("top", str))
        return None

    def require(self, digest: str) -> Any:
        """Return a part, or raise LostPart."""
        data = self._new.get(digest)
        if data is None and self._project and digest:
            with suppress(NecroError, OSError):
                file = self._project.data / "inspection" / digest
                data = documents.read_bytes(file, digest, limits.STORED_BYTES)
        if data is None or (digest not in self._new and hash_bytes(data) != digest):
            raise LostPart
        return marshal.loads(data)

    def put(self, part: Any) -> str:
        data = marshal.dumps(part)
        self._new[digest := hash_bytes(data)] = data
        return digest

    def save(self, top: object, in_use: Set[str]) -> None:
        """Store `top` and the parts in use, and remove all others. A failure only costs time."""
        if self._project is None:
            return
        folder = self._project.data / "inspection"
        digest = self.put(top)
        kept = in_use | {digest}
        with suppress(NecroError, OSError):
            self._project.plugin_data.mkdir(mode=0o700, parents=True, exist_ok=True)
            for name in kept & self._new.keys():
                storage.write(folder / name, self._new[name], mode=0o600, durable=False)
            record = {"format": _FORMAT, "code": _identify_code(), "top": digest}
            sealed.write(self._project, _RECORD, record, durable=False)
            for name in set(os.listdir(folder)) - kept:
                (folder / name).unlink()


@cache
def _identify_code() -> str:
    """Return a text that changes with our code or with Python, since the results may."""
    package = Path(__file__).parents[2]
    files = [file for folder in _CODE_FOLDERS for file in os.scandir(package / folder)]
    versions = sorted((file.name, file.stat().st_mtime_ns) for file in files if file.is_file())
    return hash_bytes(f"{sys.version} {versions}".encode())
