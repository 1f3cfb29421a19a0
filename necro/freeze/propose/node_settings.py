"""Where each JavaScript runner looks for settings, and the files that those settings name.

Throughout, `loaded` are the files that the command itself names, its config among them.
"""

import json
import re
from collections.abc import Collection, Iterator

from ...contracts.patterns import escape_path
from . import globs
from .file_index import FileIndex, get_folder, join, join_pattern, resolve, walk_up
from .packages import MANIFEST, list_members
from .trace import find_module_file

_PLACES = {
    "jest": ("jest.config.*", "package.json#jest", "__mocks__"),
    "vitest": ("vitest.config.*", "vitest.workspace.*", "vitest.projects.*", "vite.config.*"),
    "mocha": (".mocharc.*", "package.json#mocha"),
    "node": ("node.config.json",),
    "nyc": (".nycrc*", "nyc.config.*", "package.json#nyc"),
    "c8": (".c8rc*", ".nycrc*", "package.json#c8"),
    "ava": ("ava.config.*", "package.json#ava"),
    "tap": (".taprc", "package.json#tap"),
    "karma": ("karma.conf.*",),
    "playwright": ("playwright.config.*",),
}
TOOLS = tuple(_PLACES)
_SEARCH_UPWARDS = frozenset({"vitest", "mocha"})
_LOADING_KEYS = (
    r"setupFiles\w*|global(?:Setup|Teardown)|reporters?|(?:testE|e)nvironment|testRunner|runner"
    r"|preset|resolver|require|file|import|loader|extends|snapshot(?:Serializers|Resolver)"
    r"|testSequencer|testResultsProcessor|transform"
)
_PLACE_KEYS = r"testMatch|roots|spec|files|testDir|include"
# A list, a table, a YAML block list or the rest of the line, in JavaScript, JSON and YAML alike.
_VALUE = r"""["']?[ \t]*[:=][ \t]*(\[[^\]]{0,4000}|\{[^}]{0,4000}|(?:\n[ \t]*- .*)+|.{0,400})"""
_WORD = re.compile(r"(?:<rootDir>/)?[\w@.*][\w@.*/-]*")
_SHARED_CONFIG = re.compile(r"""["'](\.[\w./-]*(?:jest|vite|mocha)[\w./-]*)["']""")


def list_pins(index: FileIndex, tool: str, cwd: str, loaded: Collection[str]) -> list[str]:
    pins: list[str] = []
    for folder in (cwd, *walk_up(cwd)):
        places = _list_places(index, tool, folder)
        pins += [join_pattern(folder, place) for place in places]
        if tool not in _SEARCH_UPWARDS or _find_files(index, folder, *places):
            break
    configs = list(_read_configs(index, tool, cwd, loaded))
    if tool in ("jest", "vitest") and _has_projects(index, cwd, configs):
        pins.append(join_pattern(cwd, f"**/{tool}.config.*"))
        for member in list_members(index, cwd):
            configs += _read_configs(index, tool, member, ())
    for folder, text in configs:
        for name in (*_find_paths(_LOADING_KEYS, text), *_SHARED_CONFIG.findall(text)):
            if path := find_module_file(index, folder, name):
                pins.append(escape_path(path))
    return pins


def find_test_places(index: FileIndex, cwd: str, loaded: Collection[str]) -> Iterator[str]:
    """Yield the files, folders and globs that settings give as the place of the tests."""
    for tool in ("jest", "vitest", "mocha", "ava"):
        for folder, text in _read_configs(index, tool, cwd, loaded):
            for word in _find_paths(_PLACE_KEYS, text):
                yield resolve(folder, word.removeprefix("<rootDir>/")) or ""


def _has_projects(index: FileIndex, cwd: str, configs: list[tuple[str, str]]) -> bool:
    """Tell whether one run may read the configs of several packages."""
    if any(re.search(r"\b(projects|workspace)\b", text) for _, text in configs):
        return True
    return bool(list_members(index, cwd) or _find_files(index, cwd, "vitest.workspace.*"))


def _list_places(index: FileIndex, tool: str, folder: str) -> list[str]:
    places = list(_PLACES[tool])
    # With a config of its own, vitest does not read vite's, which then stays free.
    if tool == "vitest" and _find_files(index, folder, "vitest.config.*"):
        places.remove("vite.config.*")
    return places


def _find_files(index: FileIndex, folder: str, *names: str) -> list[str]:
    return list(filter(globs.compile_names(names), index.list_directly_in(folder)))


def _read_configs(
    index: FileIndex, tool: str, cwd: str, loaded: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Yield the text of each of a runner's settings, after the folder that its paths start from."""
    if settings := index.read_field(join(cwd, MANIFEST), tool):
        yield cwd, json.dumps(settings, indent=1)
    for path in (*_find_files(index, cwd, *_list_places(index, tool, cwd)), *loaded):
        if path in loaded and not re.search(rf"conf|rc\b|{tool}", path):
            continue
        without_comments = re.sub(r"(?m)^[ \t]*(//|#|/?\*).*", "", index.read_text(path))
        for folder in {cwd, get_folder(path)}:
            yield folder, without_comments


def _find_paths(keys: str, text: str) -> list[str]:
    """Return the words that look like paths in the values of these keys, which are a regex."""
    values = re.findall(rf"\b(?:{keys}){_VALUE}", text)
    return [word for word in _WORD.findall(" ".join(values)) if "." in word or "/" in word]
