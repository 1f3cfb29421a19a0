"""The forms other than its content in which git leaves a file: a pointer, a keyword, or nothing."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from .. import limits
from ..errors import BadFile
from ..system import documents
from ..system.deadline import Deadline
from . import git
from .credentials import is_credential

LFS_POINTER = re.compile(rb"version \S+/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize \d+\r?\n")
_POINTER_BYTES = 1024
_KEYWORD = re.compile(rb"\$Id: [0-9a-f]{40,64} \$")  # nothing else, so that no edit hides in it
_EARLIER_VERSIONS = 5


def read_pointer(root: Path, path: str) -> str | None:
    """Return the digest of the content that Git LFS has yet to put in this file's place."""
    pointer = LFS_POINTER.fullmatch(_read_file(root, path, _POINTER_BYTES))
    if pointer and read_attributes(root, path).get("filter") == "lfs":
        return pointer[1].decode()
    return None


def list_keyword_forms(root: Path, path: str) -> Iterator[bytes]:
    """Yield a file's content as its author had it, if git has since filled in $Id$."""
    data = _read_file(root, path, limits.SETTINGS_BYTES)
    if not _KEYWORD.search(data) or read_attributes(root, path).get("ident") != "set":
        return
    yield _KEYWORD.sub(b"$Id$", data)
    # A file that is edited keeps the keyword that it was checked out with.
    log = (
        "log",
        f"-{_EARLIER_VERSIONS}",
        "--format=",
        "--raw",
        "--no-abbrev",
        "--no-show-signature",
    )
    history = git.run(root, "--literal-pathspecs", *log, "--", path) or b""
    for earlier in re.findall(rb"^:\d+ \d+ (\w+)", history, re.MULTILINE):
        yield _KEYWORD.sub(b"$Id: %s $" % earlier, data)


def read_attributes(root: Path, path: str) -> dict[str, str]:
    words = git.split_names(git.run(root, "check-attr", "-z", "--all", "--", path))
    return dict(zip(words[1::3], words[2::3], strict=True))


def list_outside_sparse_checkout(
    root: Path, absent: Collection[str], deadline: Deadline
) -> set[str]:
    """Return those of the absent files that git leaves out on purpose."""
    if not absent:
        return set()
    if git.run(root, "config", "--type=bool", "core.sparseCheckout") != b"true\n":
        return set()
    entries = git.split_names(git.run(root, "ls-files", "-z", "-t", deadline=deadline))
    return {entry[2:] for entry in entries if entry[0] == "S"}.intersection(absent)


def _read_file(root: Path, path: str, limit: int) -> bytes:
    if is_credential(path):
        return b""
    try:
        return documents.read_bytes(root / path, path, limit) or b""
    except BadFile:  # a link, or too large to be what we look for
        return b""
