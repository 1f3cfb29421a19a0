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
_STEPS_PER_STAT = 5


class EntryKind(Enum):
    """The values are the letters of `find -type`."""

    FILE = "f"
    FOLDER = "d"
    LINK = "l"
    SPECIAL = "p"


_KINDS_BY_MODE = {
    stat.S_IFREG: EntryKind.FILE,
    stat.S_IFDIR: EntryKind.FOLDER,
    stat.S_IFLNK: EntryKind.LINK,
}


def resolve(cwd: str, name: str) -> str:
    """Return the absolute path, or UNKNOWN if it cannot be known or no file can have it."""
    path = os.path.join(cwd, name)
    if not name or not is_known(path) or "\0" in path or len(path) > PATH_CHARS:
        return UNKNOWN
    try:
        os.fsencode(path)
    except UnicodeEncodeError:
        return UNKNOWN
    return "/" + os.path.normpath(path).lstrip("/")


def is_device(path: str) -> bool:
    return path.startswith("/dev/") and not path.startswith("/dev/shm/")


class Disk:
    def __init__(self, script_tools: Mapping[str, ScriptTool]) -> None:
        self.script_tools = script_tools  # the host's tools that Python code can call
        self.budget = Budget()
        self.sweeping = False
        self.staged = False  # git may track files that it did not track before the call
        self._ignoring_changes = False
        self._written: dict[str, str] = {}  # each file with its new text
        self._folders: dict[str, set[str]] = {}  # each with the names that were put in it
        self._removed: dict[str, None] = {}  # a set that keeps its order
        self._written_singly: set[str] = set()  # not in a sweep
        self._real_texts: dict[str, str] = {}  # what has been read from the real disk

    @contextmanager
    def sweep(self, many: bool = True) -> Iterator[None]:
        """Work on many files in turn. Most stay as they were, so only sure changes count."""
        was_sweeping = self.sweeping
        self.sweeping = was_sweeping or many
        try:
            yield
        finally:
            self.sweeping = was_sweeping

    @contextmanager
    def doubt(self) -> Iterator[None]:
        """Work under a condition that cannot be known.

        In a sweep, that condition is what picks the files, so no change made under it counts.
        """
        was_ignoring = self._ignoring_changes
        self._ignoring_changes = was_ignoring or self.sweeping
        try:
            yield
        finally:
            self._ignoring_changes = was_ignoring

    def find_kind(self, path: str, follow: bool = True) -> EntryKind | None:
        """Return what is at the path, if anything. With `follow`, a link counts as its target."""
        self.budget.spend(_STEPS_PER_STAT)
        if not is_known(path):
            return None
        if not self._is_removed(path):
            real_kind = _find_real_kind(path, follow)
            if real_kind:
                return real_kind
        if path in self._written:
            return EntryKind.FILE
        if path in self._folders:
            return EntryKind.FOLDER
        return None

    def exists(self, path: str, follow: bool = True) -> bool:
        return self.find_kind(path, follow) is not None

    def is_folder(self, path: str, follow: bool = True) -> bool:
        return self.find_kind(path, follow) is EntryKind.FOLDER

    def is_link(self, path: str) -> bool:
        return self.find_kind(path, follow=False) is EntryKind.LINK

    def is_written(self, path: str) -> bool:
        return path in self._written

    def is_empty(self, path: str) -> bool:
        if path in self._written:
            return not self._written[path]
        try:
            return os.lstat(path).st_size == 0
        except (OSError, ValueError):
            return False

    def list_entries(self, folder: str) -> dict[str, EntryKind]:
        """Return what a folder holds, in order of name. Links are not followed."""
        entries = {}
        for name in self._folders.get(folder, ()):
            is_file = os.path.join(folder, name) in self._written
            entries[name] = EntryKind.FILE if is_file else EntryKind.FOLDER
        self.budget.spend(_STEPS_PER_STAT + len(entries))
        if is_known(folder) and not self._is_removed(folder):
            with suppress(OSError, ValueError):  # the call may have made it, or it is no folder
                self._add_real_entries(folder, entries)
        return dict(sorted(entries.items()))

    def read(self, path: str) -> str:
        if path in self._written:
            return self.budget.pay_for(self._written[path])
        if path == os.devnull:
            return ""
        if not is_known(path) or self._is_removed(path):
            return UNKNOWN
        if path not in self._real_texts:
            self.budget.spend(4 * _STEPS_PER_STAT + path.count("/"))
            self._real_texts[path] = _read_real_file(path)
        return self.budget.pay_for(self._real_texts[path])

    def write(self, path: str, text: str) -> None:
        if not is_known(path) or is_device(path):
            return
        kind = self.find_kind(path)
        if kind in (EntryKind.FOLDER, EntryKind.SPECIAL):
            return
        may_stay_the_same = self.sweeping and kind is not None and not is_known(text)
        if not self._ignoring_changes and not may_stay_the_same:
            self._written[path] = self.budget.pay_for(text)
        elif path in self._written:
            self._written[path] = UNKNOWN
        else:
            return
        if not self.sweeping:
            self._written_singly.add(path)
        self._add_to_parents(path)

    def append(self, path: str, text: str) -> None:
        if self.exists(path):
            text = self.read(path) + text
        self.write(path, text)

    def replace(self, path: str, text: str) -> None:
        """Put a new file at the path. Unlike a write, this does not go through a link."""
        if self.is_link(path):
            self.remove(path)
        else:
            self.write(path, text)

    def make_folder(self, path: str) -> None:
        if is_known(path) and not self.exists(path):
            self._folders[path] = set()
            self._add_to_parents(path)

    def remove(self, path: str) -> None:
        if self._ignoring_changes or not self.exists(path, follow=False):
            return
        self._removed[path] = None
        self._folders.get(os.path.dirname(path), set()).discard(os.path.basename(path))
        waiting = [path]
        for current in waiting:
            self._written.pop(current, None)
            waiting.extend(os.path.join(current, name) for name in self._folders.pop(current, ()))

    def list_effects(self, call_text: str) -> list[Effect]:
        """Return the end result. A file left as it was counts only if the call singles it out."""
        effects = []
        for path in self._removed:
            if path not in self._written and _find_real_kind(path, follow=False):
                effects.append(Effect(Action.REMOVE, Path(path)))
        for path, text in self._written.items():
            if not self._is_unchanged(path, text) or self._is_singled_out(path, call_text):
                effects.append(Effect(Action.WRITE, Path(path), _to_content(text)))
        return effects

    def _is_singled_out(self, path: str, call_text: str) -> bool:
        return path in self._written_singly and os.path.basename(path) in call_text

    def _is_unchanged(self, path: str, text: str) -> bool:
        if not is_known(text):
            return False
        if path in self._real_texts:
            return self._real_texts[path] == text
        try:
            size = len(text.encode(errors="surrogateescape"))
            return os.stat(path).st_size == size and _read_real_file(path) == text
        except (OSError, ValueError):
            return False

    def _is_removed(self, path: str) -> bool:
        """Tell whether the call has removed the path, or a folder above it."""
        while self._removed and path:
            if path in self._removed:
                return True
            self.budget.spend(0.2)
            path = path.rpartition("/")[0]
        return False

    def _add_real_entries(self, folder: str, entries: dict[str, EntryKind]) -> None:
        with os.scandir(folder) as listing:
            for entry in listing:
                self.budget.spend()
                if entry.path not in self._removed:
                    entries[entry.name] = _classify_entry(entry)

    def _add_to_parents(self, path: str) -> None:
        while path != "/":
            path, name = os.path.split(path)
            self.budget.spend_chars(len(path))
            was_recorded = path in self._folders
            self._folders.setdefault(path, set()).add(name)
            if was_recorded:
                return


