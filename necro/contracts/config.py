"""necro.toml: what a person asks to have frozen."""

import difflib
import posixpath
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import BadFile
from ..system import documents
from . import patterns
from .pins import Pin

CONFIG_FILE = "necro.toml"
_TOP_KEYS = ("sources", "outputs", "contract", "waiver")
_OTHER_NAMES = {
    "command": "run",
    "cmd": "run",
    "name": "id",
    "description": "says",
    "tests": "files",
    "paths": "files",
    "reason": "why",
}


@dataclass(frozen=True)
class Contract:
    id: str
    run: str
    says: str = ""
    cwd: str = ""
    files: tuple[str, ...] = ()
    pins: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    timeout: float | None = None
    allow_new: bool = False
    junit: str = ""

    @property
    def words(self) -> list[str]:
        return shlex.split(self.run)


@dataclass(frozen=True)
class Waiver:
    tests: tuple[str, ...]
    why: str = ""


@dataclass(frozen=True)
class Config:
    contracts: tuple[Contract, ...]
    sources: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    waivers: tuple[Waiver, ...] = ()

    @property
    def waived(self) -> tuple[str, ...]:
        return tuple(test for waiver in self.waivers for test in waiver.tests)


def read_config(root: Path) -> Config | None:
    text = documents.read_text(root / CONFIG_FILE, CONFIG_FILE)
    return None if text is None else parse_config(text)


def parse_config(text: str) -> Config:
    return config_from_document(documents.parse_toml(text, CONFIG_FILE), CONFIG_FILE)


def config_from_document(document: Any, name: str) -> Config:
    top = _Table(document, name, "", _TOP_KEYS)
    tables = top.tables("contract", Contract)
    if len(tables) > limits.CONTRACTS:
        raise BadFile(name, f"has more than the limit of {limits.CONTRACTS} contracts.")
    if sum(table.count_patterns() for table in (top, *tables)) > limits.PATTERNS:
        raise BadFile(name, f"has more than the limit of {limits.PATTERNS} patterns and pins.")
    contracts = tuple(map(_contract, tables))
    if not contracts:
        raise BadFile(name, "has no [[contract]]. Add one, or delete the file and freeze again.")
    ids = [contract.id for contract in contracts]
    if len(set(ids)) < len(ids):
        raise BadFile(name, f"two contracts have the id {max(ids, key=ids.count)!r}. Rename one.")
    waivers = tuple(map(_waiver, top.tables("waiver", Waiver)))
    return Config(contracts, top.patterns("sources"), top.patterns("outputs"), waivers)


def config_to_document(config: Config) -> dict[str, Any]:
    """The document that reads back as `config`, without the keys that hold their default."""
    document = {
        "sources": list(config.sources),
        "outputs": list(config.outputs),
        "contract": [_set_fields(contract) for contract in config.contracts],
        "waiver": [_set_fields(waiver) for waiver in config.waivers],
    }
    return {key: value for key, value in document.items() if value}


def _set_fields(record: Contract | Waiver) -> dict[str, Any]:
    values = ((field.name, getattr(record, field.name)) for field in fields(record))
    return {key: list(v) if isinstance(v, tuple) else v for key, v in values if v}


def _contract(table: "_Table") -> Contract:
    junit = table.text("junit")
    return Contract(
        id=table.text("id", required=True),
        run=table.command("run"),
        says=table.text("says"),
        cwd=table.folder("cwd"),
        files=table.patterns("files"),
        pins=table.pins("pins"),
        env=table.variables("env"),
        outputs=table.patterns("outputs"),
        timeout=table.seconds("timeout"),
        allow_new=table.flag("allow_new"),
        junit=table.pattern("junit", junit) if junit else "",
    )


def _waiver(table: "_Table") -> Waiver:
    if not (tests := table.texts("tests")):
        raise table.error("tests", "must name at least one test")
    return Waiver(tests, table.text("why"))


def _hint(key: str, known: tuple[str, ...]) -> str:
    if key == "sources":
        return "Move it above the first [[contract]]."
    if known == _TOP_KEYS and key in (field.name for field in fields(Contract)):
        return "Put a line [[contract]] above it."
    near = difflib.get_close_matches(_OTHER_NAMES.get(key.lower(), key.lower()), known, 1)
    return f"Did you mean {near[0]}?" if near else f"Known keys: {', '.join(known)}."


