"""Reads necro.toml, in which the user says what to freeze. Each error names its place."""

import json
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import BadFile
from ..system import documents
from . import patterns
from .pins import Pin

CONFIG_FILE = "necro.toml"
_TOP_KEYS = ("sources", "outputs", "contract", "service", "waiver")
# Keys that a user may well write, and the keys that they probably mean.
_SYNONYMS = {
    "command": "run",
    "cmd": "run",
    "name": "id",
    "description": "says",
    "tests": "files",
    "paths": "files",
    "reason": "why",
}
_SERVICE_SYNONYMS = {
    "command": "start",
    "cmd": "start",
    "run": "start",
    "name": "id",
    "url": "ready",
    "port": "ready",
}


@dataclass(frozen=True)
class Contract:
    """A command that must pass, with the files that define it. The fields are the TOML keys."""

    id: str
    run: str  # empty in a smoke test, which only asks that its services get ready
    says: str = ""
    cwd: str = ""
    build: tuple[str, ...] = ()
    services: tuple[str, ...] = ()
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
class Service:
    """A server that runs while a contract's tests do. The fields are the TOML keys."""

    id: str
    start: str
    ready: str  # a URL on this machine: see addresses.py
    timeout: float | None = None
    cwd: str = ""
    env: tuple[str, ...] = ()


@dataclass(frozen=True)
class Waiver:
    """Tests that the user leaves out. The fields are the TOML keys."""

    tests: tuple[str, ...]
    why: str = ""


@dataclass(frozen=True)
class Config:
    contracts: tuple[Contract, ...]
    sources: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    waivers: tuple[Waiver, ...] = ()
    services: tuple[Service, ...] = ()

    @property
    def waived(self) -> tuple[str, ...]:
        return tuple(test for waiver in self.waivers for test in waiver.tests)

    def list_services(self, contract: Contract) -> list[Service]:
        """Return a contract's services, in the order in which it names them."""
        by_id = {service.id: service for service in self.services}
        return [by_id[name] for name in contract.services]


def read_config(root: Path) -> Config | None:
    text = documents.read_text(root / CONFIG_FILE, CONFIG_FILE)
    return None if text is None else parse_config(text)


def parse_config(text: str) -> Config:
    return config_from_document(documents.parse_toml(text, CONFIG_FILE), CONFIG_FILE)


def config_from_document(document: Any, name: str) -> Config:
    """Check a parsed necro.toml, or the copy of one in a lock. Raises BadFile under `name`."""
    top = _ConfigTable(document, name, "", _TOP_KEYS)
    tables = top.read_tables("contract", Contract)
    if len(tables) > limits.CONTRACTS:
        raise BadFile(name, f"has more than the limit of {limits.CONTRACTS} contracts.")
    if sum(table.count_patterns() for table in (top, *tables)) > limits.PATTERNS:
        raise BadFile(name, f"has more than the limit of {limits.PATTERNS} patterns and pins.")
    contracts = tuple(map(_read_contract, tables))
    if not contracts:
        raise BadFile(name, "has no [[contract]]. Add one, or delete the file and freeze again.")
    services = tuple(map(_read_service, top.read_tables("service", Service)))
    _require_unique_ids(name, "contracts", [contract.id for contract in contracts])
    _require_unique_ids(name, "services", [service.id for service in services])
    _require_matching_services(name, contracts, services)
    waivers = tuple(map(_read_waiver, top.read_tables("waiver", Waiver)))
    sources, outputs = top.read_patterns("sources"), top.read_patterns("outputs")
    return Config(contracts, sources, outputs, waivers, services)


def _require_unique_ids(name: str, things: str, ids: list[str]) -> None:
    for repeated, count in Counter(ids).items():
        if count > 1:
            raise BadFile(name, f"two {things} have the id {repeated!r}. Rename one.")