def _read_real_file(path: str) -> str:
    from ..system import documents  # these two would double the time that loading the guard takes
    from ..tree.credentials import is_credential

    try:
        real_path = os.path.realpath(path)
        if is_credential(path) or is_credential(real_path) or not os.path.isfile(real_path):
            return UNKNOWN
        data = documents.read_bytes(Path(real_path), path, FILE_BYTES)
    except (BadFile, OSError, ValueError):
        return UNKNOWN
    if data is None:
        return UNKNOWN
    return data.decode(errors="surrogateescape")


def _to_content(text: str) -> str | None:
    try:
        text.encode()
    except UnicodeEncodeError:
        return None
    return text if is_known(text) else None


def _find_real_kind(path: str, follow: bool) -> EntryKind | None:
    try:
        mode = os.stat(path, follow_symlinks=follow).st_mode
    except (OSError, ValueError):
        return None
    return _KINDS_BY_MODE.get(stat.S_IFMT(mode), EntryKind.SPECIAL)


def _classify_entry(entry: os.DirEntry[str]) -> EntryKind:
    if entry.is_symlink():
        return EntryKind.LINK
    if entry.is_dir():
        return EntryKind.FOLDER
    if entry.is_file():
        return EntryKind.FILE
    return EntryKind.SPECIAL
