""".necro/lock.json: the contracts, the files that define them, and the tests seen at the freeze."""

import copy
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import BadFile
from ..system import documents, stored_json
from ..system.stored_json import Fields
from ..tree import digest
from ..tree.kinds import collect_folders
from .config import Config, Contract, config_from_document, config_to_document
from .patterns import Patterns, is_plain_regex
from .pins import Pin

FOLDER = ".necro"
FILE = f"{FOLDER}/lock.json"
FORMAT = 1


@dataclass(frozen=True)
class FrozenFiles:
    """The state of one contract's frozen files and pins. A pin on a full file has the field ""."""

    files: Mapping[str, str] = field(default_factory=dict)  # path -> digest
    pins: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # path -> field -> digest
    ignored: frozenset[str] = frozenset()  # the frozen and pinned files that git ignores

    @cached_property
    def full_files(self) -> Mapping[str, str]:
        """The digest of each file that is frozen byte for byte, by `files` or by a pin."""
        pinned = {path: fields[""] for path, fields in self.pins.items() if "" in fields}
        return {**pinned, **self.files}


@dataclass(frozen=True)
class BaselineRun:
    """What the freeze's run showed. With no runners, the evidence is the exit code."""

    runners: tuple[str, ...] = ()
    platform: str = ""
    finished: bool = True
    tests: Mapping[str, int] = field(default_factory=dict)  # test -> cases
    skipped: Mapping[str, int] = field(default_factory=dict)  # cases skipped or expected to fail
    unloaded: tuple[str, ...] = ()  # test files that failed to load
    waived: int = 0  # cases that the waivers leave out
    outputs: tuple[str, ...] = ()  # patterns for what it wrote, beyond those in necro.toml
    subtests: Mapping[str, int] = field(default_factory=dict)  # test -> subtests, where it has any

    @property
    def evidence(self) -> str:
        return "tests" if self.runners else "exit-code"


class Scope:
    """The compiled patterns of one contract. Without a lock's `regexes`, pathspec derives them."""

    def __init__(
        self,
        config: Config,
        contract: Contract,
        baseline: BaselineRun,
        regexes: Mapping[str, str] | None,
    ) -> None:
        self.cwd = contract.cwd
        pins = [Pin.parse(text) for text in contract.pins]
        self.files = Patterns(contract.files, regexes)
        self.outputs = Patterns((*config.outputs, *contract.outputs, *baseline.outputs), regexes)
        self.full_file_pins = Patterns((pin.pattern for pin in pins if not pin.field), regexes)
        self.field_pins = [(Patterns([pin.pattern], regexes), pin) for pin in pins if pin.field]
        field_patterns = [pin.pattern for pin in pins if pin.field]
        self.any_pin = Patterns([*self.full_file_pins.texts, *field_patterns], regexes)

    def with_outputs(self, texts: Sequence[str]) -> "Scope":
        wider = copy.copy(self)
        wider.outputs = Patterns((*self.outputs.texts, *texts))
        return wider

    def find_field_pins(self, path: str) -> list[Pin]:
        return [pin for pattern, pin in self.field_pins if pattern.matches(path)]

    def freezes(self, path: str) -> bool:
        """Tell whether a file at this path would be frozen byte for byte."""
        matched = self.files.matches(path) or self.full_file_pins.matches(path)
        return matched and not self.outputs.matches(path)


@dataclass(frozen=True)
class LockedContract:
    contract: Contract
    scope: Scope = field(compare=False)
    frozen: FrozenFiles
    baseline: BaselineRun


@dataclass(frozen=True)
class Lock:
    config: Config
    regexes: Mapping[str, str]
    contracts: tuple[LockedContract, ...]
    data: bytes = field(repr=False)

    @cached_property
    def hash(self) -> str:
        return digest.hash_bytes(self.data)

    @cached_property
    def full_files(self) -> Mapping[str, str]:
        files: dict[str, str] = {}
        for locked in self.contracts:
            files.update(locked.frozen.full_files)
        return files

    @cached_property
    def folders(self) -> frozenset[str]:
        """Every folder with a frozen file or a pinned field somewhere below it."""
        pinned = (path for locked in self.contracts for path in locked.frozen.pins)
        return frozenset(collect_folders([*self.full_files, *pinned]))

    @cached_property
    def ignored(self) -> frozenset[str]:
        return frozenset(path for locked in self.contracts for path in locked.frozen.ignored)


