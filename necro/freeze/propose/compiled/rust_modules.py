"""Which of a crate's source files, and which part of a file, is compiled only for its tests."""

import re
from collections.abc import Iterator

from ..file_index import FileIndex, get_folder, get_name, join, resolve

_FOR_TESTS = r"cfg\(\s*(?:test|all\((?:[^()]*,)?\s*test\s*[,)][^\]]*)\s*\)"
_ATTRIBUTES = r"(?:#\[[^\]]*\]\s*){0,8}"
_MODULE = re.compile(
    rf"^[ \t]*({_ATTRIBUTES}#\[{_FOR_TESTS}\]\s*{_ATTRIBUTES})"
    r"(?:pub(?:\([^)]*\))?\s+)?mod\s+(?:r#)?(\w+)\s*([;{])",
    re.MULTILINE,
)
_WHOLE_FILE = re.compile(rf"^#!\[{_FOR_TESTS}\]", re.MULTILINE)
_PATH = re.compile(r'#\[path\s*=\s*"([^"]+)"')
_COMMENT = re.compile(r"^[ \t]*(?://[^\n]*|/\*.*?\*/)|[ \t]//[^\n\"]*$", re.MULTILINE | re.DOTALL)
_ROOTS = ("lib.rs", "main.rs", "mod.rs")


def find_test_modules(index: FileIndex, path: str) -> Iterator[str]:
    """Yield the files and folders that a source file puts under #[cfg(test)]."""
    text = index.read_text(path)
    if "cfg(" not in text:
        return
    code = _COMMENT.sub("", text)
    if _WHOLE_FILE.search(code):
        yield path
    folder = path.removesuffix(".rs")
    if get_name(path) in _ROOTS or get_folder(path).endswith("src/bin"):
        folder = get_folder(path)
    for attributes, name, end in _MODULE.findall(code):
        if moved := _PATH.search(attributes):
            file = resolve(get_folder(path), moved[1]) or ""
            places = [file.removesuffix("/mod.rs")]
        elif end == ";":
            places = [join(folder, f"{name}.rs"), join(folder, name)]
        else:  # it is written inline, but the modules that it declares have files
            places = [join(folder, name)]
        yield from (place for place in places if place and _exists(index, place))


def split_off_tests(text: str) -> tuple[str, str]:
    """Return a file's product code and its inline tests."""
    for module in _MODULE.finditer(text):
        if module[3] == "{":
            tests, _, rest = text[module.start() :].partition("\n}")
            return text[: module.start()] + rest, tests
    return text, ""


def _exists(index: FileIndex, place: str) -> bool:
    return index.has(place) or index.is_folder(place)
