"""What one Go file uses, and whether it is made to check other code."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from ..base import SourceModule, SourceTree
from ..memo import cache_on_tree
from ..path_tails import find_path_tail
from .declarations import GoDeclaration, list_declarations
from .tokens import GoToken, find_closer, split_at, tokenize

_MODULE = re.compile(r'^[ \t]*module[\s(]+"?([^\s"]+)', re.MULTILINE)
_EMBED_PATTERN = re.compile(r'"([^"]+)"|`([^`]+)`|(\S+)')
_TEST_LIBRARY = re.compile(r"/testify/(assert|require|suite)$|/gomega$|/quicktest$|^gotest\.tools/")
_REPORTS_FAILURE = {"Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"}
_LONGEST_PATH = 60  # in tokens


def read_module(tree: SourceTree, path: str) -> SourceModule:
    with_comments = tokenize(tree.read_text(path), keep_comments=True)
    tokens = [token for token in with_comments if token.kind != "comment"]
    declarations = list_declarations(tokens)
    imports = [entry for entry in declarations if entry.keyword == "import"]
    files = set(_list_embedded(tree, path, with_comments))
    for entry in imports:
        files.update(list_imported_files(tree, path, entry.tokens[-1].value))
    code = [token for entry in declarations if entry.keyword != "import" for token in entry.tokens]
    return SourceModule(
        imports=frozenset(files),
        named_paths=frozenset(_list_named_paths(code)) - {""},
        asserts=_is_made_to_check(imports, declarations),
    )


def list_package_files(tree: SourceTree, folder: str) -> list[str]:
    return _index_folders(tree).get(folder, [])


@cache_on_tree
def _index_folders(tree: SourceTree) -> dict[str, list[str]]:
    folders: dict[str, list[str]] = {}
    for path in tree.paths:
        folder, name = posixpath.split(path)
        if name.endswith(".go") and not name.startswith(("_", ".")):
            folders.setdefault(folder, []).append(path)
    return folders


@cache_on_tree
def _list_modules(tree: SourceTree) -> list[tuple[str, str]]:
    """Return each module's name and folder."""
    manifests = sorted(tree.paths_by_name.get("go.mod", ()))
    found = ((_MODULE.search(tree.read_text(path)), path) for path in manifests)
    return [(match[1], posixpath.dirname(path)) for match, path in found if match]


def list_imported_files(tree: SourceTree, importer: str, package: str) -> list[str]:
    choices = []
    for name, folder in _list_modules(tree):
        is_own = importer.startswith(posixpath.join(folder, ""))
        if f"{package}/".startswith(f"{name}/") and (is_own or "testdata" not in folder):
            choices.append((len(name), is_own, (folder + package[len(name) :]).strip("/")))
    files = list_package_files(tree, max(choices)[2]) if choices else []
    return [file for file in files if not file.endswith("_test.go")]


def _list_embedded(tree: SourceTree, path: str, tokens: Sequence[GoToken]) -> Iterator[str]:
    patterns = {
        "".join(groups)
        for token in tokens
        if token.text.startswith(("//go:embed ", "//go:embed\t"))
        for groups in _EMBED_PATTERN.findall(token.text.removeprefix("//go:embed"))
    }
    folder = posixpath.join(posixpath.dirname(path), "")
    for file in tree.paths if patterns else ():
        if file.startswith(folder):
            parts = file.removeprefix(folder).split("/")
            if any(_is_embedded(parts, pattern) for pattern in patterns):
                yield file


def _is_embedded(parts: list[str], pattern: str) -> bool:
    wanted = pattern.removeprefix("all:").split("/")
    if len(parts) < len(wanted) or not all(map(fnmatchcase, parts, wanted)):
        return False
    is_hidden = any(part.startswith((".", "_")) for part in parts[len(wanted) :])
    return pattern.startswith("all:") or not is_hidden


def _list_named_paths(tokens: Sequence[GoToken]) -> Iterator[str]:
    values: dict[str, str] = {}
    index = 0
    while index < len(tokens):
        token = tokens[index]
        if token.kind not in ("string", "name") or (
            token.kind == "name" and token.text not in ("filepath", "path", *values)
        ):
            index += 1
            continue
        window = tokens[index : index + _LONGEST_PATH]
        expression = window[: _find_expression_end(window)]
        text = _spell(expression, values)
        before = [token.text for token in tokens[max(0, index - 2) : index]]
        if index and tokens[index - 1].text == "+":
            text = f"*{text}"
        is_join = any(token.text == "Join" for token in expression)
        yield find_path_tail(text, is_surely_path=is_join)
        if before[1:] in (["="], [":="]) and len(values) < _LONGEST_PATH:
            values[before[0]] = "*" if before[0] in values else text[-1000:]
        index += len(expression) if text != "*" else 1


def _find_expression_end(tokens: Sequence[GoToken]) -> int:
    index = 1
    while index < len(tokens):
        if tokens[index].text == "(":
            index = find_closer(tokens, index)
        elif tokens[index].kind == "operator" and tokens[index].text not in ("+", "."):
            break
        index += 1
    return index


def _spell(tokens: Sequence[GoToken], values: dict[str, str]) -> str:
    """Write an expression as text, with * for what only a run could tell."""
    pieces = []
    for term in split_at(tokens, "+"):
        callee = "".join(token.text for token in term[:4])
        arguments = split_at(term[4:-1], ",")
        if callee in ("filepath.Join(", "path.Join(", "filepath.FromSlash(", "filepath.Glob("):
            pieces.append("/".join(_spell(argument, values) for argument in arguments))
        elif callee == "fmt.Sprintf(":
            pieces.append(_spell(next(arguments, []), values))
        elif len(term) == 1 and term[0].kind == "string":
            pieces.append("\n" if "\\n" in term[0].value else term[0].value)
        else:
            pieces.append(values.get(callee, "*"))
    return "".join(pieces)


def _is_made_to_check(imports: list[GoDeclaration], declarations: list[GoDeclaration]) -> bool:
    packages = {entry.names[0]: entry.tokens[-1].value for entry in imports}
    if any(map(_TEST_LIBRARY.search, packages.values())):
        return True
    prefixes = [f"{name} . " for name, package in packages.items() if package == "testing"]
    types = [
        f" {prefix.removeprefix('. . ')}{kind} " for prefix in prefixes for kind in ("T", "TB")
    ]
    for entry in declarations:
        tokens = entry.split_function()[0] if entry.keyword == "func" else entry.tokens
        words = f" {' '.join(token.text for token in tokens)} "
        if any(name in words for name in types):
            return True
        # A library of assertions often declares the little of testing.T that it needs.
        is_interface = entry.keyword == "type" and " interface " in words
        is_like_t = " Helper ( ) " in words or entry.names[0] in ("TestingT", "TB")
        if is_interface and is_like_t and _REPORTS_FAILURE & set(words.split()):
            return True
    return False