def _require_matching_services(
    name: str, contracts: Sequence[Contract], services: Sequence[Service]
) -> None:
    defined = {service.id for service in services}
    named = {service for contract in contracts for service in contract.services}
    if undefined := named - defined:
        problem = f"a contract names the service {min(undefined)!r}, but no [[service]] has that id"
        raise BadFile(name, f"{problem}. Add one, or mend the name.")
    if unused := defined - named:
        problem = f"no contract names the service {min(unused)!r}, so it would never start"
        advice = f"Add services = [{json.dumps(min(unused))}] to a contract, or delete the service"
        raise BadFile(name, f"{problem}. {advice}.")


def config_to_document(config: Config) -> dict[str, Any]:
    """Return the document that reads back as `config`, without the keys that hold their default."""
    document = {
        "sources": list(config.sources),
        "outputs": list(config.outputs),
        "contract": [_record_to_table(contract) for contract in config.contracts],
        "service": [_record_to_table(service) for service in config.services],
        "waiver": [_record_to_table(waiver) for waiver in config.waivers],
    }
    return {key: value for key, value in document.items() if value}


def _record_to_table(record: Contract | Service | Waiver) -> dict[str, Any]:
    table = {}
    for field in fields(record):
        if value := getattr(record, field.name):
            table[field.name] = list(value) if isinstance(value, tuple) else value
    return table


def _read_contract(table: "_ConfigTable") -> Contract:
    junit, services = table.read_text("junit"), table.read_texts("services")
    is_smoke_test = services and not table.read_text("run")
    return Contract(
        id=table.read_text("id", required=True),
        run="" if is_smoke_test else table.read_command("run"),
        says=table.read_text("says"),
        cwd=table.read_folder("cwd"),
        build=table.read_commands("build"),
        services=tuple(dict.fromkeys(services)),
        files=table.read_patterns("files"),
        pins=table.read_pins("pins"),
        env=table.read_variables("env"),
        outputs=table.read_patterns("outputs"),
        timeout=table.read_seconds("timeout"),
        allow_new=table.read_flag("allow_new"),
        junit=table.normalise_pattern("junit", junit) if junit else "",
    )


def _read_service(table: "_ConfigTable") -> Service:
    return Service(
        id=table.read_text("id", required=True),
        start=table.read_command("start"),
        ready=table.read_address("ready"),
        timeout=table.read_seconds("timeout"),
        cwd=table.read_folder("cwd"),
        env=table.read_variables("env"),
    )


def _read_waiver(table: "_ConfigTable") -> Waiver:
    tests = table.read_texts("tests")
    if not tests:
        raise table.build_error("tests", "must name at least one test")
    return Waiver(tests, table.read_text("why"))


def _suggest_key_fix(key: str, known: tuple[str, ...]) -> str:
    if key == "sources":
        return "Move it above the first [[contract]]."
    if (
        known == _TOP_KEYS
        and key != "services"
        and key in (field.name for field in fields(Contract))
    ):
        return "Put a line [[contract]] above it."
    if known == _TOP_KEYS and key in ("start", "ready"):
        return "Put a line [[service]] above it."
    import difflib

    synonyms = _SERVICE_SYNONYMS if "start" in known else _SYNONYMS
    meant = synonyms.get(key.lower(), key.lower())
    if matches := difflib.get_close_matches(meant, known, 1):
        return f"Did you mean {matches[0]}?"
    return f"Known keys: {', '.join(known)}."