_ContractEntry = tuple[FrozenFiles, BaselineRun]


def build(config: Config, entries: Sequence[_ContractEntry]) -> Lock:
    """Return the lock for `config`, given one entry for each of its contracts."""
    regexes = Patterns(_list_patterns(config, entries)).regexes
    frozen = {
        contract.id: _entry_to_document(*entry)
        for contract, entry in zip(config.contracts, entries, strict=True)
    }
    document = {
        "format": FORMAT,
        "config": config_to_document(config),
        "patterns": regexes,
        "frozen": frozen,
    }
    return _assemble(config, regexes, entries, stored_json.to_json(document))


def _list_patterns(config: Config, entries: Sequence[_ContractEntry]) -> list[str]:
    texts = [*config.sources, *config.outputs]
    for _, baseline in entries:
        texts += baseline.outputs
    for contract in config.contracts:
        texts += [*contract.files, *contract.outputs]
        texts += [Pin.parse(pin).pattern for pin in contract.pins]
    return texts


def _assemble(
    config: Config, regexes: Mapping[str, str], entries: Sequence[_ContractEntry], data: bytes
) -> Lock:
    contracts = tuple(
        LockedContract(contract, Scope(config, contract, baseline, regexes), frozen, baseline)
        for contract, (frozen, baseline) in zip(config.contracts, entries, strict=True)
    )
    return Lock(config, regexes, contracts, data)


def _entry_to_document(frozen: FrozenFiles, baseline: BaselineRun) -> dict[str, Any]:
    return {
        "files": frozen.files,
        "pins": frozen.pins,
        "ignored": sorted(frozen.ignored),
        "runners": baseline.runners,
        "platform": baseline.platform,
        "finished": baseline.finished,
        "tests": baseline.tests,
        "excused": baseline.skipped,
        "unloaded": baseline.unloaded,
        "waived": baseline.waived,
        "outputs": baseline.outputs,
        "subtests": baseline.subtests,
    }


def read_data(root: Path) -> bytes | None:
    """Return the lock's bytes with LF line endings, as its hash covers them, or None if absent."""
    if (root / FOLDER).is_symlink():
        raise BadFile(FOLDER, "is a link. Remove it.")
    data = documents.read_bytes(root / FILE, FILE, limits.STORED_BYTES)
    return None if data is None else data.replace(b"\r\n", b"\n")


@lru_cache(maxsize=8)
def parse(data: bytes, name: str = FILE) -> Lock:
    if re.search(rb"^<<<<<<< ", data, re.MULTILINE):
        raise BadFile(name, "has a merge conflict. Type /necro freeze to replace it.")
    top = Fields(stored_json.from_json(documents.decode(data, name), name, FORMAT), name)
    config = config_from_document(top.get_value("config", dict), name)
    regexes = top.get_mapping("patterns", str)
    frozen = top.get_object("frozen")
    entries = [_read_entry(frozen.get_object(contract.id)) for contract in config.contracts]
    for text in _list_patterns(config, entries):
        if not is_plain_regex(regexes.get(text, "")):
            raise top.build_error(text)
    return _assemble(config, regexes, entries, data)


def _read_entry(entry: Fields) -> _ContractEntry:
    pins = entry.get_object("pins")
    frozen = FrozenFiles(
        files=entry.get_mapping("files", str),
        pins={path: pins.get_mapping(path, str) for path in pins.values},
        ignored=frozenset(entry.get_list("ignored", str)),
    )
    entry.require_inside_project([*frozen.files, *frozen.pins])
    baseline = BaselineRun(
        runners=entry.get_list("runners", str),
        platform=entry.get_value("platform", str),
        finished=entry.get_value("finished", bool),
        tests=entry.get_mapping("tests", int),
        skipped=entry.get_mapping("excused", int),
        unloaded=entry.get_list("unloaded", str),
        waived=entry.get_value("waived", int),
        outputs=entry.get_list("outputs", str),
        subtests=entry.get_mapping("subtests", int),
    )
    return frozen, baseline
