"""Where each JavaScript runner looks for settings, and the files that those settings name."""

import json
import re
from collections.abc import Collection, Iterable, Iterator

from ...contracts.patterns import escape_path
from . import globs as cover
from .file_index import FileIndex, above, folder_of, join, resolve, within
from .packages import MANIFEST, members
from .trace import module_file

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


def pins(layout: FileIndex, tool: str, cwd: str, given: Collection[str] = ()) -> list[str]:
    """`given` are the files that the command itself names, its config among them."""
    found: list[str] = []
    for folder in (cwd, *above(cwd)) if tool in _SEARCH_UPWARDS else (cwd,):
        found += (within(folder, place) for place in _places(layout, tool, folder))
        if _config_files(layout, tool, folder):
            break
    configs = list(_configs(layout, tool, cwd, given))
    if tool in ("jest", "vitest") and _has_projects(layout, cwd, configs):
        found.append(within(cwd, f"**/{tool}.config.*"))
        for member in members(layout, cwd):
            configs += _configs(layout, tool, member, ())
    for folder, text in configs:
        names = (*_values(_LOADING_KEYS, text), *_SHARED_CONFIG.findall(text))
        found += (
            escape_path(path) for name in names if (path := module_file(layout, folder, name))
        )
    return found


def test_places(layout: FileIndex, cwd: str, given: Collection[str] = ()) -> Iterator[str]:
    """The files, folders and globs that settings give as the place of the tests."""
    for tool in ("jest", "vitest", "mocha", "ava"):
        for folder, text in _configs(layout, tool, cwd, given):
            for word in _values(_PLACE_KEYS, text):
                yield resolve(folder, word.removeprefix("<rootDir>/")) or ""


def _has_projects(layout: FileIndex, cwd: str, configs: list[tuple[str, str]]) -> bool:
    """Whether one run may read the configs of several packages."""
    listed = any(re.search(r"\b(projects|workspace)\b", text) for _, text in configs)
    return listed or bool(members(layout, cwd) or _files(layout, cwd, "vitest.workspace.*"))


def _places(layout: FileIndex, tool: str, folder: str) -> Iterable[str]:
    # With a config of its own, vitest does not read vite's, which then stays free.
    has_own = tool == "vitest" and _files(layout, folder, "vitest.config.*")
    return [place for place in _PLACES[tool] if not (has_own and place == "vite.config.*")]


def _config_files(layout: FileIndex, tool: str, folder: str) -> list[str]:
    return _files(layout, folder, *_places(layout, tool, folder))


def _files(layout: FileIndex, folder: str, *globs: str) -> list[str]:
    return list(filter(cover.named_like(globs), layout.directly_in(folder)))


def _configs(
    layout: FileIndex, tool: str, cwd: str, given: Collection[str]
) -> Iterator[tuple[str, str]]:
    """The text of each of a runner's settings, with the folder that its paths start from."""
    if settings := layout.field(join(cwd, MANIFEST), tool):
        yield cwd, json.dumps(settings, indent=1)
    for path in (*_config_files(layout, tool, cwd), *given):
        if path in given and not re.search(rf"conf|rc\b|{tool}", path):
            continue
        for folder in {cwd, folder_of(path)}:
            yield folder, re.sub(r"(?m)^[ \t]*(//|#|/?\*).*", "", layout.text(path))


def _values(keys: str, text: str) -> list[str]:
    values = re.findall(rf"\b(?:{keys}){_VALUE}", text)
    return [word for value in values for word in _WORD.findall(value) if re.search(r"[./]", word)]
