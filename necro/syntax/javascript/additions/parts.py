"""Cuts a test file into the parts that its outline has a digest for."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from ...base import digest_part
from ..declarations import VARIABLE_WORDS, Declaration, ImportBinding, read_declarations
from ..definitions import DefinitionFinder
from ..statements import skip_modifiers, split_statements
from ..tokens import ELEMENT, GROUP, STRING, TEMPLATE, TEXT, Script, Token, Tokens

END_OF_BLOCK = digest_part("end")
_PRAGMA = re.compile(r"@(?:(?:jest|vitest)-environment|jsx|module-tag)[\w-]*\s+([^\n]*)")


@dataclass(frozen=True, eq=False)
class FilePart:
    """A statement, one variable or one imported name, at the top of a file or in a suite."""

    digest: str  # of all but the suites' bodies
    tokens: Tokens
    declaration: Declaration | None = None
    imported: ImportBinding | None = None
    bodies: Mapping[Token, list["FilePart"]] = field(default_factory=dict)  # by their braces

    def list_digests(self) -> Iterator[str]:
        yield self.digest
        for parts in self.bodies.values():
            for part in parts:
                yield from part.list_digests()
            yield END_OF_BLOCK

    def list_own_tokens(self) -> Tokens:
        """Return its tokens with the suites' bodies left empty."""
        return self._empty_bodies(self.tokens) if self.bodies else self.tokens

    def _empty_bodies(self, tokens: Tokens) -> Tokens:
        return [
            Token(
                token.kind,
                token.text,
                token.start,
                token.end,
                children=self._empty_bodies(token.children),
            )
            for token in tokens
            if token not in self.bodies
        ]


def digest_pragmas(script: Script) -> str:
    """Return one digest for the comments that choose how a file is compiled and run."""
    # Vitest looks for them in the whole text, and Jest only in a comment at the very top.
    opening = script.comments[:2] if script.text.startswith("#!") else script.comments[:1]
    code_start = script.tokens[0].start if script.tokens else len(script.text)
    pragmas: list[str] = []
    for match in _PRAGMA.finditer(script.text):
        first = [comment for comment in opening if comment.start < match.start() < comment.end]
        place = ""
        if first and match.start() < code_start:
            place = first[0].text[:2]
        end = match.end()
        if first and "-options" in match[0] and len(pragmas) < 9:  # they may go on for lines
            end = first[0].end
        words = script.text[match.start() : end].partition("*/")[0].split()
        pragmas.append(" ".join([place, *words]))
    return digest_part("\n".join(["pragmas", *pragmas]))


def split_parts(block: Tokens, finder: DefinitionFinder) -> list[FilePart]:
    return [part for statement in split_statements(block) for part in _split(statement, finder)]


def _split(statement: Tokens, finder: DefinitionFinder) -> Iterator[FilePart]:
    declarations = read_declarations(statement)
    if not declarations:
        yield _build_part("", statement, finder, None)
    for declaration in declarations:
        modifiers = [token.text for token in statement[: skip_modifiers(statement)]]
        prefix = " ".join([*modifiers, declaration.keyword])
        # Sorted, since a formatter may sort them again when a name is added.
        for name in sorted(declaration.imports):
            words = [prefix, name.source, name.exported, name.local, str(name.is_type)]
            if declaration.keyword not in VARIABLE_WORDS:
                words += _spell(_list_attributes(statement), {})
            yield FilePart(_digest(["import", *words]), declaration.tokens, declaration, name)
        if not declaration.imports:
            yield _build_part(prefix, declaration.tokens, finder, declaration)


def _list_attributes(statement: Tokens) -> Tokens:
    """Return what follows the module's name in an import, such as: with { type: "json" }."""
    return next(
        (statement[at + 1 :] for at, token in enumerate(statement) if token.kind == STRING), ()
    )


def _build_part(
    prefix: str, tokens: Tokens, finder: DefinitionFinder, declaration: Declaration | None
) -> FilePart:
    bodies = {}
    for definition in finder.find(tokens):
        callback = definition.callback
        if definition.is_suite and callback and callback.has_block:
            braces = next(t for t in definition.inner_tokens if t.children is callback.body)
            bodies[braces] = split_parts(callback.body, finder)
    return FilePart(_digest([prefix, *_spell(tokens, bodies)]), tokens, declaration, None, bodies)


def _digest(words: list[str]) -> str:
    # With their lengths, no two lists of words give one text.
    return digest_part("".join(f"{len(word)}:{word}" for word in words))


def _spell(tokens: Tokens, left_out: Mapping[Token, object]) -> list[str]:
    """Return words that are the same for any layout of some code, and differ for other code."""
    words = []
    for token in tokens:
        if token in left_out:
            words.append("{}")
        elif token.kind == STRING:
            words.append(f"'{token.text[1:-1]}")
        elif token.kind == TEXT:
            words.append(f"`{token.text}")
        elif token.kind == GROUP and token.text == "<":
            words += ["<", *_spell(_drop_final_comma(token.children), left_out), ">"]
        elif token.kind in (GROUP, TEMPLATE, ELEMENT):
            words += [token.text, *_spell_inside(token, left_out), ")"]
        else:
            words.append(token.text)
    return words


def _spell_inside(token: Token, left_out: Mapping[Token, object]) -> list[str]:
    if token.kind == ELEMENT:
        return _spell([child for child in map(_trim_text, token.children) if child.text], left_out)
    if token.kind == TEMPLATE:
        return _spell(token.children, left_out)
    children = _drop_final_comma(token.children)
    if token.text != "{":
        return _spell(children, left_out)
    return [word for part in split_statements(children) for word in [*_spell(part, left_out), ";"]]


def _drop_final_comma(tokens: Tokens) -> Tokens:
    # In [a, ,] the last comma makes a hole.
    if len(tokens) > 1 and tokens[-1].text == "," and tokens[-2].text != ",":
        return tokens[:-1]
    return tokens


def _trim_text(token: Token) -> Token:
    """Join the lines of an element's text, as JSX does."""
    if token.kind != TEXT or "\n" not in token.text:
        return token
    first, *middle, last = token.text.split("\n")
    lines = [first.rstrip(" \t"), *(line.strip(" \t") for line in middle), last.lstrip(" \t")]
    return Token(TEXT, " ".join(filter(None, lines)), token.start, token.end)
