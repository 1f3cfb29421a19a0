"""The files as a tool call would leave them: the real disk, with the call's changes laid over it.

Nothing here writes. Paths are absolute, and one that is not known is passed over.
"""

import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path

from .. import limits
from ..errors import BadFile
from .calls import ScriptTool
from .effects import Action, Effect
from .unknown import UNKNOWN, Budget, is_known

FILE_BYTES = 2 * limits.MIB  # a larger file is not read
PATH_CHARS = 4096
_STEPS_PER_LOOK = 5


class EntryKind(Enum):
    FILE = "f"
    FOLDER = "d"
    LINK = "l"
    SPECIAL = "p"


def resolve(cwd: str, name: str) -> str:
    path = os.path.join(cwd, name)
    if not name or not is_known(path) or "\0" in path or len(path) > PATH_CHARS:
        return UNKNOWN
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        return UNKNOWN
    return "/" + os.path.normpath(path).lstrip("/")


class Disk:
    def __init__(self, script_tools: Mapping[str, ScriptTool]) -> None:
        self.script_tools = script_tools  # the host's tools that Python code can call
        self.budget = Budget()
        self.sweeping = False
        self.staged = False  # git may now track files that it did not
        self._muted = False
        self._files: dict[str, str] = {}
        self._folders: dict[str, set[str]] = {}  # each with the names that were put in it
        self._gone: dict[str, None] = {}
        self._named: set[str] = set()  # written on their own, not in a sweep
        self._texts: dict[str, str] = {}

    @contextmanager
    def sweep(self, many: bool = True) -> Iterator[None]:
        """Work on many files in turn. Most stay as they were, so only sure changes count."""
        before, self.sweeping = self.sweeping, self.sweeping or many
        try:
            yield
        finally:
            self.sweeping = before

    @contextmanager
    def doubt(self) -> Iterator[None]:
        """Work under a condition that cannot be told. In a sweep, it is what picks the files."""
        before, self._muted = self._muted, self._muted or self.sweeping
        try:
            yield
        finally:
            self._muted = before

    def find_kind(self, path: str, follow: bool = True) -> EntryKind | None:
        self.budget.spend(_STEPS_PER_LOOK)
        if not is_known(path):
            return None
        if self._is_gone(path) or not (kind := _kind_on_disk(path, follow)):
            return (
                EntryKind.FILE
                if path in self._files
                else EntryKind.FOLDER
                if path in self._folders
                else None
            )
        return kind

    def list_entries(self, folder: str) -> dict[str, EntryKind]:
        """What a folder holds, in order of name. Links are not followed."""
        found = {
            name: EntryKind.FILE if os.path.join(folder, name) in self._files else EntryKind.FOLDER
            for name in self._folders.get(folder, ())
        }
        self.budget.spend(_STEPS_PER_LOOK + len(found))
        if is_known(folder) and not self._is_gone(folder):
            with suppress(OSError, ValueError), os.scandir(folder) as listing:
                for entry in listing:
                    self.budget.spend()
                    if entry.path not in self._gone:
                        found[entry.name] = _kind_of_entry(entry)
        return dict(sorted(found.items()))

    def read(self, path: str) -> str:
        if path in self._files:
            return self.budget.pay_for(self._files[path])
        if path == os.devnull:
            return ""
        return self._text_on_disk(path) if is_known(path) and not self._is_gone(path) else UNKNOWN

    def is_written(self, path: str) -> bool:
        return path in self._files

    def is_empty(self, path: str) -> bool:
        if path in self._files:
            return not self._files[path]
        with suppress(OSError, ValueError):
            return os.lstat(path).st_size == 0
        return False

    def write(self, path: str, text: str) -> None:
        if not is_known(path) or is_device(path):
            return
        kind = self.find_kind(path)
        if kind in (EntryKind.FOLDER, EntryKind.SPECIAL):
            return
        unsure = self._muted or (self.sweeping and kind and not is_known(text))
        if unsure and path not in self._files:
            return
        self._files[path] = UNKNOWN if unsure else self.budget.pay_for(text)
        if not self.sweeping:
            self._named.add(path)
        self._enter(path)

    def append(self, path: str, text: str) -> None:
        self.write(path, (self.read(path) if self.find_kind(path) else "") + text)

    def replace(self, path: str, text: str) -> None:
        """Puts a new file at the path. Unlike a write, this does not go through a link."""
        if self.find_kind(path, follow=False) is EntryKind.LINK:
            self.remove(path)
        else:
            self.write(path, text)

    def make_folder(self, path: str) -> None:
        if is_known(path) and not self.find_kind(path):
            self._folders[path] = set()
            self._enter(path)

    def remove(self, path: str) -> None:
        if self._muted or not self.find_kind(path, follow=False):
            return
        self._gone[path] = None
        self._folders.get(os.path.dirname(path), set()).discard(os.path.basename(path))
        below = [path]
        for each in below:
            self._files.pop(each, None)
            below.extend(os.path.join(each, name) for name in self._folders.pop(each, ()))

    def list_effects(self, spelt: str) -> list[Effect]:
        """The end result. A file left as it was counts only if the call's text singles it out."""
        removed = [p for p in self._gone if p not in self._files and _kind_on_disk(p, follow=False)]
        written = [
            (path, text)
            for path, text in self._files.items()
            if not self._left_alone(path, text)
            or (path in self._named and os.path.basename(path) in spelt)
        ]
        return [Effect(Action.REMOVE, Path(path)) for path in removed] + [
            Effect(Action.WRITE, Path(path), _content(text)) for path, text in written
        ]

    def _left_alone(self, path: str, text: str) -> bool:
        if not is_known(text):
            return False
        if path in self._texts:
            return self._texts[path] == text
        try:
            size = len(text.encode(errors="surrogateescape"))
            return os.stat(path).st_size == size and _read(path) == text
        except (OSError, ValueError):
            return False

    def _enter(self, path: str) -> None:
        while path != "/":
            path, name = os.path.split(path)
            self.budget.spend_chars(len(path))
            seen = path in self._folders
            self._folders.setdefault(path, set()).add(name)
            if seen:
                return

    def _is_gone(self, path: str) -> bool:
        while self._gone and path:
            if path in self._gone:
                return True
            self.budget.spend(0.2)
            path = path.rpartition("/")[0]
        return False

    def _text_on_disk(self, path: str) -> str:
        if path not in self._texts:
            self.budget.spend(4 * _STEPS_PER_LOOK + path.count("/"))
            self._texts[path] = _read(path)
        return self.budget.pay_for(self._texts[path])


