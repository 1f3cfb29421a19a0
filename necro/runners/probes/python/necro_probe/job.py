"""What the run was asked to do, and which files are the project's."""

from __future__ import annotations

import json
import os
from functools import lru_cache

from . import job_files

_LIBRARY_FOLDERS = frozenset(["site-packages", "dist-packages"])
PROBE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


class Job:
    def __init__(self, path: str) -> None:
        with open(path, encoding="utf-8") as file:
            fields = json.load(file)
        self.scratch = os.path.dirname(path)
        self.root: str = fields["root"]
        self.frozen: set[str] = set(fields["frozen"])
        self.detail_chars: int = fields["detail_chars"]
        # "file::" is the one case of a file that is skipped whole.
        self.leave_out: set[str] = {s[:-2] if s.endswith("::") else s for s in fields["leave_out"]}
        self.only: set[str] = {s[:-2] if s.endswith("::") else s for s in fields["only"]}
        self.only_files = {selector.partition("::")[0] for selector in self.only}
        self.selects = bool(self.leave_out or self.only)
        self._names: dict[str, str] = {}

    def name(self, path: object) -> str:
        """The root-relative name of a file, which starts with `..` if it is outside."""
        text = str(path)
        if text.startswith(self.root + "/") and "/." not in text[len(self.root) :]:
            return text[len(self.root) + 1 :]  # without os.path, which a test may have mocked
        if text not in self._names:
            folder, base = os.path.split(os.path.abspath(text))
            name = os.path.relpath(os.path.join(folder, base), self.root)
            if name.startswith(os.pardir + os.sep):
                name = os.path.relpath(os.path.join(os.path.realpath(folder), base), self.root)
            self._names[text] = name
        return self._names[text]

    def project_file(self, path: object) -> str:
        """The name of a file of the project's own, or "" for any other."""
        if is_library(str(path)) or str(path).startswith("<"):
            return ""
        name = self.name(path)
        return "" if name.startswith(os.pardir + os.sep) else name

    def loads(self, file: str) -> bool:
        return file not in self.leave_out and (not self.only or file in self.only_files)

    def enters(self, folder: str) -> bool:
        if not self.only or folder == os.curdir or folder.startswith(os.pardir):
            return True
        return any(file.startswith(folder + os.sep) for file in self.only_files)

    def leaves_out(self, file: str, name: str, params: str = "") -> bool:
        return not self.leave_out.isdisjoint(_selectors(file, name, params))

    def asks_for(self, file: str, name: str, params: str = "") -> bool:
        return not self.only or not self.only.isdisjoint(_selectors(file, name, params))


def _selectors(file: str, name: str, params: str) -> tuple[str, str, str]:
    return file, f"{file}::{name}", f"{file}::{name}{params}"


def is_library(path: str) -> bool:
    return path.startswith((STANDARD_LIBRARY, PROBE, "<frozen ")) or is_installed(path)


def is_installed(path: str) -> bool:
    return not _LIBRARY_FOLDERS.isdisjoint(path.split(os.sep))


@lru_cache(maxsize=None)
def job_for(runner: str) -> Job:
    return Job(job_files[runner])
