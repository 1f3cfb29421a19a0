"""Finds the project file that an import names."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from ..base import SourceTree
from ..memo import cache_on_tree
from .scanner import scan
from .statements import split_commas
from .tokens import Tokens, get_text, read_string

_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".json", ".vue")
_WRITTEN_FOR = {".js": (".ts", ".tsx"), ".jsx": (".tsx",), ".mjs": (".mts",), ".cjs": (".cts",)}
_CONFIG_NAME = re.compile(r"[jt]sconfig(\..+)?\.json")
_BUILT_FOLDER = re.compile(r"^(\./)?(dist|build|lib|out)/((esm|cjs|es)/)?")
_LONGEST_EXTENDS = 8


def resolve_import(tree: SourceTree, importer: str, source: str) -> str | None:
    """Return the file that a module's name means, or None if it is not in the project."""
    return _get_resolver(tree).resolve(posixpath.dirname(importer), source.partition("?")[0])


@cache_on_tree
def _get_resolver(tree: SourceTree) -> "_Resolver":
    return _Resolver(tree)


class _Resolver:
    def __init__(self, tree: SourceTree) -> None:
        self.tree = tree
        self.paths = frozenset(tree.paths)
        self.settings: dict[str, dict[str, Any]] = {}
        self.resolved: dict[tuple[str, str], str | None] = {}

    def resolve(self, folder: str, source: str) -> str | None:
        if (folder, source) not in self.resolved:
            found = filter(None, map(self._find_module, self._list_candidates(folder, source)))
            self.resolved[folder, source] = next(found, None)
        return self.resolved[folder, source]

    def _list_candidates(self, folder: str, source: str) -> Iterator[str]:
        if source.partition("/")[0] in (".", ".."):
            yield posixpath.join(folder, source)
            return
        if not source or source.startswith("node:"):
            return
        for parent in _list_parents(folder):
            for config in self._configs.get(parent, ()):
                yield from self._apply_config(config, source)
            if source.startswith("#"):
                imports = self._read(posixpath.join(parent, "package.json")).get("imports")
                yield from _apply_patterns(parent, imports, source)
        yield from self._list_in_package(source)
        if source.startswith(("@/", "~/")):
            yield from self._match_tail(folder, source[2:])

    def _find_module(self, path: str) -> str | None:
        if not path.endswith(("/", ".")) and (found := self._find_file(path)):
            return found
        main = self._read(posixpath.normpath(f"{path}/package.json")).get("main")
        entries = [
            *_list_strings(main),
            *(f"{name}/index" for name in _list_strings(main)),
            "index",
        ]
        return next(filter(None, (self._find_file(f"{path}/{name}") for name in entries)), None)

    def _find_file(self, path: str) -> str | None:
        files = _list_file_names(posixpath.normpath(path))
        return next((file for file in files if file in self.paths), None)

    def _read(self, path: str) -> dict[str, Any]:
        """Return the object in a JSON file, which may have comments and final commas."""
        if path not in self.paths:
            return {}
        if path not in self.settings:
            tokens = scan(path, self.tree.read_text(path)).tokens
            self.settings[path] = _as_table(_read_value(tokens))
        return self.settings[path]

    @cached_property
    def _configs(self) -> dict[str, list[str]]:
        by_folder: dict[str, list[str]] = {}
        for name in sorted(filter(_CONFIG_NAME.fullmatch, self.tree.paths_by_name), key=len):
            for path in self.tree.paths_by_name[name]:
                by_folder.setdefault(posixpath.dirname(path), []).append(path)
        return by_folder

    @cached_property
    def _packages(self) -> dict[str, str]:
        """The folder of each package, by name. Of two with one name, the outer one counts."""
        manifests = self.tree.paths_by_name.get("package.json", [])
        return {
            name: posixpath.dirname(path)
            for path in sorted(manifests, key=lambda path: (path.count("/"), path), reverse=True)
            if "node_modules/" not in path
            for name in _list_strings(self._read(path).get("name"))
        }

    def _apply_config(self, config: str, source: str) -> Iterator[str]:
        options: dict[str, tuple[str, Any]] = {}  # each with the folder of the file that sets it
        waiting = [config]
        for _ in range(_LONGEST_EXTENDS):
            if not waiting:
                break
            path = waiting.pop()
            folder = posixpath.dirname(path)
            for key, value in _as_table(self._read(path).get("compilerOptions")).items():
                options.setdefault(key, (folder, value))
            for parent in _list_strings(self._read(path).get("extends")):
                places = [posixpath.join(folder, parent), *self._list_in_package(parent)]
                waiting += [*filter(None, map(self._find_file, places))][:1]
        folder, base_url = options.get("baseUrl", ("", None))
        bases = [posixpath.join(folder, base) for base in _list_strings(base_url)]
        folder, patterns = options.get("paths", ("", None))
        yield from _apply_patterns([*bases, folder][0], patterns, source)
        yield from (posixpath.join(base, source) for base in bases)

    def _list_in_package(self, source: str) -> Iterator[str]:
        parts = source.split("/")
        length = 1 + source.startswith("@")
        folder = self._packages.get("/".join(parts[:length]))
        if folder is None:
            return
        manifest = self._read(posixpath.join(folder, "package.json"))
        inner = "/".join([".", *parts[length:]])
        exports = manifest.get("exports")
        if not any(key.startswith(".") for key in _as_table(exports)):
            exports = {".": exports}
        entries = list(_apply_patterns("", exports, inner))
        if inner == ".":
            entries += _list_strings([manifest.get(key) for key in ("source", "module", "main")])
        # What a manifest names is often built, and then only its source is in the project.
        sources = [_BUILT_FOLDER.sub("src/", entry) for entry in entries]
        for entry in [*entries, *sources, inner, f"src/{inner}"]:
            yield posixpath.join(folder, entry)

    def _match_tail(self, folder: str, tail: str) -> list[str]:
        """Return the only file that ends so, in the innermost folder that has any."""
        matches = [
            path
            for name in [*_list_file_names(tail), *_list_file_names(f"{tail}/index")]
            for path in self.tree.paths_by_name.get(posixpath.basename(name), ())
            if f"/{path}".endswith(f"/{name}")
        ]
        for parent in _list_parents(folder):
            is_package = not parent or f"{parent}/package.json" in self.paths
            inside = [path for path in matches if not parent or path.startswith(f"{parent}/")]
            if is_package and len(inside) == 1:
                return inside
        return []


