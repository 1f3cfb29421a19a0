"""Rewrites an expression of a frozen JavaScript file so that it carries the constants it uses."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...syntax.javascript.scanner import scan
from ...syntax.javascript.statements import skip_modifiers, split_commas, split_statements
from ...syntax.javascript.tokens import NAME, Script, Tokens, get_text, read_string, walk_lists
from .inquiry import Inquiry

_UNKNOWN = "unknown_name"  # probes/conditions.cjs throws at any name that it does not have
_ENDINGS = ("", ".js", ".cjs", ".mjs", ".ts", "/index.js", "/index.ts")
_DEPTH = 8
_VALUE_CHARS = 5000


@dataclass(frozen=True)
class _Constant:
    value: Tokens = ()  # with no value and no module, it is unknown
    module: str = ""
    member: str = ""  # the property of the value or module that it takes


@dataclass
class Constants:
    """The names of one file or function."""

    inquiry: Inquiry
    file: str
    script: Script
    outer: "Constants | None" = None
    names: dict[str, _Constant] = field(default_factory=dict)
    _values: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, inquiry: Inquiry, file: str) -> "Constants":
        script = scan(file, inquiry.read_frozen(file))
        if not script.is_whole:
            script = Script("")
        return cls(inquiry, file, script).enter(script.tokens)

    def enter(self, block: Tokens, parameters: Tokens = ()) -> "Constants":
        """Return the names that a block sees."""
        names = dict.fromkeys(_list_names(parameters), _Constant())
        for statement in split_statements(block):
            names.update(self._read_declaration(statement[skip_modifiers(statement) :]))
        return Constants(self.inquiry, self.file, self.script, self, names)

    def close(self, tokens: Tokens, depth: int = 0) -> str:
        """Return an expression as source that needs nothing but globals."""
        source = self.script.quote(tokens) or _UNKNOWN
        for name in _list_names(tokens):
            if value := self._find_value(name, depth + 1):
                source = f"(({name}) => ({source}))({value})"
        return f"({source})"

    def _find_value(self, name: str, depth: int) -> str:
        """Return the source of a name's value, or "" for a global."""
        if name not in self.names:
            return self.outer._find_value(name, depth) if self.outer else ""
        if name not in self._values:
            self._values[name] = _UNKNOWN  # for a value that refers to itself
            value = self._write_value(name, depth)
            self._values[name] = value if len(value) <= _VALUE_CHARS else _UNKNOWN
        return self._values[name]

    def _write_value(self, name: str, depth: int) -> str:
        constant = self.names[name]
        if depth > _DEPTH or not (constant.value or constant.module):
            return _UNKNOWN
        writes = rf"(?<![\w$.]){re.escape(name)}(\.\w+)*\s*[|&?+]{{0,2}}=(?![=>])"
        if len(re.findall(writes, self.script.text)) > 1:
            return _UNKNOWN
        if constant.module.startswith("."):
            return self._import(constant, depth)
        owner = f"require({constant.module!r})" if constant.module else ""
        owner = owner or self.close(constant.value, depth)
        return f"{owner}.{constant.member}" if constant.member else owner

    def _import(self, constant: _Constant, depth: int) -> str:
        stem = posixpath.normpath(posixpath.join(posixpath.dirname(self.file), constant.module))
        files = [stem + end for end in _ENDINGS] + [re.sub(r"js$", "ts", stem)]
        for file in files:
            if file in self.inquiry.command.digests:
                helper = Constants.read(self.inquiry, file)
                exported = helper._find_value(f"exports.{constant.member}", depth + 1)
                return exported or helper._find_value(constant.member, depth + 1) or _UNKNOWN
        return _UNKNOWN

    def _read_declaration(self, statement: Tokens) -> Iterator[tuple[str, _Constant]]:
        keyword = get_text(statement, 0)
        if keyword in ("function", "class"):
            yield get_text(statement, 1), _Constant()
        elif keyword == "exports" and get_text(statement, 3) == "=":
            yield f"exports.{statement[2].text}", _Constant(statement[4:])
        elif keyword == "import" and get_text(statement, len(statement) - 2) == "from":
            whole = _Constant(module=read_string(statement[-1]) or "")
            for part in split_commas(statement[1:-2]):
                yield from _bind(part[-1:], whole)
        elif keyword in ("const", "let", "var"):
            for part in split_commas(statement[1:]):
                texts = [token.text for token in part]
                value = part[texts.index("=") + 1 :] if "=" in texts else ()
                yield from _bind(part[:1], _read_value(value))


def _read_value(value: Tokens) -> _Constant:
    if [token.text for token in value] == ["require", "("] and len(value[1].children) == 1:
        return _Constant(module=read_string(value[1].children[0]) or "")
    return _Constant(value)


def _bind(target: Tokens, whole: _Constant) -> Iterator[tuple[str, _Constant]]:
    """Yield the names that `name`, `{a, b: c}`, `{a as b}` or `[a, b]` takes from a value."""
    if not target or target[0].kind == NAME:
        yield get_text(target, 0), whole
        return
    yield from dict.fromkeys(_list_names(target), _Constant()).items()
    for index, part in enumerate(split_commas(target[0].children)):
        if part and part[0].kind == NAME and get_text(part, 1) in ("", ":", "as") and len(part) < 4:
            member = part[0].text if target[0].text == "{" else f"at({index})"
            yield part[-1].text, _Constant(whole.value, whole.module, member)


def _list_names(tokens: Tokens) -> list[str]:
    names = (token.text for each in walk_lists(tokens) for token in each if token.kind == NAME)
    return list(dict.fromkeys(names))
