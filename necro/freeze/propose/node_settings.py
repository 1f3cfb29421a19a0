"""Where each JavaScript runner looks for settings, and the files that those settings name.

Throughout, `loaded` are the files that the command itself names, its config among them.
"""

import json
import re
from collections.abc import Collection, Iterator

from ...contracts.patterns import escape_path
from ...tree import kinds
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

_STRING_OR_PUNCTUATION = re.compile(r"""(["'`])([^\n]*?)\1|[][(){},]""")
_PLAYWRIGHT_LOADING_KEYS = r"global(?:Setup|Teardown)|reporter|stylePath"
_PLAYWRIGHT_SHARED_CONFIG = re.compile(
    r"""(?:from|require\()\s*["'](\.[\w./-]*playwright[\w.-]*)["']"""
)
_LOADABLE = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".css")


def list_pins(index: FileIndex, tool: str, cwd: str, loaded: Collection[str]) -> list[str]:
    pins: list[str] = []
    for folder in (cwd, *walk_up(cwd)):
        places = _list_places(index, tool, folder)
        pins += [join_pattern(folder, place) for place in places]
        if tool not in _SEARCH_UPWARDS or _find_files(index, folder, *places):
            break
    configs = list(_read_configs(index, tool, cwd, loaded))
    if tool == "playwright":
        return pins + [pin for config in configs for pin in _list_playwright_pins(index, *config)]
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
    for folder, text in _read_configs(index, "playwright", cwd, loaded):
        yield from _find_places(folder, "testDir", text)


def cover_playwright_snapshots(
    index: FileIndex, cwd: str, loaded: Collection[str]
) -> Iterator[str]:
    """Yield a pattern for each folder that Playwright is told to keep its snapshots in."""
    for folder, text in _read_configs(index, "playwright", cwd, loaded):
        test_dir = next(iter(_find_strings("testDir", text)), ".")
        snapshot_dir = next(iter(_find_strings("snapshotDir", text)), test_dir)
        templates = _find_strings("snapshotPathTemplate|pathTemplate", text)
        if snapshot_dir != test_dir:
            templates.append("{snapshotDir}/")
        for template in templates:
            path = template.replace("{testDir}", test_dir).replace("{snapshotDir}", snapshot_dir)
            fixed = path.replace("{/", "/{").partition("{")[0].rpartition("/")[0]
            place = resolve(folder, fixed)
            if place and place != folder and not any(map(kinds.is_code, index.list_under(place))):
                yield join_pattern(place, "**")


def list_playwright_outputs(index: FileIndex, cwd: str, loaded: Collection[str]) -> list[str]:
    """Return the folders that Playwright empties and fills with the results of each run."""
    folders = []
    for folder, text in _read_configs(index, "playwright", cwd, loaded):
        folders += [join(cwd, "test-results"), join(cwd, "playwright-report")]
        folders += _find_places(folder, "outputDir|outputFolder", text)
    return folders


def _list_playwright_pins(index: FileIndex, folder: str, text: str) -> Iterator[str]:
    """Yield the files that a config loads. Its webServer is the product, and stays free."""
    names = _find_strings(_PLAYWRIGHT_LOADING_KEYS, text) + _PLAYWRIGHT_SHARED_CONFIG.findall(text)
    written = _find_strings(r"output\w+", text)
    for name in names:
        path = resolve(folder, name)
        is_file = name.startswith(".") or find_module_file(index, folder, name)
        if not path or not is_file or name in written:
            continue  # a package, a reporter of Playwright's own, or where a reporter writes
        if path.endswith(_LOADABLE):
            yield escape_path(path)
        else:
            # Whichever suffix it has today, a file with another could come to stand in for it.
            yield from (escape_path(path) + ending for ending in (".*[jt]s", "/index.*[jt]s"))


def _find_places(folder: str, keys: str, text: str) -> list[str]:
    places = (resolve(folder, name) for name in _find_strings(keys, text))
    return [place for place in places if place and place != folder]


def _find_strings(keys: str, text: str) -> list[str]:
    """Return the strings in the values of these keys of a JavaScript object, however nested.

    Those in one call, such as path.join(__dirname, "a", "b"), are returned as one path.
    """
    strings: list[str] = []
    for key in re.finditer(rf"""\b(?:{keys})["']?\s*:""", text):
        brackets: list[str] = []
        is_continued = False
        for token in _STRING_OR_PUNCTUATION.finditer(text, key.end()):
            if token[1] and is_continued:
                strings[-1] += "/" + token[2]
            elif token[1]:
                strings.append(token[2])
                is_continued = brackets[-1:] == ["("]
            elif token[0] in "([{":
                brackets.append(token[0])
            elif not brackets:
                break
            elif token[0] != ",":
                brackets.pop()
                is_continued = False
    return strings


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
