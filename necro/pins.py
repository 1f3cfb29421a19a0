"""A pin holds a file, or some fields of a JSON, TOML or INI file, still."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import documents, patterns

_KEY = re.compile(r"""(?:"([^"]*)"|'([^']*)'|\[([^\]]*)\]|([^."'\[\]]+))(?:\.(?!$)|$)""")
_BARE = re.compile(r"[\w:@/ +-]+")
_INI_SUFFIXES = (".ini", ".cfg")


@dataclass(frozen=True)
class Pin:
    pattern: str
    field: str = ""  # empty for the whole file

    @classmethod
    def parse(cls, text: str) -> "Pin":
        """Raises ValueError for a pin that we cannot read."""
        pattern, *rest = re.split(r"(?<!\\)#", text, maxsplit=1)
        pin = cls(patterns.normalise(pattern.strip()), "".join(rest).strip())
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
            key = next(group for group in match.groups() if group is not None)
            keys.append(None if match[4] == "*" else key)
            position = match.end()
        return keys


def field_of(*keys: str) -> str:
    """The field text for a path of keys."""
    return ".".join(k if _BARE.fullmatch(k) else f"'{k}'" if '"' in k else f'"{k}"' for k in keys)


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


def field_digests(document: Any, pin: Pin) -> dict[str, str]:
    """A digest for each field that the pin finds. Layout and order of keys do not count."""
    return {field_of(*keys): _digest(value) for keys, value in found(document, pin.keys)}


def found(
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
                yield from found(node[key], keys[1:], (*above, key))


def _digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()