class _ConfigTable:
    """One table of necro.toml. `place`, such as "contract 2: ", starts each of its errors."""

    def __init__(self, values: Any, name: str, place: str, known: tuple[str, ...]) -> None:
        self._name = name
        self._place = place
        if not isinstance(values, dict):
            raise BadFile(name, f"{place}must be a table.")
        self._values: Mapping[str, Any] = values
        for key in values:
            if key not in known:
                hint = _suggest_key_fix(key[:80], known)
                raise BadFile(name, f"{place}unknown key {key[:80]!r}. {hint}")

    def count_patterns(self) -> int:
        lists = (self._values.get(key) for key in ("sources", "outputs", "files", "pins"))
        return sum(len(value) for value in lists if isinstance(value, list))

    def build_error(self, key: str, problem: str) -> BadFile:
        return BadFile(self._name, f"{self._place}{key} {problem}.")

    def read_tables(
        self, key: str, kind: type[Contract | Service | Waiver]
    ) -> list["_ConfigTable"]:
        values = self._values.get(key, [])
        if not isinstance(values, list):
            raise self.build_error(key, f"must be written [[{key}]], with double brackets")
        known = tuple(field.name for field in fields(kind))
        return [
            _ConfigTable(table, self._name, f"{key} {number}: ", known)
            for number, table in enumerate(values, 1)
        ]

    def read_text(self, key: str, *, required: bool = False) -> str:
        value = self._values.get(key, "")
        if not isinstance(value, str) or "\0" in value:
            raise self.build_error(key, "must be text in quotes")
        if required and not value.strip():
            raise self.build_error(key, "is missing")
        return value.strip()

    def read_texts(self, key: str) -> tuple[str, ...]:
        values = self._values.get(key, [])
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise self.build_error(key, f'must be a list of text, such as {key} = ["…"]')
        if any(not value.strip() or "\0" in value for value in values):
            raise self.build_error(key, "holds an empty entry")
        return tuple(value.strip() for value in values)

    def read_flag(self, key: str) -> bool:
        value = self._values.get(key, False)
        if not isinstance(value, bool):
            raise self.build_error(key, "must be true or false, without quotes")
        return value

    def read_seconds(self, key: str) -> float | None:
        value = self._values.get(key)
        if value is None:
            return None
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise self.build_error(key, "must be a number of seconds, without quotes")
        if not 0 < value < 1e9:
            raise self.build_error(key, "must be a number of seconds above zero")
        return int(value) if value == int(value) else value

    def read_command(self, key: str) -> str:
        return self._check_command(key, self.read_text(key, required=True))

    def read_commands(self, key: str) -> tuple[str, ...]:
        return tuple(self._check_command(key, text) for text in self.read_texts(key))

    def read_address(self, key: str) -> str:
        from .addresses import parse_address

        value = self.read_text(key, required=True)
        try:
            parse_address(value)
        except ValueError as error:
            raise self.build_error(key, f"{value[:80]!r} {error}") from error
        return value

    def _check_command(self, key: str, text: str) -> str:
        value = text.replace("\xa0", " ")  # as pasted from a web page
        if len(value) > limits.COMMAND_CHARS:
            raise self.build_error(key, f"is longer than {limits.COMMAND_CHARS} characters")
        try:
            program = shlex.split(value)[0]
        except ValueError as error:
            raise self.build_error(key, f"cannot be split into words ({error})") from error
        if not program:
            raise self.build_error(key, "names no program")
        return value

    def read_folder(self, key: str) -> str:
        value = posixpath.normpath(self.read_text(key).replace("\\", "/") or ".")
        if re.match(r"[/~]|[A-Za-z]:/|\.\.(/|$)", value):
            raise self.build_error(
                key, f"{value[:80]!r} leaves the project; write it from the root"
            )
        return "" if value == "." else value

    def read_variables(self, key: str) -> tuple[str, ...]:
        names = self.read_texts(key)
        for name in names:
            if not re.fullmatch(r"[A-Za-z_]\w*", name):
                raise self.build_error(key, "takes names of variables only, without values")
        return names

    def normalise_pattern(self, key: str, text: str) -> str:
        try:
            return patterns.normalise(text)
        except ValueError as error:
            raise self.build_error(key, f"pattern {text[:80]!r} {error}") from error

    def read_patterns(self, key: str) -> tuple[str, ...]:
        return tuple(self.normalise_pattern(key, text) for text in self.read_texts(key))

    def read_pins(self, key: str) -> tuple[str, ...]:
        pins = []
        for text in self.read_texts(key):
            try:
                pins.append(str(Pin.parse(text)))
            except ValueError as error:
                raise self.build_error(key, f"entry {text[:80]!r} {error}") from error
        return tuple(pins)
