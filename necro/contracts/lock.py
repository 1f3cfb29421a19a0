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
    """The state of one contract's frozen files and pins."""

    files: Mapping[str, str] = field(default_factory=dict)  # path -> digest
    pins: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # path -> field -> digest
    ignored: frozenset[str] = frozenset()  # those of them that git does not commit

    @cached_property
    def full_files(self) -> Mapping[str, str]:
        """Each file that is held byte for byte. A pin on a whole file has the field ""."""
        return {**{path: f[""] for path, f in self.pins.items() if "" in f}, **self.files}


@dataclass(frozen=True)
class BaselineRun:
    """What the freeze's run showed. With no runners, the evidence is the exit code."""

    runners: tuple[str, ...] = ()
    platform: str = ""
    finished: bool = True
    tests: Mapping[str, int] = field(default_factory=dict)  # test -> cases
    skipped: Mapping[str, int] = field(default_factory=dict)  # cases skipped or expected to fail
    unloaded: tuple[str, ...] = ()
    waived: int = 0  # cases that the waivers leave out
    outputs: tuple[str, ...] = ()  # patterns for what it wrote, beyond those in necro.toml
    subtests: Mapping[str, int] = field(default_factory=dict)  # test -> subtests, where it has any

    @property
    def evidence(self) -> str:
        return "tests" if self.runners else "exit-code"


class Scope:
    """The patterns of one contract, compiled."""

    def __init__(
        self,
        config: Config,
        contract: Contract,
        seen: BaselineRun,
        regexes: Mapping[str, str] | None,
    ) -> None:
        self.cwd = contract.cwd
        pins = [Pin.parse(text) for text in contract.pins]
        self.files = Patterns(contract.files, regexes)
        self.outputs = Patterns((*config.outputs, *contract.outputs, *seen.outputs), regexes)
        self.whole_pins = Patterns((pin.pattern for pin in pins if not pin.field), regexes)
        self.field_pins = [(Patterns([p.pattern], regexes), p) for p in pins if p.field]
        self.any_pin = Patterns(
            [*self.whole_pins.texts, *(p.pattern for p in pins if p.field)], regexes
        )

    def with_outputs(self, texts: Sequence[str]) -> "Scope":
        wider = copy.copy(self)
        wider.outputs = Patterns((*self.outputs.texts, *texts))
        return wider

    def find_field_pins(self, path: str) -> list[Pin]:
        return [pin for pattern, pin in self.field_pins if pattern.matches(path)]

    def freezes(self, path: str) -> bool:
        """Whether a file at this path would be held whole."""
        matched = self.files.matches(path) or self.whole_pins.matches(path)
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
        return {
            path: d for locked in self.contracts for path, d in locked.frozen.full_files.items()
        }

    @cached_property
    def folders(self) -> frozenset[str]:
        """Every folder with a frozen file or a pinned field somewhere below it."""
        pinned = (path for locked in self.contracts for path in locked.frozen.pins)
        return frozenset(collect_folders([*self.full_files, *pinned]))

    @cached_property
    def ignored(self) -> frozenset[str]:
        return frozenset(path for locked in self.contracts for path in locked.frozen.ignored)


def _patterns_in(config: Config, seen: Sequence[BaselineRun]) -> list[str]:
    texts = [*config.sources, *config.outputs, *(text for s in seen for text in s.outputs)]
    for contract in config.contracts:
        texts += [*contract.files, *contract.outputs]
        texts += [Pin.parse(pin).pattern for pin in contract.pins]
    return texts


def build(config: Config, entries: Sequence[tuple[FrozenFiles, BaselineRun]]) -> Lock:
    """The lock for `config`, given one entry for each of its contracts."""
    regexes = Patterns(_patterns_in(config, [seen for _, seen in entries])).regexes
    document = {
        "format": FORMAT,
        "config": config_to_document(config),
        "patterns": regexes,
        "frozen": {c.id: _to_document(*e) for c, e in zip(config.contracts, entries, strict=True)},
    }
    return _assemble(config, regexes, entries, stored_json.to_json(document))


def _assemble(
    config: Config,
    regexes: Mapping[str, str],
    entries: Sequence[tuple[FrozenFiles, BaselineRun]],
    data: bytes,
) -> Lock:
    frozen = tuple(
        LockedContract(contract, Scope(config, contract, seen, regexes), held, seen)
        for contract, (held, seen) in zip(config.contracts, entries, strict=True)
    )
    return Lock(config, regexes, frozen, data)


def _to_document(held: FrozenFiles, seen: BaselineRun) -> dict[str, Any]:
    return {
        "files": held.files,
        "pins": held.pins,
        "ignored": sorted(held.ignored),
        "runners": seen.runners,
        "platform": seen.platform,
        "finished": seen.finished,
        "tests": seen.tests,
        "excused": seen.skipped,
        "unloaded": seen.unloaded,
        "waived": seen.waived,
        "outputs": seen.outputs,
        "subtests": seen.subtests,
    }


def read_data(root: Path) -> bytes | None:
    """The lock's bytes with LF line endings, which are what its hash covers."""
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
    entries = [
        _entry(top.get_object("frozen").get_object(contract.id)) for contract in config.contracts
    ]
    for text in _patterns_in(config, [seen for _, seen in entries]):
        if not is_plain_regex(regexes.get(text, "")):
            raise top.build_error(text)
    return _assemble(config, regexes, entries, data)


def _entry(entry: Fields) -> tuple[FrozenFiles, BaselineRun]:
    pins = entry.get_object("pins")
    held = FrozenFiles(
        entry.get_mapping("files", str),
        {path: pins.get_mapping(path, str) for path in pins.values},
        frozenset(entry.get_list("ignored", str)),
    )
    entry.require_inside_project([*held.files, *held.pins])
    seen = BaselineRun(
        entry.get_list("runners", str),
        entry.get_value("platform", str),
        entry.get_value("finished", bool),
        entry.get_mapping("tests", int),
        entry.get_mapping("excused", int),
        entry.get_list("unloaded", str),
        entry.get_value("waived", int),
        entry.get_list("outputs", str),
        entry.get_mapping("subtests", int),
    )
    return held, seen
