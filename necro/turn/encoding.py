"""Turns the plain records of a turn into JSON and back.

Each value that JSON lacks becomes {"$": its kind, "parts": what it is made of}. Locks and snapshots
are large and never change, so each goes in a file of its own, named by its digest and written once.
"""

import importlib
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from enum import Enum
from pathlib import Path
from typing import Any

from .. import limits
from ..contracts.lock import Lock, Scope
from ..errors import BadFile
from ..system import documents, storage
from ..tree import digest
from ..tree.snapshot import Snapshot

_CORE = __name__.rsplit(".", 2)[0]
_SCALARS = {type(None), bool, int, float, str}
_BUILDERS: dict[str, Callable[[Any], object]] = {
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "dict": lambda parts: dict(zip(*parts, strict=True)),
    "bytes": lambda text: text.encode("latin-1"),
    "path": Path,
}
_LARGE = ".large"
_MOST_BYTES = 4 * limits.STORED_BYTES  # a lock is held both as bytes and as records


class Codec:
    """Reads and writes the records of one folder. Decode only what a seal has vouched for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._large: dict[str, object] = {}  # those that the folder holds, by digest
        self._in_use: set[str] = set()

    def encode(self, record: object) -> str:
        self._in_use = set()
        return json.dumps(self._encode(record))

    def decode(self, text: str | bytes) -> Any:
        """Raises BadFile for a record that is damaged, or that another release wrote."""
        try:
            return json.loads(text, object_hook=self._build)
        except (ValueError, TypeError, LookupError, AttributeError, ImportError) as error:
            raise BadFile(str(self._folder), "holds a record that cannot be read.") from error

    def remove_unused_files(self) -> None:
        """Remove the large records that the last `encode` had no use for."""
        for name in os.listdir(self._folder):
            if name.endswith(_LARGE) and name.removesuffix(_LARGE) not in self._in_use:
                (self._folder / name).unlink()

    def _encode(self, value: Any) -> Any:
        if type(value) in _SCALARS:
            return value
        if isinstance(value, list):
            is_flat = set(map(type, value)) <= _SCALARS
            return value if is_flat else list(map(self._encode, value))
        if isinstance(value, Lock | Snapshot):
            return {"$": "large", "parts": self._store_large(value)}
        if isinstance(value, Scope):  # it is compiled anew from its lock
            return None
        return self._encode_parts(value)

    def _encode_parts(self, value: Any) -> dict[str, Any]:
        kind, parts = _take_apart(value)
        return {"$": kind, "parts": self._encode(parts)}

    def _build(self, encoded: dict[str, Any]) -> object:
        kind, parts = encoded["$"], encoded["parts"]
        if kind == "large":
            return self._load_large(parts)
        if kind in _BUILDERS:
            return _BUILDERS[kind](parts)
        record_type = _find_record_type(kind)
        if issubclass(record_type, Enum):
            return record_type[parts]
        record = record_type(**parts)
        return _compile_scopes(record) if isinstance(record, Lock) else record

    def _store_large(self, value: object) -> str:
        name = next((name for name, known in self._large.items() if known is value), None)
        if name is None:
            data = json.dumps(self._encode_parts(value)).encode()
            name = digest.hash_bytes(data)
            if name not in self._large:
                storage.write(self._folder / f"{name}{_LARGE}", data, mode=0o600, durable=False)
            self._large[name] = value
        self._in_use.add(name)
        return name

    def _load_large(self, name: str) -> object:
        if name not in self._large:
            file = self._folder / f"{name}{_LARGE}"
            data = documents.read_bytes(file, str(file), _MOST_BYTES)
            if data is None or digest.hash_bytes(data) != name:
                raise BadFile(str(file), "is missing or damaged.")
            self._large[name] = self.decode(data)
        return self._large[name]


def _take_apart(value: Any) -> tuple[str, object]:
    """Return a value's kind, and what `_build` makes it from."""
    own_kind = f"{type(value).__module__.removeprefix(_CORE)}:{type(value).__name__}"
    if isinstance(value, Enum):
        return own_kind, value.name
    if is_dataclass(value):
        return own_kind, {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "_asdict"):
        return own_kind, value._asdict()
    if isinstance(value, Mapping):
        return "dict", [list(value), list(value.values())]
    if isinstance(value, tuple | set | frozenset):
        return type(value).__name__, list(value)
    if isinstance(value, bytes):
        return "bytes", value.decode("latin-1")
    if isinstance(value, Path):
        return "path", str(value)
    raise TypeError(f"a turn holds a {type(value).__name__}, which is no plain record")


def _find_record_type(kind: str) -> type:
    module, _, name = kind.partition(":")
    found: type = getattr(importlib.import_module(f"{_CORE}{module}"), name)
    is_record = is_dataclass(found) or issubclass(found, Enum | tuple)
    if not (is_record and found.__module__.startswith(f"{_CORE}.")):
        raise TypeError(f"{kind} is no record of ours")
    return found


def _compile_scopes(lock: Lock) -> Lock:
    contracts = (
        replace(each, scope=Scope(lock.config, each.contract, each.baseline, lock.regexes))
        for each in lock.contracts
    )
    return replace(lock, contracts=tuple(contracts))