def is_device(path: str) -> bool:
    return path.startswith("/dev/") and not path.startswith("/dev/shm/")


def _read(path: str) -> str:
    from ..system import documents  # these two would double the time that loading the guard takes
    from ..tree.credentials import is_credential

    try:
        real = os.path.realpath(path)
        if is_credential(path) or is_credential(real) or not os.path.isfile(real):
            return UNKNOWN
        data = documents.read_bytes(Path(real), path, FILE_BYTES)
    except (BadFile, OSError, ValueError):
        return UNKNOWN
    return UNKNOWN if data is None else data.decode(errors="surrogateescape")


def _content(text: str) -> str | None:
    try:
        text.encode()
    except UnicodeEncodeError:
        return None
    return text if is_known(text) else None


def _kind_on_disk(path: str, follow: bool) -> EntryKind | None:
    try:
        mode = os.stat(path, follow_symlinks=follow).st_mode
    except (OSError, ValueError):
        return None
    kinds = {
        stat.S_IFREG: EntryKind.FILE,
        stat.S_IFDIR: EntryKind.FOLDER,
        stat.S_IFLNK: EntryKind.LINK,
    }
    return kinds.get(stat.S_IFMT(mode), EntryKind.SPECIAL)


def _kind_of_entry(entry: os.DirEntry[str]) -> EntryKind:
    if entry.is_symlink():
        return EntryKind.LINK
    return (
        EntryKind.FOLDER
        if entry.is_dir()
        else EntryKind.FILE
        if entry.is_file()
        else EntryKind.SPECIAL
    )
