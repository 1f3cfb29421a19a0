"""A project's files, indexed once and read within bounds, with helpers for root-relative paths."""

import posixpath
import shlex
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

from ... import limits
from ...contracts import pins
from ...contracts.patterns import escape_path
from ...errors import BadFile
from ...system import documents
from ...tree.credentials import is_credential

MAX_SOURCE_BYTES = 1 * limits.MIB  # a larger source file is generated, and tells us nothing
MAX_SOURCE_READS = 5000  # files whose text is read to answer one question

# Side folders are those whose tests and manifests are not the project's own.
_SIDE_FOLDERS = frozenset(
    """
    node_modules bower_components site-packages vendor _vendor vendored third_party third-party
    thirdparty 3rdparty example examples _examples fixture fixtures __fixtures__
    testdata test_data test-data dist
    """.split()  # noqa: SIM905
)
# These count only at the top of a project. Further down, such a name may well be a package's.
TOP_SIDE_FOLDERS = frozenset(
    {"sample", "samples", "template", "templates", "build", "bench", "benchmark", "benchmarks"}
)
_T = TypeVar("_T")


class FileIndex:
    def __init__(self, root: Path, paths: Collection[str]) -> None:
        self.root = root
        self.notes: list[str] = []  # sentences for the user
        self._paths = sorted(paths)
        self._files = frozenset(paths)
        self._folders_by_name: dict[str, list[str]] = defaultdict(list)
        self._paths_by_folder: dict[str, list[str]] = defaultdict(list)
        for path in self._paths:
            folder, _, name = path.rpartition("/")
            self._folders_by_name[name].append(folder)
            self._paths_by_folder[folder].append(path)
        self._documents: dict[str, Any] = {}
        self._answers: dict[object, Any] = {}

    def has(self, path: str) -> bool:
        return path in self._files

    def is_folder(self, folder: str) -> bool:
        start, end = self._find_span(folder)
        return start < end

    def list_under(self, folder: str, suffixes: str | tuple[str, ...] = "") -> list[str]:
        start, end = self._find_span(folder)
        return [path for path in self._paths[start:end] if path.endswith(suffixes)]

    def list_directly_in(self, folder: str) -> list[str]:
        return self._paths_by_folder.get(folder, [])

    def find_folders_with(self, *names: str) -> set[str]:
        return {folder for name in names for folder in self._folders_by_name.get(name, ())}

    def find_name_upwards(self, cwd: str, names: Collection[str]) -> str | None:
        """Return the first of these file names that `cwd` holds, or else a folder above it."""
        for folder in (cwd, *walk_up(cwd)):
            for name in names:
                if self.has(join(folder, name)):
                    return name
        return None

    def remember(self, question: Callable[..., _T], *arguments: str) -> _T:
        """Return question(self, *arguments), which is worked out only once."""
        key = question, arguments
        if key not in self._answers:
            self._answers[key] = question(self, *arguments)
        return cast(_T, self._answers[key])

    def add_note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def read_text(self, path: str) -> str:
        """Return a file's text, or "" if it is absent, huge, unreadable or a credential."""
        if not self.has(path) or is_credential(path):
            return ""
        try:
            data = documents.read_bytes(self.root / path, path, MAX_SOURCE_BYTES) or b""
        except BadFile:
            return ""
        try:
            return documents.decode(data, path)
        except BadFile:
            return data.decode(errors="replace")

    def read_field(self, path: str, *keys: str) -> Any:
        """Return a value in a JSON, TOML or INI file, or None. A damaged file leaves a note."""
        if path not in self._documents:
            self._documents[path] = self._parse(path)
        values = (value for _, value in pins.find_values(self._documents[path], list(keys)))
        return next(values, None)

    def read_table(self, path: str, *keys: str) -> dict[str, Any]:
        value = self.read_field(path, *keys)
        return value if isinstance(value, dict) else {}

    def _parse(self, path: str) -> Any:
        if not self.has(path):
            return None
        try:
            data = documents.read_bytes(self.root / path, path)
            return None if data is None else pins.parse_fields(path, data)
        except BadFile as error:
            self.add_note(f"{path} {error.problem} It was not used; mend it and freeze again.")
            return None

    def _find_span(self, folder: str) -> tuple[int, int]:
        if not folder:
            return 0, len(self._paths)
        # "0" is the character after "/".
        return bisect_left(self._paths, folder + "/"), bisect_left(self._paths, folder + "0")


def get_name(path: str) -> str:
    return path.rpartition("/")[2]


def get_folder(path: str) -> str:
    return path.rpartition("/")[0]


def join(folder: str, name: str) -> str:
    if folder and name:
        return f"{folder}/{name}"
    return folder or name


def join_pattern(folder: str, pattern: str) -> str:
    """Move a pattern or a pin into a folder, whose name may hold wildcard characters."""
    if not folder:
        return pattern
    return join(escape_path(folder).removeprefix("/"), pattern)


def make_relative(path: str, folder: str) -> str:
    """Return `path` as seen from `folder`, which holds it."""
    return path[len(folder) + 1 :] if folder else path


def resolve(folder: str, word: str) -> str | None:
    """Return the root-relative path that a word names from `folder`, or None if it is outside."""
    path = posixpath.normpath(posixpath.join(folder, word))
    if path.startswith(("/", "~")) or path.split("/")[0] == "..":
        return None
    return "" if path == "." else path


def walk_up(path: str) -> Iterator[str]:
    """Yield the folders that hold a path, nearest first, ending with the root."""
    while path:
        path = get_folder(path)
        yield path


def find_nearest(path: str, folders: Collection[str]) -> str | None:
    """Return the innermost of `folders` that holds a path."""
    return next((folder for folder in walk_up(path) if folder in folders), None)


def find_side_folder(path: str, base: str = "") -> str | None:
    """Return the outermost folder below `base` that makes a file an example, fixture or copy."""
    parts = make_relative(path, base).split("/")[:-1]
    for depth, part in enumerate(parts):
        if (
            part in _SIDE_FOLDERS
            or part.startswith((".", "{{"))
            or (part in TOP_SIDE_FOLDERS and depth == 0)
        ):
            # In src/app/examples/tests or com/example, the word is just a package's name.
            is_package_name = "src" in parts[:depth] and "vendor" not in part
            if not is_package_name:
                return join(base, "/".join(parts[: depth + 1]))
    return None


def group_by(paths: Iterable[str], key: Callable[[str], _T | None]) -> dict[_T, list[str]]:
    """Group paths by their key, and leave out those whose key is None."""
    groups: dict[_T, list[str]] = defaultdict(list)
    for path in paths:
        group = key(path)
        if group is not None:
            groups[group].append(path)
    return dict(groups)


def deduplicate(items: Iterable[_T]) -> tuple[_T, ...]:
    return tuple(dict.fromkeys(items))


def to_strings(setting: Any) -> list[str]:
    """Return the entries of a setting that is a list, or text with a shell word for each entry."""
    if isinstance(setting, list):
        return [entry for entry in setting if isinstance(entry, str)]
    if not isinstance(setting, str):
        return []
    try:
        return shlex.split(setting)
    except ValueError:
        return setting.split()
