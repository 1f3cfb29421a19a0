"""Finds the settings that the linters of a command read, and pins them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ....contracts import pins
from ....contracts.patterns import escape_path
from ....errors import BadFile
from ....system import documents
from .. import globs, packages
from ..file_index import FileIndex, get_folder, get_name, join, join_pattern, resolve, walk_up
from ..trace import Step, Trace
from .table import BY_PROGRAM, Linter

_SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")
_OMITTED_SUFFIXES = ("", ".json", *_SCRIPT_SUFFIXES, "/index.js")
_IMPORT = re.compile(r"""\b(?:from|import|require|resolve)[ (]*["']([^"'\n]+)["']""")
_WORD = re.compile(r"[\w@./-]+")
# Linters read these too, but honest work changes them all the time.
_ALWAYS_FREE = (".gitignore",)


def list_pins(index: FileIndex, traced: Trace) -> list[str]:
    """Return pins for the settings of each linter that a command starts, present or not."""
    found: list[str] = []
    for previous, step in pairwise([Step("", (), ""), *traced.steps]):
        if linter := BY_PROGRAM.get(step.program):
            found += _SettingsSearch(index, linter).list_pins(step)
            if previous.program == "python":  # with -m, a module in this folder would stand in
                stand_ins = (f"{step.program}.py", f"{step.program}/__main__.py")
                found += [join_pattern(step.cwd, name) for name in stand_ins]
    return found


class _SettingsSearch:
    def __init__(self, index: FileIndex, linter: Linter) -> None:
        self._index = index
        self._linter = linter
        self._names = [place.partition("#")[0] for place in linter.places]
        self._has_usual_name = globs.compile_names(self._names)

    def list_pins(self, step: Step) -> Iterator[str]:
        waiting = list(self._find_named_files(step))
        if not self._linter.fields:
            yield from self._pin_usual_places(step.cwd)
            waiting += self._find_usual_files(step.cwd)
        elif not waiting:
            # Only the nearest file is read. A new one that is nearer needs no field to hide it.
            for path in (join(top, self._names[0]) for top in (step.cwd, *walk_up(step.cwd))):
                if self._index.has(path):
                    waiting.append(path)
                    break
                yield escape_path(path)
        visited = set()
        while waiting:
            path = waiting.pop(0)
            if path not in visited and get_name(path) not in _ALWAYS_FREE:
                visited.add(path)
                yield from self._pin_file(path, step.cwd)
                waiting += self._find_linked_files(path)

    def _pin_usual_places(self, cwd: str) -> Iterator[str]:
        for folder in (cwd, *walk_up(cwd)):
            prefix = "**/" if folder == cwd and self._linter.is_nested else ""
            yield from (join_pattern(folder, prefix + place) for place in self._linter.places)

    def _find_usual_files(self, cwd: str) -> list[str]:
        paths = [path for top in (cwd, *walk_up(cwd)) for path in self._index.list_directly_in(top)]
        if self._linter.is_nested:
            paths += self._index.list_under(cwd)
        return list(filter(self._has_usual_name, paths))

    def _pin_file(self, path: str, cwd: str) -> list[str]:
        """Return what one file needs, beyond the pins on the usual places."""
        fields = self._linter.fields or self._list_shared_fields(path)
        if fields and self._index.remember(_parse, path) is None:  # such as a template
            return [escape_path(path)]
        if not self._linter.fields and self._is_in_usual_place(path, cwd):
            return []
        return [f"{escape_path(path)}#{field}" for field in fields] or [escape_path(path)]

    def _list_shared_fields(self, path: str) -> list[str]:
        """Return the linter's fields in a file that serves other tools too."""
        prefix = f"{get_name(path)}#"
        places = self._linter.places
        return [place.removeprefix(prefix) for place in places if place.startswith(prefix)]

    def _is_in_usual_place(self, path: str, cwd: str) -> bool:
        is_below = self._linter.is_nested and cwd in walk_up(path)
        return self._has_usual_name(path) and (is_below or get_folder(path) in (cwd, *walk_up(cwd)))

    def _find_named_files(self, step: Step) -> Iterator[str]:
        words = [part for word in step.arguments for part in word.split("=", 1)]
        names = [value for flag, value in pairwise(words) if flag in self._linter.flags]
        if "-b" in self._linter.flags and not {"-b", "--build"}.isdisjoint(words):
            names = words  # tsc builds any number of projects
        for name in names:
            yield from self._find_files(resolve(step.cwd, name))

    def _find_linked_files(self, path: str) -> Iterator[str]:
        for name in self._list_links(path):
            # To ruff and mypy a bare name is a file. To the others, it is a package.
            if name.startswith(".") or not path.endswith(_SCRIPT_SUFFIXES):
                yield from self._find_files(resolve(get_folder(path), name))
            yield from self._find_in_workspace(name, get_folder(path))

    def _list_links(self, path: str) -> list[str]:
        text = self._index.read_text(path)
        if path.endswith(_SCRIPT_SUFFIXES):
            extended = re.findall(r"\bextends\b[\"']?\s*[:(]\s*(\[[^\]]{0,4000}|.{0,400})", text)
            return [*_IMPORT.findall(text), *_WORD.findall(" ".join(extended))]
        if not path.endswith((".json", ".jsonc", ".toml", ".ini", ".cfg")):
            return re.findall(r"\.\.?/[\w./-]+", text) if ".eslintrc" in path else []
        document = self._index.remember(_parse, path)
        fields = self._list_shared_fields(path) or [""]
        keys = (pins.Pin(path, field).keys for field in fields)
        values = [value for field in keys for _, value in pins.find_values(document, field)]
        return list(_collect_strings(values, self._linter.links))

    def _find_in_workspace(self, name: str, folder: str) -> Iterator[str]:
        """Yield the files that a name such as @shop/config/base stands for in the workspace."""
        workspace = self._index.remember(packages.find_workspace, folder)
        for member in self._index.remember(packages.list_members, workspace):
            manifest = join(member, packages.MANIFEST)
            package = self._index.read_field(manifest, "name")
            if not isinstance(package, str) or not f"{name}/".startswith(f"{package}/"):
                continue
            inner = "." + name.removeprefix(package)
            exported = self._index.read_field(manifest, "exports", inner)
            if inner == "." and not exported:
                exported = [self._index.read_field(manifest, key) for key in ("exports", "main")]
            for target in [*_WORD.findall(str(exported)), inner]:
                yield from self._find_files(resolve(member, target))

    def _find_files(self, path: str | None) -> list[str]:
        """Return the file of this name, with or without its suffix, or the settings in a folder."""
        if path is None:
            return []
        in_folder = list(filter(self._has_usual_name, self._index.list_directly_in(path)))
        if self._linter.fields:  # beside a tsconfig, code of the same name is no setting
            return in_folder or list(filter(self._index.has, (path, f"{path}.json")))[:1]
        spellings = (path + suffix for suffix in _OMITTED_SUFFIXES)
        return [*list(filter(self._index.has, spellings))[:1], *in_folder]


def _parse(index: FileIndex, path: str) -> Any:
    """Return a file's fields, or None if a pin could not read them."""
    try:
        return pins.parse_fields(path, documents.read_bytes(index.root / path, path) or b"")
    except BadFile:
        return None


def _collect_strings(node: Any, keys: tuple[str, ...], is_wanted: bool = False) -> Iterator[str]:
    """Yield the text under these keys, at any depth. Commas part the entries of an INI list."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _collect_strings(value, keys, key in keys)
    elif isinstance(node, list):
        for item in node:
            yield from _collect_strings(item, keys, is_wanted)
    elif isinstance(node, str) and is_wanted:
        yield from (entry.strip() for entry in node.split(","))