def _list_file_names(path: str) -> list[str]:
    stem, ending = posixpath.splitext(path)
    typed = [stem + other for other in _WRITTEN_FOR.get(ending, ())]
    return [path, *typed, *(path + other for other in _ENDINGS)]


def _list_parents(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder.rpartition("/")[0]
    yield ""


def _apply_patterns(folder: str, patterns: object, source: str) -> Iterator[str]:
    """Yield what a table such as {"@/*": ["src/*"]} makes of a name, the closest match first."""
    table = _as_table(patterns)
    for pattern in sorted(table, key=lambda key: ("*" in key, -key.find("*"))):
        before, star, after = pattern.partition("*")
        if source == pattern or (star and source.startswith(before) and source.endswith(after)):
            middle = source.removeprefix(before).removesuffix(after)
            for target in _list_strings(table[pattern]):
                yield posixpath.join(folder, target.replace("*", middle, 1))


def _list_strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [inner for condition, inner in value.items() if condition != "types"]
    if isinstance(value, list):
        return [text for inner in value for text in _list_strings(inner)]
    return [value] if isinstance(value, str) else []


def _as_table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _read_value(tokens: Tokens) -> object:
    if not tokens:
        return None
    items = split_commas(tokens[0].children)
    if tokens[0].text == "[":
        return [_read_value(item) for item in items]
    if tokens[0].text == "{":
        entries = [item for item in items if get_text(item, 1) == ":"]
        return {read_string(entry[0]) or "": _read_value(entry[2:]) for entry in entries}
    return read_string(tokens[0])
