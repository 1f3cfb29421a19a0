"""Writes the JSON that we store, and checks its shape when it is read."""

import json
from collections.abc import Iterable
from typing import Any, TypeVar

from ..errors import BadFile, NewerFormat
from . import documents

T = TypeVar("T")

END_OF_LIST = "/"  # the last key of a MergeableObject, so that every real entry ends in a comma


class MergeableObject(dict[str, Any]):
    """An object whose entries git can merge, though one branch changes the neighbour of another's.

    Each value has a line to itself, between two lines that stay the same: its key, and a blank.
    """


def to_json(document: Any) -> bytes:
    """Return a document as all our JSON is stored: ASCII, with sorted keys, one entry a line."""
    return (json.dumps(document, indent=1, sort_keys=True) + "\n").encode()


def to_mergeable_json(document: Any) -> bytes:
    """Return a document as `to_json` would, but for the layout of each MergeableObject in it."""
    return (_format_value(document, "") + "\n").encode()


def _format_value(value: Any, indent: str) -> str:
    if not isinstance(value, dict) or not (value or isinstance(value, MergeableObject)):
        return json.dumps(value, indent=1, sort_keys=True).replace("\n", f"\n{indent}")
    inner = indent + " "
    entries = []
    if isinstance(value, MergeableObject):
        for key in sorted(value):
            one_line = json.dumps(value[key], sort_keys=True)
            entries.append(f"{inner}{json.dumps(key)}:\n{inner} {one_line},\n\n")
        body = "".join(entries) + f'{inner}"{END_OF_LIST}": null'
    else:
        for key in sorted(value):
            entries.append(f"{inner}{json.dumps(key)}: {_format_value(value[key], inner)}")
        body = ",\n".join(entries)
    return f"{{\n{body}\n{indent}}}"


def from_json(text: str, name: str, newest: int) -> dict[str, Any]:
    """Parse a stored document. Raises NewerFormat if its format is later than `newest`."""
    document = documents.parse_json(text, name)
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise BadFile(name, "has no format version, so it is not one of ours.")
    if version > newest:
        raise NewerFormat(
            name, f"has format {version}, newer than ours. Update contract-necromancer."
        )
    return dict(document)


class Fields:
    """One JSON object of a stored file. A missing key or a wrong type raises BadFile."""

    def __init__(self, values: Any, name: str) -> None:
        if not isinstance(values, dict):
            raise BadFile(name, "is damaged: an object is expected.")
        self.values: dict[str, Any] = values
        self.name = name

    def build_error(self, key: str) -> BadFile:
        return BadFile(self.name, f"is damaged at {key[:80]!r}.")

    def get_value(self, key: str, kind: type[T]) -> T:
        value = self.values.get(key)
        if type(value) is not kind:
            raise self.build_error(key)
        return value

    def get_list(self, key: str, kind: type[T]) -> tuple[T, ...]:
        values = self.get_value(key, list)
        if not set(map(type, values)) <= {kind}:
            raise self.build_error(key)
        return tuple(values)

    def get_mapping(self, key: str, kind: type[T]) -> dict[str, T]:
        values = self.get_value(key, dict)
        if not set(map(type, values.values())) <= {kind}:
            raise self.build_error(key)
        return values

    def get_object(self, key: str) -> "Fields":
        return Fields(self.get_value(key, dict), self.name)

    def require_inside_project(self, paths: Iterable[str]) -> None:
        """Refuse a path that would lead a reader out of the project."""
        for path in paths:
            parts = path.removesuffix("/").split("/")
            if ".." in parts or "" in parts or "." in parts or not _is_valid_path(path):
                raise BadFile(self.name, f"names {path[:80]!r}, which is not in the project.")


def _is_valid_path(path: str) -> bool:
    try:
        return len(path) < 4096 and b"\0" not in path.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return False
