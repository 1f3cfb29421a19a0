"""What we ask of git. No call runs a hook or a file-system monitor."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from ..errors import CannotStart, Refusal
from ..system import process
from ..system.deadline import Deadline
from ..system.environment import build_child_environment

_OPTIONS = ("--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null")
_DEFAULT_SECONDS = 10
_PATHS_PER_CALL = 500
_SUBMODULE_MODE = b"160000 "
# The user's own git reads these, so ours must, to trust and to ignore the same things.
_USER_SETTING = re.compile(r"GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+)|SUDO_UID")
_OUR_SETTINGS = {"GIT_NO_LAZY_FETCH": "1", "GIT_NO_REPLACE_OBJECTS": "1", "LC_ALL": "C"}


def run(folder: Path, *args: str, deadline: Deadline | None = None) -> bytes | None:
    """Return git's output, or None if git is missing or fails.

    Raises Refusal if git does not trust the checkout, since then no answer means anything.
    """
    answer = _start(folder, args, deadline)
    return answer.stdout if answer and answer.succeeded else None


def require(folder: Path, *args: str, deadline: Deadline | None) -> process.Captured | None:
    """Run a command that works in any sound checkout. Raises Refusal, with the cause, if not.

    Returns None if the folder is in no checkout, or the machine has no git.
    """
    checkout = Checkout.find(folder)
    answer = _start(folder, args, deadline) if checkout else None
    if checkout is None or answer is None or answer.succeeded:
        return answer
    if checkout.top != folder and b"not a git repository (or any" in answer.stderr:
        return None  # git looks no further up than the folder's own file system
    raise Refusal(
        f"git cannot read this checkout ({_find_cause(answer)}). "
        f"Repair it until this works: git -C {shlex.quote(str(checkout.top))} status"
    )


def _start(
    folder: Path, args: tuple[str, ...], deadline: Deadline | None, passed: tuple[str, ...] = ()
) -> process.Captured | None:
    env = _build_environment(passed, tuple(os.environ.items()))
    launch = process.Launch(("git", *_OPTIONS, *args), folder, env)
    try:
        answer = process.capture_both(launch, deadline or Deadline.after(_DEFAULT_SECONDS))
    except CannotStart:
        if shutil.which("git", path=env["PATH"]) and folder.is_dir():
            raise
        return None
    is_distrusted = not answer.succeeded and b"--add safe.directory" in answer.stderr
    if is_distrusted and (checkout := Checkout.find(folder)):
        top = shlex.quote(str(checkout.top))
        cause = _find_cause(answer).partition(" at '")[0]  # the command names the folder
        raise Refusal(
            f"git refuses this checkout ({cause}). If you trust its owner, run: "
            f"git config --global --add safe.directory {top}"
        )
    return answer


@lru_cache(maxsize=1)
def _build_environment(
    passed: tuple[str, ...], variables: tuple[tuple[str, str], ...]
) -> Mapping[str, str]:
    """`variables` are those of this process, so the answer is worked out anew when one changes."""
    settings = [name for name, _ in variables if _USER_SETTING.fullmatch(name)]
    return build_child_environment([*settings, *passed]) | _OUR_SETTINGS


def _find_cause(answer: process.Captured) -> str:
    errors = re.findall(r"^(?:fatal|error): (.+)", os.fsdecode(answer.stderr), re.MULTILINE)
    lines = errors or os.fsdecode(answer.stderr).strip().splitlines()
    return "; ".join(lines[:2]) or "it gave no cause"


def split_names(output: bytes | None) -> list[str]:
    """Split the output of a command that was given -z."""
    return os.fsdecode(output or b"").split("\0")[:-1]


class Checkout(NamedTuple):
    """Where a folder's repository is, read without starting git."""

    top: Path
    git_dir: Path

    @classmethod
    def find(cls, folder: Path) -> "Checkout | None":
        for top in (folder, *folder.parents):
            dot_git = top / ".git"
            if os.path.isfile(dot_git / "HEAD"):
                return cls(top, dot_git)
            pointer = _read_first_line(dot_git)  # in a linked worktree or a submodule, it is a file
            if pointer.startswith("gitdir: "):
                return cls(top, (top / pointer.removeprefix("gitdir: ")).resolve())
        return None

    @property
    def branch(self) -> str:
        head = _read_first_line(self.git_dir / "HEAD").removeprefix("ref: ")
        if head.endswith("/.invalid"):  # the reftable format keeps HEAD elsewhere
            head = os.fsdecode(run(self.top, "symbolic-ref", "-q", "HEAD") or b"").strip()
        if not head.startswith("refs/heads/"):
            return "HEAD"  # it is detached
        return head.removeprefix("refs/heads/")

    @property
    def common_dir(self) -> Path:
        return (self.git_dir / _read_first_line(self.git_dir / "commondir")).resolve()

    @property
    def is_linked_worktree(self) -> bool:
        return os.path.isfile(self.git_dir / "commondir")

    def list_other_worktrees(self) -> list[Path]:
        """Return the other worktrees of this repository, the main one first."""
        common = self.common_dir
        tops = [common.parent] if common.name == ".git" else []
        for pointer in sorted(common.glob("worktrees/*/gitdir")):
            tops.append((pointer.parent / _read_first_line(pointer)).resolve().parent)
        return [top for top in tops if top != self.top]


