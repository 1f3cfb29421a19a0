"""Decides whether what a test file has gained is only tests, with what they need."""

import re
from collections import ChainMap, Counter
from collections.abc import Iterator

from ...base import SourceTree
from ..assertions import TEST_LIBRARIES
from ..declarations import ImportBinding, index_declarations
from ..definitions import HOOK_NAMES, SUITE_NAMES, Definition, DefinitionFinder, name_test
from ..expressions import find_calls, list_names, walk_calls, walk_outside_functions
from ..resolve import resolve_import
from ..scanner import scan
from ..statements import split_statements
from ..tokens import ELEMENT, STRING, split_words, walk_lists
from .collection import CollectedCode
from .outline import MatchedBlock, OtherChange
from .parts import FilePart
from .scopes import GLOBAL_OBJECTS, RESERVED_NAMES, Binding, Scope

_HOISTED = split_words("mock unmock hoisted deepUnmock enableAutomock disableAutomock")
_USED_BY_ELEMENTS = {"h", "Fragment"}  # JSX may be compiled to calls of these
_TEST_FILE = re.compile(r"[.\-_](test|spec)\.\w+$")


class AdditionCheck:
    """Raises OtherChange for the first added part of a file that could change an outlined test."""

    def __init__(
        self, tree: SourceTree, path: str, finder: DefinitionFinder, top: MatchedBlock
    ) -> None:
        self.tree = tree
        self.path = path
        self.finder = finder
        self.top = top
        self.kept = list(_walk_kept(top))
        self.old_sources = {
            part.imported.source
            for part in self.kept
            if part.imported and not part.imported.is_type
        }
        self.harmless_sources = set(self.old_sources)
        self.added: list[FilePart] = []
        self.uses = Counter(
            token.text.partition(".")[0]
            for inner in walk_lists(finder.script.tokens)
            for token in inner
        )

    def run(self) -> None:
        self._check_block(self.top, ChainMap())
        self._check_tests()

    def _check_block(self, block: MatchedBlock, outer: Scope) -> None:
        scope = outer.new_child()
        for part in block.parts:
            for name in _list_declared(part):
                scope[name] = Binding(part.declaration, scope, is_shared=part in block.kept)
        if added := block.added:
            self._check_directives(block)
            taken = _list_used_names(block)
            if _has_elements(block):
                taken |= _USED_BY_ELEMENTS & outer.keys()
            for part in added:
                self._check_names(part, taken)
                self._check_part(part, scope)
            self.added += added
        for part, bodies in block.kept.items():
            around = self._enter_suite(part, scope) if bodies else scope
            for body in bodies:
                self._check_block(body, around)

    def _enter_suite(self, part: FilePart, scope: Scope) -> Scope:
        """Bind the names around a suite's body, such as a loop's variable or a row of .each."""
        names = list_names(part.list_own_tokens()) - RESERVED_NAMES - SUITE_NAMES
        unknown = Binding(None, scope, is_shared=True)
        return scope.new_child({name: unknown for name in names if name not in scope})

    def _check_directives(self, block: MatchedBlock) -> None:
        first = next(iter(block.kept), None)
        if first and first.tokens[0].kind == STRING and block.parts[0] is not first:
            raise OtherChange(block.parts[0].tokens[0], 'comes before "use strict"')

    def _check_names(self, part: FilePart, taken: set[str]) -> None:
        for name in [*_list_declared(part), *_list_hoisted(part)]:
            is_reserved = name in RESERVED_NAMES and not _is_library_name(part.imported)
            if name in taken or is_reserved:
                raise OtherChange(part.tokens[0], f"gives the name {name} a new meaning")

    def _check_part(self, part: FilePart, scope: Scope) -> None:
        if part.imported:
            self._check_import(part, part.imported)
            return
        for chain in walk_calls(part.tokens):
            root, method, *_ = [*self.finder.expand(chain), ""]
            is_hoisted = root in ("vi", "vitest", "jest") and not _HOISTED.isdisjoint(chain.names)
            if is_hoisted or (root, method) == ("expect", "extend"):
                raise OtherChange(chain.calls[0].group, f"calls {root}.{method} for the whole file")
        code = CollectedCode(self.finder, scope, self.uses)
        if part.declaration:
            code.check_declaration(part.declaration)
        else:
            code.check_statement(part.tokens)

    def _check_import(self, part: FilePart, imported: ImportBinding) -> None:
        place = part.tokens[0]
        if place.text == "import" and self.path.endswith((".js", ".cjs")):
            is_module = any(old.tokens[0].text in ("import", "export") for old in self.kept)
            if not is_module and self.old_sources:
                raise OtherChange(place, "turns the file into an ES module")
        if imported.is_type or imported.source in self.harmless_sources:
            return
        self.harmless_sources.add(imported.source)
        used = (name for name in _list_all_declared(part) if self.uses[name] > 1)
        if not any(used) and imported.source not in TEST_LIBRARIES | {"react"}:
            raise OtherChange(place, "imports a module that no test uses")
        path = resolve_import(self.tree, self.path, imported.source)
        if path and (_TEST_FILE.search(path) or _sets_up_tests(path, self.tree.read_text(path))):
            raise OtherChange(place, "imports a module that sets up tests as it loads")

    def _check_tests(self) -> None:
        script = self.finder.script
        is_added = bytearray(len(script.text) + 1)
        for part in self.added:
            if not part.imported:
                start, end = part.tokens[0].start, part.tokens[-1].end
                is_added[start:end] = b"\1" * (end - start)
        for offset in script.guesses:
            if is_added[offset]:
                line = script.find_line(offset)
                raise OtherChange(None, f"line {line} can be read in two ways")
        lineages = list(self.finder.walk(script.tokens))
        counts = Counter(name_test(lineage) for lineage in lineages if not lineage[-1].is_suite)
        for lineage in lineages:
            definition = lineage[-1]
            if not is_added[definition.tokens[0].start]:
                continue
            if "only" in definition.modifiers:
                raise OtherChange(definition.tokens[0], "has .only, which turns other tests off")
            if _has_fixed_name(definition) and counts[name_test(lineage)] > 1:
                raise OtherChange(definition.tokens[0], "adds a second test of one name")


