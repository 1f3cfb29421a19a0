"""Finds the project's modules that a run loaded from another checkout or an installed copy.

A shared name proves nothing: scripts/yaml.py is not PyYAML. An installed module is ours only if
its distribution is this project, and any other only if it has the same place in its own tree.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

from ... import limits
from ..base import Job

_INSTALLED = re.compile(r"(.*/(?:site|dist)-packages)/(.+)")
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_OTHERS_FOLDERS = {"vendor", "vendored", "third_party", "thirdparty", "examples", "example"}
_NAME = re.compile(r"""(?:^|[(,])\s*name\s*=\s*["']?([\w.-]+)""", re.MULTILINE | re.IGNORECASE)


def find_foreign_code(
    job: Job, folder: Path, test_files: Collection[str], started_ns: int
) -> dict[str, str]:
    """Map each of our files to the one that ran in its place, by the module lists in `folder`."""
    finder = _CounterpartFinder(job, test_files, started_ns)
    foreign = {}
    cwd = str(job.cwd)
    for name, listed in set(_read_module_lists(folder)):
        ran = os.path.normpath(os.path.join(cwd, listed))
        if ours := finder.find(name, ran):
            foreign[ours] = ran
    return foreign


def _read_module_lists(folder: Path) -> Iterator[tuple[str, str]]:
    for path in folder.glob("*.modules"):
        try:
            for name, ran in json.loads(_read_text(path, limits.STORED_BYTES)):
                if isinstance(name, str) and isinstance(ran, str) and ran.endswith(".py"):
                    yield name, ran
        except (ValueError, TypeError, RecursionError):
            continue  # a process that was stopped while it wrote has left the run unfinished


class _CounterpartFinder:
    def __init__(self, job: Job, test_files: Collection[str], started_ns: int) -> None:
        self._job = job
        self._root = job.root.resolve()
        self._sample_test = min((file for file in test_files if file in job.digests), default=None)
        self._started_ns = started_ns
        self._installed: dict[str, set[str]] = {}

    @cached_property
    def _files_by_base_name(self) -> dict[str, list[str]]:
        """This is built late, since most runs load nothing from outside that could be ours."""
        files = defaultdict(list)
        for file in self._job.digests:
            if file.endswith(".py"):
                files[file.rpartition("/")[2]].append(file)
        return files

    def find(self, name: str, ran: str) -> str | None:
        """Return the project's file that the module `name`, loaded from `ran`, stood in for."""
        if self._is_project_file(ran):
            return None
        if match := _INSTALLED.fullmatch(ran):
            site, within = match.groups()
            if within not in self._list_our_installed_files(site):
                return None
            return next(iter(self._list_ending_with(within)), None)
        try:
            changed_ns = os.stat(ran).st_ctime_ns
        except (OSError, ValueError):
            return None
        if changed_ns >= self._started_ns:
            return None  # a module that a test wrote for itself is no checkout's
        return self._find_from_other_checkout(name, ran)

    def _is_project_file(self, path: str) -> bool:
        return path.removeprefix(f"{self._root}/") in self._job.digests

    def _list_ending_with(self, tail: str) -> list[str]:
        files = self._files_by_base_name.get(tail.rpartition("/")[2], [])
        matching = [file for file in files if f"/{file}".endswith(f"/{tail}")]
        return sorted(matching, key=lambda file: (file.count("/"), file))

    def _find_from_other_checkout(self, name: str, ran: str) -> str | None:
        if self._is_project_file(os.path.realpath(ran)):
            return None
        depth = len(name.split("."))
        if ran.endswith("/__init__.py"):
            depth += 1
        parts = ran.split("/")[-depth:]
        for file in reversed(self._list_ending_with("/".join(parts))):
            if ran.endswith(f"/{file}"):
                return file
        checkout = next(filter(self._is_other_checkout, Path(ran).parents), None)
        if checkout is None:
            return None
        # The whole package is gone from here. One missing file may just be generated there.
        file = Path(ran).relative_to(checkout).as_posix()
        top = file.removesuffix("/".join(parts)) + parts[0]
        return None if os.path.lexists(self._root / top) else file

    def _is_other_checkout(self, folder: Path) -> bool:
        """Tell whether a folder elsewhere holds one of our test files, with the same text."""
        if self._sample_test is None or folder == self._root or folder in self._root.parents:
            return False
        theirs = _read_text(folder / self._sample_test)
        return bool(theirs) and theirs == _read_text(self._root / self._sample_test)

    def _list_our_installed_files(self, site: str) -> set[str]:
        """Return what the distributions that are this project installed in one site-packages."""
        if site not in self._installed:
            self._installed[site] = {
                line.partition(",")[0]
                for info in Path(site).glob("*.dist-info")
                if self._is_ours(info)
                for line in _read_text(info / "RECORD").splitlines()
            }
        return self._installed[site]

    def _is_ours(self, info: Path) -> bool:
        name = _normalise_name(info.name.partition("-")[0])
        if name in self._declared_names:
            return True
        # It may have been installed from a folder, under a name that a setup.py works out.
        packages = (f"src/{name}/__init__.py", f"{name}/__init__.py")
        is_here = any(file in self._job.digests for file in packages)
        return is_here and '"dir_info"' in _read_text(info / "direct_url.json")

    @cached_property
    def _declared_names(self) -> set[str]:
        names = set()
        for file in self._job.digests:
            if file.endswith(_MANIFESTS) and _is_own_manifest(file):
                table = _find_project_table(_read_text(self._root / file))
                if match := _NAME.search(table):
                    names.add(_normalise_name(match[1]))
        return names


def _is_own_manifest(file: str) -> bool:
    """A manifest under vendor/ or examples/ names someone else's project."""
    *folders, name = file.split("/")
    return name in _MANIFESTS and _OTHERS_FOLDERS.isdisjoint(part.strip("_") for part in folders)


def _find_project_table(text: str) -> str:
    start = re.search(r"^\[(project|tool\.poetry|metadata)\]|\bsetup\(", text, re.MULTILINE)
    return text[start.start() :] if start else ""


def _normalise_name(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _read_text(path: Path, limit: int = limits.SETTINGS_BYTES) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return file.read(limit).decode(errors="replace")
    except (OSError, ValueError):
        return ""