def _read_first_line(path: Path) -> str:
    """Return a regular file's first line, or "" if there is no such file that we can read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return os.fsdecode(file.readline(4096)).strip()
    except OSError:
        return ""


def resolve_commit(root: Path, ref: str) -> str | None:
    output = run(root, "rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    return output.decode().strip() if output else None


def show(root: Path, commit: str, path: str, limit: int) -> bytes | None:
    """Return a file as a commit holds it, unless it is larger than `limit`."""
    size = read_size(root, commit, path)
    if size is None or size > limit:
        return None
    return run(root, "cat-file", "blob", f"{commit}:./{path}")


def read_size(root: Path, commit: str, path: str) -> int | None:
    """Return a file's size in a commit, or in the index if `commit` is empty."""
    size = run(root, "cat-file", "-s", f"{commit}:./{path}")
    return int(size) if size else None


def hash_files(root: Path, paths: list[str]) -> dict[str, str]:
    """Return each file's object. git does the hashing, as only it knows how it converts files."""
    blobs: dict[str, str] = {}
    for start in range(0, len(paths), _PATHS_PER_CALL):
        batch = paths[start : start + _PATHS_PER_CALL]
        output = run(root, "hash-object", "--", *batch) or b""
        blobs.update(zip(batch, output.decode().split(), strict=False))
    return blobs


def list_tracked(
    root: Path, folder: str = ".", deadline: Deadline | None = None
) -> set[str] | None:
    """Return the paths in the index, or None outside git."""
    answer = require(root, "ls-files", "-z", "--", folder, deadline=deadline)
    return None if answer is None else set(split_names(answer.stdout))


def list_staged(root: Path, deadline: Deadline) -> set[str]:
    """Return the paths of the next commit. `git commit FILE` gives its hook another index."""
    answer = _start(root, ("ls-files", "-z"), deadline, ("GIT_INDEX_FILE",))
    if not (answer and answer.succeeded):
        raise Refusal("git cannot say what is staged here. Leave out --staged.")
    return set(split_names(answer.stdout))


def list_checked_out_with_crlf(root: Path, deadline: Deadline) -> set[str]:
    """Return the files that git holds with LF and wrote with CRLF here, but not everywhere."""
    paths = set()
    for entry in split_names(run(root, "ls-files", "-z", "--eol", deadline=deadline)):
        info, _, path = entry.partition("\t")
        if info.split()[:2] == ["i/lf", "w/crlf"] and "eol=crlf" not in info:
            paths.add(path)
    return paths


def list_absent_submodules(root: Path, deadline: Deadline) -> list[str]:
    index = run(root, "ls-files", "-z", "--stage", deadline=deadline) or b""
    submodules = [entry for entry in index.split(b"\0") if entry.startswith(_SUBMODULE_MODE)]
    paths = [os.fsdecode(entry.partition(b"\t")[2]) for entry in submodules]
    return [path for path in paths if not os.path.lexists(root / path / ".git")]
