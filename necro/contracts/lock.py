""".necro/lock.json: the contracts, the files that define them, and the tests seen at the freeze."""

import copy
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from .. import limits
from ..errors import BadFile, Refusal
from ..system import documents, storage, stored_json
from ..system.stored_json import END_OF_LIST, Fields, MergeableObject
from ..tree import digest
from ..tree.kinds import collect_folders
from .config import Config, Contract, config_from_document, config_to_document
from .entries import (
    BaselineRun,
    Entry,
    FrozenFiles,
    entry_to_document,
    read_entry,
    read_format_1_entry,
)
from .patterns import Patterns, is_plain_regex
from .pins import Pin

FOLDER = ".necro"
FILE = f"{FOLDER}/lock.json"
ATTRIBUTES_FILE = f"{FOLDER}/.gitattributes"
FORMAT = 2

# The union driver keeps both sides where two branches add a file at the same place in the lock.
_ATTRIBUTES = b"lock.json linguist-generated merge=union\nreceipts/** linguist-generated\n"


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
        pins = [Pin.parse(text) for text in (*contract.pins, *baseline.linter_pins)]
        self.files = Patterns(contract.files, regexes, paths=baseline.support)
        self.rewritten = Patterns(baseline.rewritten, regexes)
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
    format: int = FORMAT
    # Of the code that looked written for the tests at the freeze: fingerprint -> its file then.
    fingerprints: Mapping[str, str] = field(default_factory=dict)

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


def build(
    config: Config, entries: Sequence[Entry], fingerprints: Mapping[str, str] | None = None
) -> Lock:
    """Return the lock for `config`, given one entry for each of its contracts."""
    regexes = Patterns(_list_patterns(config, entries)).regexes
    frozen = {
        contract.id: entry_to_document(*entry)
        for contract, entry in zip(config.contracts, entries, strict=True)
    }
    document = {
        "format": FORMAT,
        "config": config_to_document(config),
        "patterns": regexes,
        "frozen": frozen,
        "fingerprints": MergeableObject(fingerprints or {}),
    }
    built = _assemble(config, regexes, entries, stored_json.to_mergeable_json(document), FORMAT)
    return replace(built, fingerprints=fingerprints or {})


def _list_patterns(config: Config, entries: Sequence[Entry]) -> list[str]:
    texts = [*config.sources, *config.outputs]
    for _, baseline in entries:
        texts += [*baseline.outputs, *baseline.rewritten]
        texts += [Pin.parse(pin).pattern for pin in baseline.linter_pins]
    for contract in config.contracts:
        texts += [*contract.files, *contract.outputs]
        texts += [Pin.parse(pin).pattern for pin in contract.pins]
    return texts


def _assemble(
    config: Config, regexes: Mapping[str, str], entries: Sequence[Entry], data: bytes, version: int
) -> Lock:
    contracts = tuple(
        LockedContract(contract, Scope(config, contract, baseline, regexes), frozen, baseline)
        for contract, (frozen, baseline) in zip(config.contracts, entries, strict=True)
    )
    return Lock(config, regexes, contracts, data, version)


def write_attributes(root: Path) -> None:
    """Tell git how to merge and show our files, unless the project already says so."""
    path = root / ATTRIBUTES_FILE
    if not os.path.lexists(path):
        with suppress(Refusal):  # nothing depends on it, and the next receipt tries again
            storage.write(path, _ATTRIBUTES)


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
    version = top.get_value("format", int)
    read = read_format_1_entry if version == 1 else read_entry
    entries = [read(frozen.get_object(contract.id)) for contract in config.contracts]
    for text in _list_patterns(config, entries):
        if not is_plain_regex(regexes.get(text, "")):
            raise top.build_error(text)
    parsed = _assemble(config, regexes, entries, data, version)
    return replace(parsed, fingerprints=_read_fingerprints(top)) if version > 1 else parsed


def _read_fingerprints(top: Fields) -> dict[str, str]:
    if "fingerprints" not in top.values:
        return {}
    table = top.get_object("fingerprints")
    return {key: table.get_value(key, str) for key in table.values if key != END_OF_LIST}
