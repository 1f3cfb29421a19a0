"""Finds what a reviewer should know about a run, beyond its verdict."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ..contracts.lock import Lock, LockedContract
from ..contracts.results import Remark
from ..runners.base import get_test_file
from ..runners.usage import Usage
from ..system.deadline import Deadline
from ..tree import digest
from ..tree.kinds import is_code, is_package_lock
from . import builds
from .stale_builds import BuildMemory

# These are frozen since they shape the run, but what they read is no test's business.
_TOOL_SETTINGS = re.compile(r"(^|/)(manage\.py|setup\.py|noxfile\.py|[^/]+\.config\.\w+)$")
# Loaders and compilers read these on behalf of whichever test imports a module first.
_MANIFEST = re.compile(
    r"(^|/)(package\.json|[jt]sconfig[^/]*\.json|\.[^/]+rc(\.\w+)?|pyproject\.toml|setup\.cfg)$"
)
_TEMPLATE = re.compile(r"(^|/)templates/|\.(jinja2?|j2|mo)$")


class ProjectAfterRun(NamedTuple):
    root: Path
    lock: Lock
    digests: Mapping[str, str]  # of each project file
    deadline: Deadline
    build_memory: BuildMemory = BuildMemory()


def is_test_code(path: str, frozen: Collection[str]) -> bool:
    return path in frozen and is_code(path) and not _TOOL_SETTINGS.search(path)


def is_data_file(path: str, digests: Mapping[str, str]) -> bool:
    """Tell whether this is a project file that is no code, and whose content we may hash."""
    is_hashed = len(digests.get(path, "")) == 64
    return is_hashed and not (is_code(path) or is_package_lock(path) or _MANIFEST.search(path))


def is_template(path: str) -> bool:
    """Tell whether this is source that a library opens for whichever test renders it."""
    return bool(_TEMPLATE.search(path))


def find_remarks(
    project: ProjectAfterRun, locked: LockedContract, usage: Usage, outputs: Collection[str]
) -> Iterator[Remark]:
    """Yield the remarks on one contract's run. `outputs` are the files that runs wrote."""
    yield from _find_stale_builds(project, usage)
    if project.lock.format == 1:  # it records nothing of what the tests used at the freeze
        return
    frozen = locked.frozen.full_files
    read = {each.path for each in usage.reads if each.snapshot or is_test_code(each.by, frozen)}
    # A bundler reads the JSON that a test imports, with no test on its stack.
    imported = {each.path for each in usage.reads if not each.by and each.path.endswith(".json")}
    yield from _find_changed_data(project, locked, read | imported)
    yield from _find_unrecorded_data(project, locked, read.difference(usage.written, outputs))
    yield from _find_ignored_code(project, locked, usage)


def remark_on_other_platform(tests: Iterable[str], platform: str) -> Iterator[Remark]:
    for test in sorted(tests):
        name = test.removesuffix("::")
        text = f"{name} ran at the freeze, but is skipped or left out on {platform}."
        yield Remark("other-platform", get_test_file(test), None, text)


def _find_changed_data(
    project: ProjectAfterRun, locked: LockedContract, read: Collection[str]
) -> Iterator[Remark]:
    hasher = digest.FileHasher(project.root, project.deadline)
    for path, frozen_digest in locked.baseline.watched.items():
        if project.digests.get(path) == frozen_digest:
            continue
        # A file that git has since been told to ignore is in no snapshot, but is still read.
        present = hasher.digest(path)
        if present and path not in read:
            continue  # a test only names it
        if frozen_digest in (present, *hasher.digest_with_other_line_endings(path)):
            continue
        change = "has changed" if present else "was removed"
        text = f"{path} {change} since the freeze, and the tests themselves read it."
        yield Remark("changed-data", path, None, text)


def _find_unrecorded_data(
    project: ProjectAfterRun, locked: LockedContract, read: set[str]
) -> Iterator[Remark]:
    """Yield the data that is new, or that the tests did not get as far as reading at the freeze."""
    scope = locked.scope
    for path in sorted(read.difference(locked.baseline.watched)):
        if path in project.lock.full_files or not is_data_file(path, project.digests):
            continue
        if scope.outputs.matches(path) or scope.files.excludes(path) or is_template(path):
            continue
        text = f"{path} is not frozen, and the tests read it now but did not at the freeze."
        yield Remark("new-data", path, None, text)


def _find_ignored_code(
    project: ProjectAfterRun, locked: LockedContract, usage: Usage
) -> Iterator[Remark]:
    for path in sorted(usage.loaded.difference(project.digests, usage.written)):
        if path in project.lock.full_files or locked.scope.outputs.matches(path):
            continue
        is_still_there = (project.root / path).is_file()
        if is_still_there and not builds.is_built(project.root, path, project.digests):
            text = f"{path} was loaded by the tests, but git ignores it, so a clone will lack it."
            yield Remark("ignored-code", path, None, text)


def _find_stale_builds(project: ProjectAfterRun, usage: Usage) -> Iterator[Remark]:
    loaded = usage.loaded.difference(usage.written)
    for build in builds.find_builds(project.root, loaded, project.digests, project.lock.full_files):
        stale = project.build_memory.find_unreflected(project.root, build, project.digests)
        if not stale:
            continue
        more = f" and {len(stale) - 1} more" if stale[1:] else ""
        text = (
            f"The tests loaded {build.name}, which was built before {stale[0]}{more} changed, "
            "so they may have run the old code. Rebuild it, then check again."
        )
        yield Remark("stale-build", build.files[0], None, text)
