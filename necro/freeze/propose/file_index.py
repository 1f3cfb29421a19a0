"""A project's files, indexed once, and the careful reading of them."""

import posixpath
import shlex
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from ... import limits
from ...contracts import pins
from ...contracts.patterns import escape_path
from ...errors import BadFile
from ...system import documents
from ...tree.credentials import is_credential

SOURCE_BYTES = 1 * limits.MIB  # a larger source file is generated, and tells us nothing
SOURCE_READS = 5000  # files whose text one question may look at

# Folders whose tests and manifests are not the project's own.
_ASIDE = frozenset(
    """
    node_modules bower_components site-packages vendor _vendor vendored third_party third-party
    thirdparty 3rdparty example examples _examples fixture fixtures __fixtures__
    testdata test_data test-data dist
    """.split()  # noqa: SIM905
)
# The same at the top of a project. Further down, such a name may well be a package's.
ASIDE_AT_THE_TOP = frozenset(
    {"sample", "samples", "template", "templates", "build", "bench", "benchmark", "benchmarks"}
)
_T = TypeVar("_T")


class FileIndex:
    def __init__(self, root: Path, paths: Collection[str]) -> None:
        self.root = root
        self.notes: list[str] = []
        self._paths = sorted(paths)
        self._files = frozenset(paths)
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._by_folder: dict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            folder, _, name = path.rpartition("/")
            self._by_name[name].append(folder)
            self._by_folder[folder].append(path)
        self._documents: dict[str, Any] = {}

    def has(self, path: str) -> bool:
        return path in self._files

    def is_folder(self, folder: str) -> bool:
        start, end = self._span(folder)
        return start < end

    def under(self, folder: str, suffixes: str | tuple[str, ...] = "") -> list[str]:
        start, end = self._span(folder)
        return [path for path in self._paths[start:end] if path.endswith(suffixes)]

    def directly_in(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    def folders_with(self, *names: str) -> set[str]:
        return {folder for name in names for folder in self._by_name.get(name, ())}

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def text(self, path: str) -> str:
        """Source text to search. Empty for what is absent, huge, unreadable or a credential."""
        if not self.has(path) or is_credential(path):
            return ""
        try:
            data = documents.read_bytes(self.root / path, path, SOURCE_BYTES) or b""
        except BadFile:
            return ""
        try:
            return documents.decode(data, path)
        except BadFile:
            return data.decode(errors="replace")

    def field(self, path: str, *keys: str) -> Any:
        """A value in a JSON, TOML or INI manifest, or None. A damaged manifest leaves a note."""
        if path not in self._documents:
            self._documents[path] = self._parse(path)
        return next(
            (value for _, value in pins.find_values(self._documents[path], list(keys))), None
        )

    def table(self, path: str, *keys: str) -> dict[str, Any]:
        value = self.field(path, *keys)
        return value if isinstance(value, dict) else {}

    def _parse(self, path: str) -> Any:
        if not self.has(path):
            return None
        try:
            data = documents.read_bytes(self.root / path, path)
            return None if data is None else pins.parse_fields(path, data)
        except BadFile as error:
            self.note(f"{path} {error.problem} It was not used; mend it and freeze again.")
            return None

    def _span(self, folder: str) -> tuple[int, int]:
        if not folder:
            return 0, len(self._paths)
        # "0" is the character after "/".
        return bisect_left(self._paths, folder + "/"), bisect_left(self._paths, folder + "0")


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def within(folder: str, pattern: str) -> str:
    """A pattern or pin, moved into a folder whose name may hold wildcard characters."""
    return join(escape_path(folder).removeprefix("/") if folder else "", pattern)


def relative(path: str, folder: str) -> str:
    """`path` as seen from `folder`, which holds it."""
    return path[len(folder) + 1 :] if folder else path


def resolve(folder: str, word: str) -> str | None:
    """The root-relative path that a word names from `folder`, or None if it leaves the project."""
    path = posixpath.normpath(posixpath.join(folder, word))
    if path.startswith(("/", "~")) or path.split("/")[0] == "..":
        return None
    return "" if path == "." else path


def above(path: str) -> Iterator[str]:
    """The folders that hold a path, nearest first, ending with the root."""
    while path:
        path = folder_of(path)
        yield path


def nearest(path: str, folders: Collection[str]) -> str | None:
    return next((folder for folder in above(path) if folder in folders), None)


def aside_folder(path: str, base: str = "") -> str | None:
    """The outermost folder below `base` that makes a file an example, fixture or vendored code."""
    parts = relative(path, base).split("/")[:-1]
    for depth, part in enumerate(parts):
        if (
            part in _ASIDE
            or part.startswith((".", "{{"))
            or (part in ASIDE_AT_THE_TOP and not depth)
        ):
            # In src/app/examples/tests or com/example, the word is just a package's name.
            is_package_name = "src" in parts[:depth] and "vendor" not in part
            if not is_package_name:
                return join(base, "/".join(parts[: depth + 1]))
    return None


def grouped(paths: Iterable[str], key: Callable[[str], _T | None]) -> dict[_T, list[str]]:
    groups: dict[_T, list[str]] = defaultdict(list)
    for path in paths:
        if (group := key(path)) is not None:
            groups[group].append(path)
    return dict(groups)


def unique(items: Iterable[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(items))


def strings(value: Any) -> list[str]:
    """A setting that may be a list of text, or text with a word, perhaps quoted, for each entry."""
    if isinstance(value, str):
        try:
            return shlex.split(value)
        except ValueError:
            return value.split()
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []
