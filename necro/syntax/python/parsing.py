"""Parses Python, even that of a newer version than ours, and reads names off the nodes."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import TypeVar

from .tokens import LogicalLine, split_lines

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
Definition = FunctionNode | ast.ClassDef

_LONGEST_SOURCE = 2_000_000  # a tree takes hundreds of times the size of its text
_IMPORT_LINE = re.compile(r"^(?:from [\w.]+ )?import [\w., ]+$", re.MULTILINE)
_NOT_UTF8 = re.compile("[\ud800-\udfff]")
_N = TypeVar("_N", bound=ast.AST)


def normalize(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse(text: str) -> ast.Module | None:
    """Return None if normalized text is not Python. Lines keep their numbers.

    Syntax that is too new for this Python becomes the name `_`, or a call of it.
    """
    if len(text) > _LONGEST_SOURCE:
        return None
    return _try_parse(text) or _try_parse(_rewrite_new_syntax(text))


def parse_what_parses(text: str) -> ast.Module:
    """Return the statements that can be made out, whatever is wrong with the others."""
    if module := parse(text):
        return module
    module = ast.Module([], [])
    blocks = [(-1, module.body)]
    head = text[:_LONGEST_SOURCE]
    for line in split_lines(head):
        while blocks[-1][0] >= len(line.indent):
            blocks.pop()
        source = _rewrite_line(head, line)
        is_header = source.endswith(":")
        parsed = _try_parse(source.removeprefix("@") + " pass" * is_header)
        if not parsed and is_header:
            parsed = _try_parse("if _: pass")
        for statement in parsed.body if parsed else ():
            blocks[-1][1].append(statement)
            if is_header and (body := getattr(statement, "body", None)):
                blocks.append((len(line.indent), body))
    # A bracket or a quote that is left open hides all that follows it.
    for source in set(_IMPORT_LINE.findall(text)):
        if parsed := _try_parse(source):
            module.body += parsed.body
    return module


def _try_parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(_NOT_UTF8.sub("_", text))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _rewrite_new_syntax(text: str) -> str:
    pieces, position = [], 0
    for line in split_lines(text):
        pieces += [text[position : line.start], _rewrite_line(text, line)]
        position = line.end
    return "".join(pieces)


def _rewrite_line(text: str, line: LogicalLine) -> str:
    """Take out what Python 3.12 to 3.14 added. The line spans as many lines as before."""
    source = text[line.start : line.end]
    for token in reversed(line.tokens[:1000]):
        if token.is_string and re.match("(?i)r?[ft]", token.text) and not _try_parse(token.text):
            start = token.offset - line.start
            stand_in = 'f"""{_}' + "\n" * token.text.count("\n") + '"""'
            source = source[:start] + stand_in + source[start + len(token.text) :]
    if match := re.match(r"(?:async +)?(?:def|class|type) +\w+ *(?=\[)", source):
        depth = 0
        for end in range(match.end(), len(source)):
            depth += (source[end] == "[") - (source[end] == "]")
            if not depth:
                breaks = " \\\n" * source.count("\n", match.end(), end)
                source = match[0] + breaks + source[end + 1 :]
                break
    source = re.sub(r"^type +(?=\w+[\s\\]*=)", "", source)
    return re.sub(r"^(except\*? )([\w.]+,[\w., ]+):", r"\1(\2):", source)


def find_nodes(roots: Iterable[ast.AST], kind: type[_N]) -> Iterator[_N]:
    return (node for root in roots for node in ast.walk(root) if isinstance(node, kind))


def walk_scope(statements: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Yield the nodes in source order. A function or class is yielded, but not entered."""
    pending = list(statements)[::-1]
    while pending:
        yield (node := pending.pop())
        if not isinstance(node, Definition | ast.Lambda):
            pending += list(ast.iter_child_nodes(node))[::-1]


def format_dotted(node: ast.AST) -> str:
    """Return "a.b.c" for such an expression. Where it starts with no name, it is ".b.c"."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    parts.append(node.id if isinstance(node, ast.Name) else "")
    return ".".join(reversed(parts))


def find_last_name(node: ast.AST) -> str:
    """Return "c" for `a.b.c`, `a.b.c(…)` or `a.b.c[…]`."""
    while isinstance(node, ast.Call | ast.Subscript):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def list_parameters(function: FunctionNode | ast.Lambda) -> list[str]:
    return [node.arg for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)]


def list_strings(roots: Iterable[ast.AST]) -> list[str]:
    return [node.value for node in find_nodes(roots, ast.Constant) if isinstance(node.value, str)]


def find_first_line(node: ast.stmt) -> int:
    """Return the line where a statement starts, which is that of its first decorator."""
    return min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
