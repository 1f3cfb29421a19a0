"""A throwaway copy of a clone, with the clone's installed packages. The clone is only read."""

import os
import shutil
from pathlib import Path

from support.project import Project

from .commits import read_git, run_git

_PACKAGE_FOLDERS = (".venv", "venv", "node_modules")
# Where installers write the project's absolute path: scripts, and the files of editable installs.
_MAY_NAME_THE_CLONE = ("bin/*", ".bin/*", "*.pth", "*.egg-link", "*__editable_*.py", "pyvenv.cfg")


class Scratch:
    def __init__(self, clone: Path, root: Path) -> None:
        self._clone = clone
        self.project = Project(root)
        self._root = self.project.root
        # git touches an object when it is written again, so none is shared with the clone.
        options = ("-q", "--no-hardlinks", "--dissociate", "--no-checkout", "--no-tags")
        run_git(self._root, "clone", *options, clone, ".")
        # Without a remote, nothing can take the replayed changes for a pull.
        run_git(self._root, "remote", "remove", "origin")
        run_git(self._root, "config", "core.hooksPath", os.devnull)
        with open(self._root / ".git/info/exclude", "a") as exclude:
            exclude.write("".join(f"\n{name}" for name in _PACKAGE_FOLDERS) + "\n")
        for name in self._list_installed():
            self._copy(name)

    def reset(self, commit_id: str) -> None:
        """Go to a commit, and remove what an earlier replay left there."""
        run_git(self._root, "checkout", "-q", "--force", "-B", "replay", commit_id)
        run_git(self._root, "clean", "-qfd")
        shutil.rmtree(self._root / ".necro", ignore_errors=True)

    def _list_installed(self) -> list[str]:
        """List the packages, and whatever else git ignores, such as a generated version file."""
        also = [f"--exclude={name}" for name in _PACKAGE_FOLDERS]
        options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory", *also)
        names = read_git(self._clone, "ls-files", *options).split("\0")[:-1]
        return [name for name in names if "__pycache__" not in name]

    def _copy(self, name: str) -> None:
        # Not hard links: test tools rewrite their caches in place.
        source, target = self._clone / name, self._root / name
        if os.path.lexists(target):  # it came with its folder
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if not source.is_dir():
            shutil.copy2(source, target, follow_symlinks=False)
            return
        shutil.copytree(source, target, symlinks=True)
        for folder, folders, files in os.walk(target):
            for entry in (*folders, *files):
                self._point_at_copy(Path(folder, entry))

    def _point_at_copy(self, path: Path) -> None:
        """Keep an editable install or a workspace link from loading the clone's own code."""
        if path.is_symlink():
            original = self._clone / path.relative_to(self._root)
            aim = Path(os.path.normpath(original.parent / path.readlink()))
            if aim.is_relative_to(self._clone):
                aim = self._root / aim.relative_to(self._clone)
            path.unlink()
            path.symlink_to(os.path.relpath(aim, path.parent))
        elif any(map(path.match, _MAY_NAME_THE_CLONE)) and path.is_file():
            data, old = path.read_bytes(), bytes(self._clone)
            if old in data and b"\0" not in data:
                path.write_bytes(data.replace(old, bytes(self._root)))
