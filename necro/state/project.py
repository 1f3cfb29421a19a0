"""A project's root, and its place in the plugin's data."""

import os
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..contracts import lock
from ..contracts.config import CONFIG_FILE
from ..system.bounded_cache import BoundedCache
from ..system.deadline import Deadline
from ..tree import cache, digest, git, snapshot
from ..tree.snapshot import EMPTY_SNAPSHOT, Snapshot

PLUGIN = "contract-necromancer"
APPROVALS = "approvals.json"

_MANIFESTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "package.json", "go.mod", "Cargo.toml"),
    *("pom.xml", "build.gradle", "build.gradle.kts", "manage.py"),
)
_snapshots: BoundedCache[Path, Snapshot] = BoundedCache(4)


def find_default_data_folder() -> Path:
    """Return the plugin's data folder, for a command that runs outside any host.

    It is the one that Hermes uses, so that a terminal sees what the user approved in chat.
    """
    return _find_hermes_home() / "plugin-data" / PLUGIN


def _find_hermes_home() -> Path:
    if named := os.environ.get("HERMES_HOME", "").strip():
        return Path(os.path.abspath(os.path.expanduser(named)))
    home = Path(os.path.expanduser("~"), ".hermes")
    with suppress(OSError, ValueError):
        profile = home / "profiles" / (home / "active_profile").read_text().strip()
        if profile.parent.name == "profiles" and profile.is_dir():
            return profile
    return home


@dataclass(frozen=True)
class Project:
    root: Path
    plugin_data: Path  # the folder that holds the data of every project

    @cached_property
    def data(self) -> Path:
        return self.plugin_data / "projects" / digest.hash_bytes(os.fsencode(self.root))[:20]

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
        """This project as it stands in the repository's other worktrees."""
        if (checkout := git.Checkout.find(self.root)) is None:
            return []
        inner = self.root.relative_to(checkout.top)
        return [Project(top / inner, self.plugin_data) for top in checkout.list_other_worktrees()]

    def take_snapshot(self, deadline: Deadline) -> Snapshot:
        """Every project file, read again only where it may have changed."""
        known = _snapshots.get(self.data, EMPTY_SNAPSHOT)
        if known is EMPTY_SNAPSHOT:
            known = cache.load(self.data / "snapshot")
        taken = snapshot.take(self.root, deadline, known)
        _snapshots.put(self.data, taken)
        return taken

    def save_snapshot(self) -> None:
        if (taken := _snapshots.get(self.data, EMPTY_SNAPSHOT)) is not EMPTY_SNAPSHOT:
            cache.save(self.data / "snapshot", taken)


def find_frozen_around(folder: Path, plugin_data: Path) -> list[Project]:
    """Every project at or above a folder that has a lock or had one approved, innermost first."""
    projects = (Project(root, plugin_data) for root in (folder, *folder.parents))
    return [project for project in projects if project.has_lock or project.has_approvals]


def find(folder: Path, plugin_data: Path) -> Project:
    """The project that a command typed in this folder is about."""
    folder = folder.resolve()
    checkout = git.Checkout.find(folder)
    top = checkout.top if checkout and not is_too_wide(checkout.top) else None
    roots = [r for r in (folder, *folder.parents) if top is None or r.is_relative_to(top)]
    projects = [Project(root, plugin_data) for root in roots]
    marked = None
    for project in projects:
        is_marked = project.has_lock or os.path.lexists(project.root / CONFIG_FILE)
        if project.has_approvals:  # it outranks a lock that was put inside it, while it is in use
            return project if is_marked else marked or project
        marked = marked or (project if is_marked else None)
    if marked:
        return marked
    return Project(top or _nearest_with_manifest(roots), plugin_data)


def _nearest_with_manifest(roots: list[Path]) -> Path:
    for root in roots:
        if is_too_wide(root):
            break
        if any(os.path.exists(root / name) for name in (*_MANIFESTS, "tests", "test")):
            return root
    return roots[0]


def is_too_wide(root: Path) -> bool:
    """The home folder, a folder above it, the disk's root or the shared temporary folder."""
    home = Path(os.path.realpath(os.path.expanduser("~")))
    return home.is_relative_to(root) or root == Path(os.path.realpath("/tmp"))
