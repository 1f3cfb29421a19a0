"""What the run was asked to do, and which files are the project's."""

from __future__ import annotations

import json
import os
from functools import lru_cache

from . import job_files

_LIBRARY_FOLDERS = frozenset(["site-packages", "dist-packages"])
PROBE = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


class ProbeJob:
    """The job file that necro/runners/probed.py writes."""

    def __init__(self, path: str) -> None:
        with open(path, encoding="utf-8") as file:
            fields = json.load(file)
        self.scratch = os.path.dirname(path)
        self.root: str = fields["root"]
        self.frozen: set[str] = set(fields["frozen"])
        self.detail_chars: int = fields["detail_chars"]
        self.leave_out = set(map(_normalise_selector, fields["leave_out"]))
        self.left_out_folders: tuple[str, ...] = ()  # those of waived conftests that do not load
        self.only = set(map(_normalise_selector, fields["only"]))
        self.only_files = {selector.partition("::")[0] for selector in self.only}
        self.has_selectors = bool(self.leave_out or self.only)
        self._relative_paths: dict[str, str] = {}

    def to_relative(self, path: object) -> str:
        """Return the root-relative path of a file, which starts with `..` if it is outside."""
        text = str(path)
        if text.startswith(self.root + "/") and "/." not in text[len(self.root) :]:
            return text[len(self.root) + 1 :]  # without os.path, which a test may have mocked
        if text not in self._relative_paths:
            folder, base = os.path.split(os.path.abspath(text))
            relative = os.path.relpath(os.path.join(folder, base), self.root)
            if relative.startswith(os.pardir + os.sep):
                relative = os.path.relpath(os.path.join(os.path.realpath(folder), base), self.root)
            self._relative_paths[text] = relative
        return self._relative_paths[text]

    def to_project_file(self, path: object) -> str:
        """Return the root-relative path of one of the project's own files, or "" for any other."""
        if is_library(str(path)) or str(path).startswith("<"):
            return ""
        relative = self.to_relative(path)
        return "" if relative.startswith(os.pardir + os.sep) else relative

    def may_load(self, file: str) -> bool:
        if file in self.leave_out or file.startswith(self.left_out_folders):
            return False
        return not self.only or file in self.only_files

    def may_enter(self, folder: str) -> bool:
        if not self.only or folder == os.curdir or folder.startswith(os.pardir):
            return True
        return any(file.startswith(folder + os.sep) for file in self.only_files)

    def is_left_out(self, file: str, name: str, params: str = "") -> bool:
        return not self.leave_out.isdisjoint(_list_selectors(file, name, params))

    def is_asked_for(self, file: str, name: str, params: str = "") -> bool:
        return not self.only or not self.only.isdisjoint(_list_selectors(file, name, params))


def _normalise_selector(selector: str) -> str:
    """A file that is skipped whole has one case, "file::", which stands for the file."""
    return selector[:-2] if selector.endswith("::") else selector


def _list_selectors(file: str, name: str, params: str) -> tuple[str, str, str]:
    return file, f"{file}::{name}", f"{file}::{name}{params}"


def is_library(path: str) -> bool:
    return path.startswith((STANDARD_LIBRARY, PROBE, "<frozen ")) or is_installed(path)


def is_installed(path: str) -> bool:
    return not _LIBRARY_FOLDERS.isdisjoint(path.split(os.sep))


@lru_cache(maxsize=None)
def load_job(runner: str) -> ProbeJob:
    return ProbeJob(job_files[runner])
