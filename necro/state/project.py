"""A project's root, and its place in the plugin's data."""

import os
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..contracts import lock
from ..contracts.config import CONFIG_FILE
from ..system import data_folder
from ..system.bounded_cache import BoundedCache
from ..system.deadline import Deadline
from ..tree import git
from ..tree.scanner import ProjectScanner
from ..tree.snapshot import Snapshot, TimedSnapshot

PLUGIN = data_folder.PLUGIN
APPROVALS = data_folder.APPROVALS

# Outside git, a folder that holds one of these is taken for a project's root.
_SIGNS_OF_A_ROOT = """
    pyproject.toml setup.py setup.cfg package.json go.mod Cargo.toml pom.xml build.gradle
    build.gradle.kts manage.py tests test
""".split()  # noqa: SIM905
_scanners: BoundedCache[Path, ProjectScanner] = BoundedCache(4)


def find_default_data_folder() -> Path:
    """Return the plugin's data folder, for a command that runs outside any host.

    It is the one that Hermes uses, so that a terminal sees what the user approved in chat.
    """
    return Path(data_folder.find_default())


def locate_data_folder(hermes_home: Path) -> Path:
    return Path(data_folder.locate_in(str(hermes_home)))


@dataclass(frozen=True)
class Project:
    root: Path
    plugin_data: Path  # the folder that holds the data of every project

    @cached_property
    def data(self) -> Path:
        """The folder for this project's own records."""
        return Path(data_folder.locate_project(str(self.plugin_data), str(self.root)))

    @property
    def has_approvals(self) -> bool:
        return os.path.lexists(self.data / APPROVALS)

    @property
    def has_lock(self) -> bool:
        return os.path.lexists(self.root / lock.FILE)

    @property
    def branch(self) -> str:
        checkout = git.Checkout.find(self.root)
        return checkout.branch if checkout else ""

    def list_worktrees(self) -> list["Project"]:
        """Return this project as it stands in each of the repository's other worktrees."""
        checkout = git.Checkout.find(self.root)
        if checkout is None:
            return []
        inner = self.root.relative_to(checkout.top)
        return [Project(top / inner, self.plugin_data) for top in checkout.list_other_worktrees()]

    def take_snapshot(self, deadline: Deadline) -> Snapshot:
        """Scan every project file, reading only those that may have changed since the last scan."""
        return self._find_scanner().take_snapshot(deadline)

    def take_timed_snapshot(self, deadline: Deadline) -> TimedSnapshot:
        began_ns = time.time_ns()
        return TimedSnapshot(self.take_snapshot(deadline), began_ns)

    def save_snapshot(self) -> None:
        """Store the last snapshot, so that the next process can start from it."""
        self._find_scanner().save()

    def _find_scanner(self) -> ProjectScanner:
        scanner = _scanners.get(self.data, None) or ProjectScanner(self.root, self.data)
        _scanners.put(self.data, scanner)
        return scanner


def find_frozen_around(folder: Path, plugin_data: Path) -> list[Project]:
    """Return each project at or above a folder that has a lock or approvals, innermost first."""
    return [
        Project(root, plugin_data)
        for root in (folder, *folder.parents)
        if data_folder.may_be_frozen(str(plugin_data), str(root))
    ]


def find(folder: Path, plugin_data: Path) -> Project:
    """Return the project that a command typed in this folder is about."""
    folder = folder.resolve()
    roots = [folder, *folder.parents]
    checkout = git.Checkout.find(folder)
    if checkout and not is_too_wide(checkout.top):
        roots = [root for root in roots if root.is_relative_to(checkout.top)]
        return _find_set_up(roots, plugin_data) or Project(checkout.top, plugin_data)
    return _find_set_up(roots, plugin_data) or Project(_guess_root(roots), plugin_data)


def _find_set_up(roots: list[Path], plugin_data: Path) -> Project | None:
    """Return the innermost project with approvals, or else with a lock or necro.toml."""
    innermost_in_use = None
    for root in roots:
        project = Project(root, plugin_data)
        is_in_use = project.has_lock or os.path.lexists(root / CONFIG_FILE)
        if project.has_approvals:
            # It outranks a lock that was put inside it, but only while it is in use itself.
            if is_in_use or innermost_in_use is None:
                return project
            return innermost_in_use
        if is_in_use and innermost_in_use is None:
            innermost_in_use = project
    return innermost_in_use


def _guess_root(roots: list[Path]) -> Path:
    for root in roots:
        if is_too_wide(root):
            break
        if any(os.path.exists(root / name) for name in _SIGNS_OF_A_ROOT):
            return root
    return roots[0]


def is_too_wide(root: Path) -> bool:
    """Tell whether this is the home folder, a folder above it or the shared temporary folder."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    return home.is_relative_to(root) or root == Path(os.path.realpath("/tmp"))
