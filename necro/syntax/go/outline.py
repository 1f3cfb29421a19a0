"""Cuts a Go test file into the parts between which a test may be added."""

import re

from ..outline_parts import OutlinePart
from .declarations import GoDeclaration, ParsedGoFile, parse_file

GoPart = OutlinePart[GoDeclaration]

# Comments that the go command acts on.
_DIRECTIVE = re.compile(r"//go:(?!generate)|//\s*\+build|//export |/[/*]line ")


def build_outline(path: str, text: str) -> list[str] | None:
    file = parse_file(text)
    return [part.entry for part in list_parts(file)] if file else None


def list_parts(file: ParsedGoFile) -> list[GoPart]:
    parts = []
    position = 0
    for entry in file.declarations:
        is_last = entry is file.declarations[-1]
        end = entry.tokens[-1].end
        comments = file.list_comments(position, len(file.text) if is_last else end)
        position = end
        kept = [comment.rstrip() for comment in comments if _DIRECTIVE.match(comment)]
        if entry.is_test and entry.names[0].startswith("Example"):
            kept += file.list_comments_in(entry)  # they hold the output that it must give
        text = "\n".join([entry.keyword, entry.words, *kept])
        parts.append(OutlinePart(_name_part(entry), text, entry.line, entry))
    imports = [part for part in parts if part.node.keyword == "import"]
    others = [part for part in parts if part.node.keyword != "import"]
    return [*others[:1], *sorted(imports, key=lambda part: part.text), *others[1:]]


def has_directive(part: GoPart) -> bool:
    return bool(
        _DIRECTIVE.search(part.text.removeprefix(f"{part.node.keyword}\n{part.node.words}"))
    )


def _name_part(entry: GoDeclaration) -> str:
    if entry.keyword == "package":
        return "the package or its build constraints"
    if entry.keyword == "import":
        return f"the import of {entry.tokens[-1].value}"
    return ".".join(filter(None, [entry.receiver, *entry.names[:1]])) or "a declaration"
