"""What we ask of git. No call runs a hook or a file-system monitor."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..errors import CannotStart
from ..system import process
from ..system.deadline import Deadline
from ..system.environment import build_child_environment

_QUIET = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")
_SHORT_SECONDS = 10
_GITLINK = b"160000 "


def run(folder: Path, *args: str, deadline: Deadline | None = None) -> bytes | None:
    """git's output, or None if it is missing or says no."""
    env = {**build_child_environment(), "GIT_NO_LAZY_FETCH": "1", "GIT_NO_REPLACE_OBJECTS": "1"}
    launch = process.Launch(("git", *_QUIET, *args), folder, env)
    try:
        return process.capture(launch, deadline or Deadline.after(_SHORT_SECONDS))
    except CannotStart:
        return None


def split_names(output: bytes | None) -> list[str]:
    return os.fsdecode(output or b"").split("\0")[:-1]


@dataclass(frozen=True)
class Checkout:
    """Where a folder's repository is, read without starting git."""

    top: Path
    git_dir: Path

    @classmethod
    def find(cls, folder: Path) -> "Checkout | None":
        for top in (folder, *folder.parents):
            marker = top / ".git"
            if os.path.isfile(marker / "HEAD"):
                return cls(top, marker)
            if (pointer := _first_line(marker)).startswith("gitdir: "):
                return cls(top, (top / pointer.removeprefix("gitdir: ")).resolve())
        return None

    @property
    def branch(self) -> str:
        head = _first_line(self.git_dir / "HEAD").removeprefix("ref: ")
        if head.endswith("/.invalid"):  # the reftable format keeps HEAD elsewhere
            head = os.fsdecode(run(self.top, "symbolic-ref", "-q", "HEAD") or b"").strip()
        return head.removeprefix("refs/heads/") if head.startswith("refs/heads/") else "HEAD"

    @property
    def common_dir(self) -> Path:
        return (self.git_dir / _first_line(self.git_dir / "commondir")).resolve()

    @property
    def is_linked_worktree(self) -> bool:
        return os.path.isfile(self.git_dir / "commondir")

    def list_other_worktrees(self) -> list[Path]:
        """The other worktrees of this repository, the main one first."""
        common = self.common_dir
        tops = [common.parent] if common.name == ".git" else []
        for pointer in sorted(common.glob("worktrees/*/gitdir")):
            tops.append((pointer.parent / _first_line(pointer)).resolve().parent)
        return [top for top in tops if top != self.top]


def _first_line(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return os.fsdecode(file.readline(4096)).strip()
    return ""


def resolve_commit(root: Path, ref: str) -> str | None:
    found = run(root, "rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    return found.decode().strip() if found else None


def show(root: Path, commit: str, path: str, limit: int) -> bytes | None:
    """A file as a commit holds it, unless it is larger than `limit`."""
    size = read_size(root, commit, path)
    if size is None or size > limit:
        return None
    return run(root, "cat-file", "blob", f"{commit}:./{path}")


def read_size(root: Path, commit: str, path: str) -> int | None:
    size = run(root, "cat-file", "-s", f"{commit}:./{path}")
    return int(size) if size else None


def list_tracked(
    root: Path, folder: str = ".", deadline: Deadline | None = None
) -> set[str] | None:
    """The paths in the index, or None outside git."""
    output = run(root, "ls-files", "-z", "--", folder, deadline=deadline)
    return None if output is None else set(split_names(output))


def list_checked_out_with_crlf(root: Path, deadline: Deadline) -> set[str]:
    """The files that git holds with LF and wrote with CRLF here, but would not everywhere."""
    entries = (
        e.partition("\t")
        for e in split_names(run(root, "ls-files", "-z", "--eol", deadline=deadline))
    )
    return {
        path
        for info, _, path in entries
        if info.split()[:2] == ["i/lf", "w/crlf"] and "eol=crlf" not in info
    }


def list_absent_submodules(root: Path, deadline: Deadline) -> list[str]:
    entries = (run(root, "ls-files", "-z", "--stage", deadline=deadline) or b"").split(b"\0")
    links = [os.fsdecode(e.partition(b"\t")[2]) for e in entries if e.startswith(_GITLINK)]
    return [path for path in links if not os.path.lexists(root / path / ".git")]
