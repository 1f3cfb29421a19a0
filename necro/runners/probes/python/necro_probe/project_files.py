"""Tells which of the project's files a path stands for, without os.path, which tests may mock."""

from __future__ import annotations

import os
import sys
from stat import S_IFMT

from .unpatched import Unpatched

_TOOLS_FOLDERS = frozenset(
    """
    site-packages dist-packages node_modules __pypackages__ .eggs .tox .nox .git
    __pycache__ .pytest_cache .hypothesis .mypy_cache .ruff_cache .cache
    """.split()  # noqa: SIM905
)
_METADATA_SUFFIXES = (".egg-info", ".dist-info")
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_ENCODING = sys.getfilesystemencoding()


class ProjectFiles:
    """Paths here are absolute and have no final slash, so the top of the file system is ""."""

    def __init__(self, root: str, scratch: str) -> None:
        self._root = root
        self._real_folders = {"": ""}
        self._is_project_folder = {root: True, "": False}
        probe, standard_library = os.path.dirname(__file__), os.path.dirname(os.__file__)
        for folder in (scratch, os.path.dirname(probe), standard_library, sys.pycache_prefix):
            if folder:
                self._is_project_folder.setdefault(self._resolve_folder(folder), False)

    def find(self, path: str) -> list[str]:
        """Return root-relative paths: the file's own and, if it is a link, where that leads."""
        if not path.startswith("/"):
            path = f"{Unpatched.getcwd()}/{path}"
        folder, _, name = path.rpartition("/")
        folder = self._resolve_folder(folder)
        path = f"{folder}/{name}"
        found = [path[len(self._root) + 1 :]] if self._holds(folder) else []
        target = self._follow(path)
        if target != path and self._holds(target.rpartition("/")[0]):
            found.append(target[len(self._root) + 1 :])
        return found

    def read_type(self, file: str) -> int:
        """Return stat.S_IFREG, S_IFDIR or the like for a root-relative path, or 0 if it is gone."""
        return _read_type(f"{self._root}/{file}")

    def _resolve_folder(self, folder: str) -> str:
        if folder not in self._real_folders:
            parent, _, name = folder.rpartition("/")
            self._real_folders[folder] = self._follow(f"{self._resolve_folder(parent)}/{name}")
        return self._real_folders[folder]

    def _follow(self, path: str) -> str:
        """Resolve the last part of a path whose other parts are resolved."""
        folder, _, name = path.rpartition("/")
        if name in ("", "."):
            return folder
        if name == "..":
            return folder.rpartition("/")[0]
        try:
            target = Unpatched.readlink(path)
        except OSError:  # it is no link
            return path
        if not target.startswith("/"):
            target = f"{folder}/{target}"
        folder, _, name = target.rpartition("/")
        return self._follow(f"{self._resolve_folder(folder)}/{name}")

    def _holds(self, folder: str) -> bool:
        if folder not in self._is_project_folder:
            parent = folder.rpartition("/")[0]
            self._is_project_folder[folder] = self._holds(parent) and not _belongs_to_a_tool(folder)
        return self._is_project_folder[folder]


def decode_path(path: str | bytes | os.PathLike[str]) -> str:
    name = Unpatched.fspath(path)
    return name.decode(_ENCODING, "surrogateescape") if isinstance(name, bytes) else name


def _belongs_to_a_tool(folder: str) -> bool:
    name = folder.rpartition("/")[2]
    if name in _TOOLS_FOLDERS or name.endswith(_METADATA_SUFFIXES):
        return True
    return any(_read_type(f"{folder}/{marker}") for marker in _ENVIRONMENT_MARKERS)


def _read_type(path: str) -> int:
    try:
        return S_IFMT(Unpatched.stat(path).st_mode)
    except OSError:
        return 0
