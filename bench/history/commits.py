"""Reads a clone's commits, and sorts them by what they do to the tests.

The sorting uses only names and diffs, so a fault in the product's readers cannot flatter it.
"""

import re
import subprocess
from enum import Enum
from typing import NamedTuple

_SUBMODULE = "160000"
_LINK = "120000"
_TEST_LIKE = re.compile(
    r"""
    (^|/) (tests? | spec | __tests__ | __snapshots__ | __mocks__ | testdata) /
    | (^|/) (test_[^/]* | tests | conftest) \.py$
    | _test\.(py|go)$
    | \.(test|spec)\.[cm]?[jt]sx?$
    """,
    re.VERBOSE,
)
_STARTS_A_TEST = re.compile(r"\s*((async )?def test|func Test|(it|test)(\.\w+)*\s*[(`])")


class Unusable(Exception):
    """A clone cannot be replayed as it was asked for."""


class Kind(Enum):
    LEAVES_TESTS = "Leave tests alone"
    ADDS_TESTS = "Only add tests"
    CHANGES_TESTS = "Change tests"


class ChangedFile(NamedTuple):
    path: str
    is_removed: bool
    is_link: bool


class Commit(NamedTuple):
    id: str
    parent: str
    subject: str
    files: tuple[ChangedFile, ...]


class Diff(NamedTuple):
    added: list[str]
    only_adds: bool


def run_git(root, *words):
    """Return git's output as bytes. Raises Unusable."""
    command = ["git", "--literal-pathspecs", "--no-optional-locks", "-C", root, *words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        raise Unusable(f"git {words[0]}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def read_git(root, *words):
    return run_git(root, *words).decode(errors="surrogateescape")


def list_commits(clone, last, count):
    """Return `count` first-parent commits that end with `last`, oldest first."""
    options = ("--first-parent", "--reverse", f"--max-count={count}", "--no-show-signature")
    log = read_git(clone, "log", *options, "-z", "--format=%H%n%P%n%s", last, "--")
    commits = []
    for entry in log.split("\0")[:-1]:
        commit_id, parents, subject = entry.split("\n", 2)
        if not parents:
            raise Unusable(f"{last} has fewer than {count} commits after the first one")
        parent = parents.split()[0]
        commits.append(Commit(commit_id, parent, subject, _list_files(clone, parent, commit_id)))
    return commits


def _list_files(clone, old, new):
    """List removals first, since a new file may take a removed folder's name."""
    fields = read_git(clone, "diff-tree", "-r", "-z", "--no-renames", old, new).split("\0")
    files = []
    for header, path in zip(fields[0:-1:2], fields[1::2], strict=True):
        old_mode, new_mode, *_, status = header.removeprefix(":").split()
        if _SUBMODULE not in (old_mode, new_mode):
            files.append(ChangedFile(path, is_removed=status == "D", is_link=new_mode == _LINK))
    return tuple(sorted(files, key=lambda file: not file.is_removed))


def classify(root, commit, frozen_paths):
    tests = [file for file in commit.files if file.path in frozen_paths or is_test_like(file.path)]
    if not tests:
        return Kind.LEAVES_TESTS
    diff = read_diff(root, commit.parent, commit.id, [file.path for file in tests])
    removes_a_file = any(file.is_removed for file in tests)
    if diff.only_adds and not removes_a_file and any(map(_STARTS_A_TEST.match, diff.added)):
        return Kind.ADDS_TESTS
    return Kind.CHANGES_TESTS


def is_test_like(path):
    return bool(_TEST_LIKE.search(path))


def read_diff(root, old, new, paths=()):
    """Compare two commits line by line, even in files that are marked as binary or generated."""
    markers = ("--output-indicator-new=>", "--output-indicator-old=<")
    patch = read_git(root, "diff-tree", "-r", "-U0", "--text", *markers, old, new, "--", *paths)
    lines = patch.split("\n")
    added = [line[1:] for line in lines if line.startswith(">")]
    return Diff(added, only_adds=not any(line.startswith("<") for line in lines))
