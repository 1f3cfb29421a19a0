"""A pin holds a file, or some fields of a JSON, TOML or INI file, still."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .. import limits
from ..system import documents
from . import patterns

_KEY = re.compile(
    r""" *+(?:"((?:[^"\\]|\\.)*+)"|'([^']*)'|\[([^\]]*)\]|([^."'\[\]]++)) *+(?:\.(?!\Z)|\Z)""",
    re.DOTALL,
)
_BARE = re.compile(r"(?! )[\w:@/ +-]+(?<! )")
_TABLE_HEADER = re.compile(r"\[\[?([^\[\]]+)\]\]?")
_INI_SUFFIXES = (".ini", ".cfg")
_WITHOUT_FIELDS = (".yaml", ".yml", ".xml", ".py", ".js", ".cjs", ".mjs", ".ts", "Makefile")


@dataclass(frozen=True)
class Pin:
    pattern: str
    field: str = ""  # empty for the whole file

    @classmethod
    def parse(cls, text: str) -> "Pin":
        """Raises ValueError for a pin that we cannot read."""
        pattern, *rest = re.split(r"(?<!\\)#", text, maxsplit=1)
        pattern, field = patterns.normalise(pattern.strip()), "".join(rest).strip()
        if len(field) > limits.PATTERN_CHARS:
            raise ValueError(f"has a field longer than {limits.PATTERN_CHARS} characters")
        if pattern.endswith(".toml") and (header := _TABLE_HEADER.fullmatch(field)):
            field = header[1].strip()  # [tool.pytest], as it stands in the file
        if field and pattern.endswith(_WITHOUT_FIELDS):
            raise ValueError(
                "names a field, which only JSON, TOML and INI have; pin the whole file"
            )
        pin = cls(pattern, field)
        if rest and not pin.keys:
            raise ValueError("names no field after #")
        if rest and pin.pattern.startswith("!"):
            raise ValueError("cannot exclude a field")
        return pin

    def __str__(self) -> str:
        return f"{self.pattern}#{self.field}" if self.field else self.pattern

    @property
    def keys(self) -> list[str | None]:
        """The path to the field. None stands for `*`, any key."""
        keys: list[str | None] = []
        position = 0
        while position < len(self.field):
            if not (match := _KEY.match(self.field, position)):
                raise ValueError('has a field that cannot be read; write a.b, a."b.c" or [section]')
            escaped, quoted, section, bare = match.groups()
            if escaped is not None or quoted is not None:
                keys.append(quoted if escaped is None else re.sub(r"(?s)\\(.)", r"\1", escaped))
            else:
                key = (bare or section).strip()
                keys.append(None if key == "*" else key)
            position = match.end()
        return keys


def format_field(*keys: str) -> str:
    """The field text for a path of keys."""
    return ".".join(
        key if _BARE.fullmatch(key) else '"' + re.sub(r'["\\]', r"\\\g<0>", key) + '"'
        for key in keys
    )


def parse_fields(path: str, data: bytes) -> Any:
    """The document in a pinned file. Its name gives the format, or failing that its first mark."""
    if path.endswith(_INI_SUFFIXES) and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode(errors="backslashreplace").encode()  # old ones are often Latin-1
    text = documents.decode(data, path)
    if path.endswith(".toml") or path.rpartition("/")[2] == "Pipfile":
        return documents.parse_toml(text, path)
    if path.endswith(".json") or (not path.endswith(_INI_SUFFIXES) and text.lstrip()[:1] == "{"):
        return documents.parse_json(text, path) if text.strip() else {}
    return documents.parse_ini(text, path)


def digest_fields(document: Any, pin: Pin) -> dict[str, str]:
    """A digest for each field that the pin finds. Layout and order of keys do not count."""
    return {format_field(*keys): _digest(value) for keys, value in find_values(document, pin.keys)}


def find_values(
    node: Any, keys: list[str | None], above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each (path, value) that `keys` leads to. In a list, `*` is any position."""
    if not keys:
        yield above, node
        return
    if isinstance(node, list):
        node = {str(position): item for position, item in enumerate(node)}
    if isinstance(node, dict):
        for key in node if keys[0] is None else [keys[0]]:
            if key in node:
                yield from find_values(node[key], keys[1:], (*above, key))


def _digest(value: Any) -> str:
    text = json.dumps(_plain(value), sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def _plain(value: Any) -> Any:
    """npm writes 80.0 back as 80 when it adds a dependency."""
    if isinstance(value, dict):
        return {key: _plain(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_plain(inner) for inner in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
