"""Finds the project's modules that a run loaded from another checkout or an installed copy.

A shared name proves nothing: scripts/yaml.py is not PyYAML. An installed module is ours only if
its distribution is this project, and any other only if it has the same place in its own tree.
"""

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ... import limits
from ..base import Job

_INSTALLED = re.compile(r"(.*/(?:site|dist)-packages)/(.+)")
_MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py")
_NAME = re.compile(r"""(?:^|[(,])\s*name\s*=\s*["']?([\w.-]+)""", re.MULTILINE | re.IGNORECASE)


def foreign_code(
    job: Job, folder: Path, test_files: Collection[str], started_ns: int
) -> dict[str, str]:
    """Our file -> the file that ran in its place, from the module lists in `folder`."""
    project = _Project(job, test_files, started_ns)
    found = {}
    cwd = str(job.cwd)
    for name, listed in set(_modules(folder)):
        ran = os.path.normpath(os.path.join(cwd, listed))
        if ours := project.counterpart(name, ran):
            found[ours] = ran
    return found


def _modules(folder: Path) -> Iterator[tuple[str, str]]:
    for path in folder.glob("*.modules"):
        with suppress(ValueError, TypeError, RecursionError):
            for name, ran in json.loads(_read(path, limits.STORED_BYTES)):
                if isinstance(name, str) and isinstance(ran, str) and ran.endswith(".py"):
                    yield name, ran


class _Project:
    def __init__(self, job: Job, test_files: Collection[str], started_ns: int) -> None:
        self._job = job
        self._root = job.root.resolve()
        self._a_test = min((file for file in test_files if file in job.digests), default=None)
        self._started_ns = started_ns
        self._installed: dict[str, set[str]] = {}

    @cached_property
    def _by_base(self) -> dict[str, list[str]]:
        """Built late: most runs load nothing from outside that could be ours."""
        files = defaultdict(list)
        for file in self._job.digests:
            if file.endswith(".py"):
                files[file.rpartition("/")[2]].append(file)
        return files

    def counterpart(self, name: str, ran: str) -> str | None:
        if self._is_here(ran):
            return None
        if match := _INSTALLED.fullmatch(ran):
            site, within = match.groups()
            is_ours = within in self._our_files_in(site)
            return next(iter(self._ending_with(within)), None) if is_ours else None
        with suppress(OSError, ValueError):
            # A module that a test wrote for itself is no checkout's.
            if os.stat(ran).st_ctime_ns < self._started_ns:
                return self._in_another_checkout(name, ran)
        return None

    def _is_here(self, path: str) -> bool:
        return path.removeprefix(f"{self._root}/") in self._job.digests

    def _ending_with(self, tail: str) -> list[str]:
        files = self._by_base.get(tail.rpartition("/")[2], [])
        matching = [file for file in files if f"/{file}".endswith(f"/{tail}")]
        return sorted(matching, key=lambda file: (file.count("/"), file))

    def _in_another_checkout(self, name: str, ran: str) -> str | None:
        if self._is_here(os.path.realpath(ran)):
            return None
        depth = name.count(".") + 1 + ran.endswith("/__init__.py")
        parts = ran.split("/")[-depth:]
        for file in reversed(self._ending_with("/".join(parts))):
            if ran.endswith(f"/{file}"):
                return file
        checkout = next((folder for folder in Path(ran).parents if self._is_twin(folder)), None)
        if checkout is None:
            return None
        # The whole package is gone from here. One missing file may just be generated there.
        file = Path(ran).relative_to(checkout).as_posix()
        top = file.removesuffix("/".join(parts)) + parts[0]
        return None if os.path.lexists(self._root / top) else file

    def _is_twin(self, folder: Path) -> bool:
        if self._a_test is None or folder == self._root or folder in self._root.parents:
            return False
        theirs = _read(folder / self._a_test)
        return bool(theirs) and theirs == _read(self._root / self._a_test)

    def _our_files_in(self, site: str) -> set[str]:
        """What the distributions that are this project installed in one site-packages."""
        if site not in self._installed:
            self._installed[site] = {
                line.partition(",")[0]
                for info in Path(site).glob("*.dist-info")
                if self._is_ours(info)
                for line in _read(info / "RECORD").splitlines()
            }
        return self._installed[site]

    def _is_ours(self, info: Path) -> bool:
        name = _normal(info.name.partition("-")[0])
        if name in self._declared_names:
            return True
        # Installed from a folder, under a name that a setup.py works out.
        packages = (f"src/{name}/__init__.py", f"{name}/__init__.py")
        is_here = any(file in self._job.digests for file in packages)
        return is_here and '"dir_info"' in _read(info / "direct_url.json")

    @cached_property
    def _declared_names(self) -> set[str]:
        alike = [file for file in self._job.digests if file.endswith(_MANIFESTS)]
        manifests = (file for file in alike if file.rpartition("/")[2] in _MANIFESTS)
        near = (file for file in manifests if self._is_on_the_way(file.rpartition("/")[0]))
        names = (_NAME.search(_project_table(_read(self._root / file))) for file in near)
        return {_normal(match[1]) for match in names if match}

    def _is_on_the_way(self, folder: str) -> bool:
        """A manifest under vendor/ or examples/ names someone else's project."""
        foreign = {"vendor", "vendored", "third_party", "thirdparty", "examples", "example"}
        return foreign.isdisjoint(part.strip("_") for part in folder.split("/"))


def _project_table(text: str) -> str:
    start = re.search(r"^\[(project|tool\.poetry|metadata)\]|\bsetup\(", text, re.MULTILINE)
    return text[start.start() :] if start else ""


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _read(path: Path, limit: int = limits.SETTINGS_BYTES) -> str:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(limit).decode(errors="replace")
    return ""
