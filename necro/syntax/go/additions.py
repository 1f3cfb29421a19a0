"""Decides whether a Go test file only gained tests since its outline was taken."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from ..base import SourceTree
from ..outline_parts import NoAddition, list_new_parts
from .declarations import GoDeclaration, list_declarations, parse_file
from .modules import list_imported_files, list_package_files
from .outline import has_directive, list_parts
from .tokens import KEYWORDS, GoToken, find_closer, tokenize

_TYPES = r"any|bool|byte|comparable|complex(64|128)|error|float(32|64)|rune|string|u?int(\d*|ptr)"
_PREDECLARED = re.compile(
    rf"({_TYPES}|true|false|iota|nil|append|cap|clear|close|complex|copy|delete|imag|len|make|max"
    r"|min|new|panic|print|println|real|recover)$"
)
_PLAIN_CALL = re.compile(rf"({_TYPES}|len|cap|make|new)$")
_PLAIN_FUNCTIONS = {
    *("errors.New", "regexp.MustCompile", "time.Date", "time.Duration", "time.Unix"),
    *("strings.Repeat", "strings.Join", "strings.TrimSpace", "path/filepath.Join"),
}


def find_other_change(tree: SourceTree, path: str, outline: Sequence[str]) -> str:
    file = parse_file(tree.read_text(path))
    if not file:
        return "it does not parse"
    try:
        new = list_new_parts(list_parts(file), outline)
    except NoAddition as change:
        return str(change)
    judge = _DeclarationJudge(tree, path, file.declarations, [part.node for part in new])
    for part in sorted(new, key=lambda part: part.line):
        if has_directive(part):
            return f"line {part.line} comes with a directive for the compiler"
        if problem := judge.find_problem(part.node):
            return f"line {part.line} {problem}"
    return ""


class _DeclarationJudge:
    def __init__(
        self, tree: SourceTree, path: str, own: list[GoDeclaration], new: list[GoDeclaration]
    ) -> None:
        self._tree = tree
        self._path = path
        self._imports = _map_imports(own)
        added = set(map(id, new))
        outlined = [entry for entry in own if id(entry) not in added]
        self._taken = {name for entry in outlined[1:] if not entry.receiver for name in entry.names}
        self._imported = set(_map_imports(outlined).values())
        self._used_here = {name for entry in outlined for name in _list_free_names(entry)}
        self._used_elsewhere: set[str] = set()
        sought = {word for entry in new for word in entry.names}
        for other in list_package_files(tree, posixpath.dirname(path)) if new else ():
            text = tree.read_text(other) if other != path else ""
            is_relevant = any(word in text for word in sought)
            entries = list_declarations(tokenize(text)) if is_relevant else []
            self._imported.update(_map_imports(entries).values())
            if entries and entries[0].words == own[0].words:  # the same package
                for entry in entries[1:]:
                    self._used_elsewhere.update(_list_free_names(entry))
                    if entry.keyword != "import" and not entry.receiver:
                        self._taken.update(entry.names)
        types = [entry for entry in new if entry.keyword == "type"]
        self._new_types = {entry.names[0] for entry in types if " = " not in entry.words}

    def find_problem(self, entry: GoDeclaration) -> str:
        """Say how a new declaration can change what the outlined tests do, or return ""."""
        if entry.receiver:
            return "" if entry.receiver in self._new_types else f"adds a method to {entry.receiver}"
        if entry.keyword == "import" and (problem := self._judge_import(entry)):
            return problem
        used = self._used_here
        if entry.keyword != "import":  # an import is seen only in its own file
            used = used | self._used_elsewhere
        for name in entry.names:
            if name in ("init", "TestMain"):
                return f"adds {name}, which runs before every test"
            if name != "_" and name in self._taken:
                return f"declares {name} a second time"
            if name != "_" and (name in used or _PREDECLARED.match(name)):
                return f"shadows {name}"
            self._taken.add(name)
        if entry.keyword == "var" and _runs_code(entry.tokens, self._imports, self._new_types):
            return "runs code when the package starts"
        return ""

    def _judge_import(self, entry: GoDeclaration) -> str:
        package = entry.tokens[-1].value
        if entry.tokens[0].text in ("_", "."):
            return f"imports {package} as {entry.tokens[0].text}"
        pending = [package]
        for imported in pending:
            files = list_imported_files(self._tree, self._path, imported)
            for file in files if imported not in self._imported else ():
                entries = list_declarations(tokenize(self._tree.read_text(file)))
                imports = _map_imports(entries)
                pending += sorted(set(imports.values()) - set(pending))
                for other in entries:
                    is_init = other.keyword == "func" and other.names == ["init"]
                    if is_init or (other.keyword == "var" and _runs_code(other.tokens, imports)):
                        return f"imports {imported}, which runs code"
        return ""


def _map_imports(entries: list[GoDeclaration]) -> dict[str, str]:
    return {e.names[0]: e.tokens[-1].value for e in entries if e.keyword == "import"}


def _list_free_names(entry: GoDeclaration) -> Iterator[str]:
    """Yield the names that a declaration may take from its package."""
    if entry.keyword in ("package", "import"):
        return
    tokens = entry.tokens
    words = [*(token.text for token in tokens), ";"]
    signature = len(entry.split_function()[0]) if entry.keyword == "func" else 0
    local: set[str] = set()
    declared: set[str] = set()  # in scope only once their statement ends
    for index, token in enumerate(tokens):
        if token.text in (";", "{"):
            local |= declared
            declared = set()
        if token.kind != "name" or words[index - 1] == "." or token.text in local:
            continue
        following = words[index + 1 : index + 8]
        is_assigned = re.match(r"(, \w+ )*:= ", " ".join(following) + " ")
        is_typed = re.match(r"\w|\*|\.\.\.|\[", following[0]) and token.text not in KEYWORDS
        is_parameter = index < signature and words[index - 1] in "(," and is_typed
        if is_assigned or is_parameter or words[index - 1] == "var":
            declared.add(token.text)
        elif index:
            yield token.text


def _runs_code(
    tokens: Sequence[GoToken], imports: dict[str, str], types: Collection[str] = ()
) -> bool:
    """Tell whether a package's variable gets its value from more than literals."""
    words = [token.text for token in tokens]
    index = words.index("=") if "=" in words else len(words)
    while index < len(words):
        word, before = words[index], tokens[index - 1]
        if word == "func":  # its body runs only if a call follows
            index += 1
            while index < len(words) and words[index] not in ("{", ",", ";", "}", ")"):
                is_type = words[index] in ("struct", "interface")
                if is_type or words[index] in "([":
                    index = find_closer(tokens, index + is_type)
                index += 1
            # After "]" it is the type of a list's items, and the braces hold those.
            if words[index : index + 1] == ["{"] and before.text != "]":
                index = find_closer(tokens, index)
        elif word == "<-":
            return True
        elif word == "(" and (before.kind == "name" or before.text in ")]}"):
            if words[index - 2] == ".":
                is_plain = f"{imports.get(words[index - 3])}.{before.text}" in _PLAIN_FUNCTIONS
            else:
                is_plain = bool(_PLAIN_CALL.match(before.text)) or before.text in types
            is_typed_nil = words[0] == "_" and re.search(
                r"= \( \* \w+ \) \( nil \)$", " ".join(words)
            )
            if not (is_plain or is_typed_nil):
                return True
        index += 1
    return False