class _Table:
    """One TOML table, read so that each error names its place."""

    def __init__(self, values: Any, name: str, place: str, known: tuple[str, ...]) -> None:
        self._name, self._place = name, place
        if not isinstance(values, dict):
            raise BadFile(name, f"{place}must be a table.")
        self._values: Mapping[str, Any] = values
        for key in values:
            if key not in known:
                hint = _hint(key[:80], known)
                raise BadFile(name, f"{place}unknown key {key[:80]!r}. {hint}")

    def count_patterns(self) -> int:
        lists = (self._values.get(key) for key in ("sources", "outputs", "files", "pins"))
        return sum(len(value) for value in lists if isinstance(value, list))

    def error(self, key: str, problem: str) -> BadFile:
        return BadFile(self._name, f"{self._place}{key} {problem}.")

    def tables(self, key: str, kind: type[Contract | Waiver]) -> list["_Table"]:
        values = self._values.get(key, [])
        if not isinstance(values, list):
            raise self.error(key, f"must be written [[{key}]], with double brackets")
        known = tuple(field.name for field in fields(kind))
        return [_Table(v, self._name, f"{key} {n}: ", known) for n, v in enumerate(values, 1)]

    def text(self, key: str, *, required: bool = False) -> str:
        value = self._values.get(key, "")
        if not isinstance(value, str) or "\0" in value:
            raise self.error(key, "must be text in quotes")
        if required and not value.strip():
            raise self.error(key, "is missing")
        return value.strip()

    def texts(self, key: str) -> tuple[str, ...]:
        values = self._values.get(key, [])
        if not isinstance(values, list) or not all(isinstance(v, str) for v in values):
            raise self.error(key, f'must be a list of text, such as {key} = ["…"]')
        if any(not value.strip() or "\0" in value for value in values):
            raise self.error(key, "holds an empty entry")
        return tuple(value.strip() for value in values)

    def flag(self, key: str) -> bool:
        value = self._values.get(key, False)
        if not isinstance(value, bool):
            raise self.error(key, "must be true or false, without quotes")
        return value

    def seconds(self, key: str) -> float | None:
        value = self._values.get(key)
        if value is None:
            return None
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.error(key, "must be a number of seconds, without quotes")
        if not 0 < value < 1e9:
            raise self.error(key, "must be a number of seconds above zero")
        return int(value) if value == int(value) else value

    def command(self, key: str) -> str:
        value = self.text(key, required=True).replace("\xa0", " ")  # as pasted from a web page
        if len(value) > limits.COMMAND_CHARS:
            raise self.error(key, f"is longer than {limits.COMMAND_CHARS} characters")
        try:
            program = shlex.split(value)[0]
        except ValueError as error:
            raise self.error(key, f"cannot be split into words ({error})") from error
        if not program:
            raise self.error(key, "names no program")
        return value

    def folder(self, key: str) -> str:
        value = posixpath.normpath(self.text(key).replace("\\", "/") or ".")
        if re.match(r"[/~]|[A-Za-z]:/|\.\.(/|$)", value):
            raise self.error(key, f"{value[:80]!r} leaves the project; write it from the root")
        return "" if value == "." else value

    def variables(self, key: str) -> tuple[str, ...]:
        for name in (names := self.texts(key)):
            if not re.fullmatch(r"[A-Za-z_]\w*", name):
                raise self.error(key, "takes names of variables only, without values")
        return names

    def pattern(self, key: str, text: str) -> str:
        try:
            return patterns.normalise(text)
        except ValueError as error:
            raise self.error(key, f"pattern {text[:80]!r} {error}") from error

    def patterns(self, key: str) -> tuple[str, ...]:
        return tuple(self.pattern(key, text) for text in self.texts(key))

    def pins(self, key: str) -> tuple[str, ...]:
        pins = []
        for text in self.texts(key):
            try:
                pins.append(str(Pin.parse(text)))
            except ValueError as error:
                raise self.error(key, f"entry {text[:80]!r} {error}") from error
        return tuple(pins)