def _has_fixed_name(definition: Definition) -> bool:
    is_literal = definition.inner_tokens[0].text[0] in "'\"`" and "${" not in definition.title
    is_table = not definition.modifiers.isdisjoint(("each", "for"))
    return is_literal and not is_table and not definition.is_suite


def _walk_kept(block: MatchedBlock) -> Iterator[FilePart]:
    for part, bodies in block.kept.items():
        yield part
        for body in bodies:
            yield from _walk_kept(body)


def _list_declared(part: FilePart) -> list[str]:
    if part.imported:
        return [part.imported.local]
    return _list_all_declared(part)


def _list_all_declared(part: FilePart) -> list[str]:
    return part.declaration.names if part.declaration else []


def _list_hoisted(part: FilePart) -> Iterator[str]:
    """Yield the names that a var or a function in an inner block may bind outside it."""
    if part.declaration:
        return
    for outside in walk_outside_functions(part.tokens):
        for token in outside:
            if token.text in ("{", "("):
                for name, declaration in index_declarations(token.children).items():
                    if declaration.keyword in ("var", "function"):
                        yield name


def _list_used_names(block: MatchedBlock) -> set[str]:
    names = set()
    for part in _walk_kept(block):
        tokens = () if part.imported else part.list_own_tokens()
        names |= list_names(tokens) | set(_list_declared(part))
    return names


def _has_elements(block: MatchedBlock) -> bool:
    lists = (inner for part in block.kept for inner in walk_lists(part.tokens))
    return any(token.kind == ELEMENT for inner in lists for token in inner)


def _is_library_name(imported: ImportBinding | None) -> bool:
    """Tell whether an import gives a name such as beforeEach or Buffer its usual meaning."""
    if imported is None or imported.exported not in (imported.local, "default", "*"):
        return False
    module = imported.source.removeprefix("node:")
    return imported.source in TEST_LIBRARIES or module in (imported.local.lower(), "url")


def _sets_up_tests(path: str, text: str) -> bool:
    """Tell whether loading a module adds a hook, a mock or a matcher, or changes a global."""
    for statement in split_statements(scan(path, text).tokens):
        if statement[0].text in RESERVED_NAMES | GLOBAL_OBJECTS and any(
            token.text == "=" for token in statement
        ):
            return True
        for outside in walk_outside_functions(statement):
            for chain in find_calls(outside):
                root = chain.names[0]
                if root in HOOK_NAMES or chain.names[:2] == ["expect", "extend"]:
                    return True
                if root in ("vi", "jest") and chain.names[1:2] != ["fn"]:
                    return True
    return False
