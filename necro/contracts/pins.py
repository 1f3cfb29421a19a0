"""Pins. Each freezes a settings file, or only some fields of a JSON, TOML or INI file."""

import codecs
import fnmatch
import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .. import limits
from ..system import documents
from . import patterns

# One key of a field, up to the next dot: "double-quoted", 'single-quoted', [section] or bare.
_KEY = re.compile(
    r""" *+(?:"((?:[^"\\]|\\.)*+)"|'([^']*)'|\[([^\]]*)\]|([^."'\[\]]++)) *+(?:\.(?!\Z)|\Z)""",
    re.DOTALL,
)
_BARE_KEY = re.compile(r"(?! )[\w:@/ +-]+(?<! )")
_TABLE_HEADER = re.compile(r"\[\[?([^\[\]]+)\]\]?")
_INI_SUFFIXES = (".ini", ".cfg")
_MAY_HAVE_COMMENTS = re.compile(
    r"(?:[tj]sconfig|pyrightconfig|eslintrc|biome)[^/]*\.json$|\.jsonc$"
)
_WITHOUT_FIELDS = (".yaml", ".yml", ".xml", ".py", ".js", ".cjs", ".mjs", ".ts", "Makefile")

# One key, a choice of keys such as {mypy,mypy-*}, or None for `*`, which is any key.
Key = str | re.Pattern[str] | None


class Pin(NamedTuple):
    pattern: str
    field: str = ""  # empty for the whole file

    @classmethod
    def parse(cls, text: str) -> "Pin":
        """Parse "pattern" or "pattern#field". Raises ValueError for a pin that we cannot read."""
        pattern, *rest = re.split(r"(?<!\\)#", text, maxsplit=1)
        pattern = patterns.normalise(pattern.strip())
        field = "".join(rest).strip()
        if len(field) > limits.PATTERN_CHARS:
            raise ValueError(f"has a field longer than {limits.PATTERN_CHARS} characters")
        header = _TABLE_HEADER.fullmatch(field)
        if header and pattern.endswith(".toml"):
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
    def keys(self) -> list[Key]:
        """The path to the field."""
        keys: list[Key] = []
        position = 0
        while position < len(self.field):
            match = _KEY.match(self.field, position)
            if not match:
                raise ValueError('has a field that cannot be read; write a.b, a."b.c" or [section]')
            keys.append(_unquote_key(match))
            position = match.end()
        return keys


def _unquote_key(match: re.Match[str]) -> Key:
    double_quoted, single_quoted, section, bare = match.groups()
    if double_quoted is not None:
        return re.sub(r"(?s)\\(.)", r"\1", double_quoted)
    if single_quoted is not None:
        return single_quoted
    key = (bare or section).strip()
    if bare and key.startswith("{") and key.endswith("}"):
        return re.compile(
            "|".join(fnmatch.translate(name.strip()) for name in key[1:-1].split(","))
        )
    return None if key == "*" else key


def _quote_key(key: str) -> str:
    if _BARE_KEY.fullmatch(key):
        return key
    return '"' + re.sub(r'["\\]', r"\\\g<0>", key) + '"'


def format_field(*keys: str) -> str:
    """Return the text after the # of a pin, for a path of keys."""
    return ".".join(map(_quote_key, keys))


def parse_fields(path: str, data: bytes) -> Any:
    """Parse a pinned file. Its name gives the format, or failing that its first character."""
    is_ini = path.endswith(_INI_SUFFIXES)
    if is_ini and not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode(errors="backslashreplace").encode()  # old ones are often Latin-1
    text = documents.decode(data, path)
    if path.endswith(".toml") or path.rpartition("/")[2] == "Pipfile":
        return documents.parse_toml(text, path)
    # What a tsconfig.json extends may have any name.
    if _MAY_HAVE_COMMENTS.search(path) or (path.endswith(".json") and '"compilerOptions"' in text):
        return documents.parse_json_with_comments(text, path)
    if path.endswith(".json") or (not is_ini and text.lstrip().startswith("{")):
        if not text.strip():
            return {}
        return documents.parse_json(text, path)
    from ..system.ini import parse_ini  # it is slow to load, and most projects have none

    return parse_ini(text, path)


def digest_fields(document: Any, pin: Pin) -> dict[str, str]:
    """Return a digest for each field that the pin finds. Layout and order of keys do not count."""
    values = find_values(document, pin.keys)
    return {format_field(*keys): _digest_value(value) for keys, value in values}


def find_values(
    node: Any, keys: Sequence[Key], above: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Yield each (path, value) that `keys` leads to. In a list, `*` is any position."""
    if not keys:
        yield above, node
        return
    if isinstance(node, list):
        node = {str(position): item for position, item in enumerate(node)}
    if isinstance(node, dict):
        for key in _select_keys(node, keys[0]):
            yield from find_values(node[key], keys[1:], (*above, key))


def _select_keys(table: dict[str, Any], wanted: Key) -> list[str]:
    if isinstance(wanted, str):
        return [wanted] if wanted in table else []
    return [key for key in table if wanted is None or wanted.match(key)]


def _digest_value(value: Any) -> str:
    text = json.dumps(_normalise_numbers(value), sort_keys=True, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()


def _normalise_numbers(value: Any) -> Any:
    """Turn 80.0 into 80, as npm does when it rewrites package.json to add a dependency."""
    if isinstance(value, dict):
        return {key: _normalise_numbers(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_normalise_numbers(inner) for inner in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value
