"""Tells which changes to the source a build may not reflect.

A build that is new to us is judged by times, as make would. From then until it is built again,
digests decide: so a file that was only touched does not count, and one that was deleted does.
"""

import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..errors import NecroError
from ..state.project import Project
from ..system import documents, storage
from ..tree.digest import hash_bytes
from ..tree.kinds import get_suffix
from .builds import Build, get_stem


class BuildMemory(NamedTuple):
    """For each build on this machine, the digests of the sources that it reflects."""

    project: Project | None = None  # with none, times alone decide
    read_only: bool = False

    def find_unreflected(self, root: Path, build: Build, digests: Mapping[str, str]) -> list[str]:
        """Return the sources that were changed, added or removed since the build was made."""
        built_ns = read_build_time(root, build)
        reflected = self._recall(build, built_ns)
        if reflected is None:
            # git writes a committed build and its source in any order, so their times say nothing.
            newer = [] if build.is_committed else _list_newer_sources(root, build)
            self.remember(root, build, digests, newer)
            return newer
        changed = [path for path in build.sources if reflected.get(path) != digests[path]]
        return [*changed, *(path for path in reflected if path not in digests)]

    def remember(
        self, root: Path, build: Build, digests: Mapping[str, str], unreflected: Collection[str]
    ) -> None:
        if self.project is None or self.read_only:
            return
        sources = {path: digests.get(path) for path in build.sources}
        sources.update(dict.fromkeys(unreflected))
        record = {"built": read_build_time(root, build), "sources": sources}
        with suppress(NecroError, OSError):  # without it, times decide
            self.project.plugin_data.mkdir(mode=0o700, parents=True, exist_ok=True)
            storage.write(_locate(self.project, build), json.dumps(record).encode(), durable=False)

    def _recall(self, build: Build, built_ns: int) -> dict[str, str | None] | None:
        if self.project is None:
            return None
        file = _locate(self.project, build)
        with suppress(NecroError):
            match documents.parse_json(documents.read_text(file, file.name) or "{}", file.name):
                case {"built": int(then_ns), "sources": dict(sources)} if then_ns == built_ns:
                    return sources
        return None


def list_built_files(root: Path, build: Build) -> list[str]:
    """Return the files that were loaded, and the rest of the build's folder."""
    files = set(build.files)
    if build.folder:
        for folder, _, names in os.walk(root / build.folder):
            inside = os.path.relpath(folder, root)
            files.update(f"{inside}/{name}" for name in names)
    return sorted(files)


def read_build_time(root: Path, build: Build) -> int:
    """Return when any of a build's code was last written, since a rebuild may skip the rest."""
    return max(_read_write_times(root, build).values(), default=0)


def _list_newer_sources(root: Path, build: Build) -> list[str]:
    times = _read_write_times(root, build)
    built_ns = max(times.values(), default=0)
    # A source that has the name of a loaded module must be reflected by that very module.
    own_times = {stem: times.get(stem, 0) for stem in map(get_stem, build.files)}
    newer = []
    for path in build.sources:
        with suppress(OSError):
            status = os.lstat(root / path)
            edited_ns = min(status.st_mtime_ns, status.st_ctime_ns)  # an mtime may be in the future
            if edited_ns > own_times.get(get_stem(path), built_ns):
                newer.append(path)
    return newer


def _read_write_times(root: Path, build: Build) -> dict[str, int]:
    """Return the latest ctime for each module's name. A tool that copies may keep the mtime."""
    suffixes = set(map(get_suffix, build.files))
    times: dict[str, int] = {}
    for file in list_built_files(root, build):
        if get_suffix(file) in suffixes:
            with suppress(OSError):
                stem = get_stem(file)
                times[stem] = max(times.get(stem, 0), os.stat(root / file).st_ctime_ns)
    return times


def _locate(project: Project, build: Build) -> Path:
    return project.data / "builds" / hash_bytes(os.fsencode(build.name))[:20]
