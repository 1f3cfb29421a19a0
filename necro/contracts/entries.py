"""What the lock records of one contract, and the JSON that each format stores it as."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..system.stored_json import END_OF_LIST, Fields, MergeableObject
from .pins import Pin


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
    # Format 1 has none of the following.
    support: frozenset[str] = frozenset()  # frozen because the tests rest on them, even if absent
    watched: Mapping[str, str] = field(default_factory=dict)  # free data that tests read -> digest
    rewritten: tuple[str, ...] = ()  # patterns for what each run writes again, and is no output
    traced: tuple[str, ...] = ()  # the languages whose use of files a check records
    variables: tuple[str, ...] = ()  # on which tests may skip; passed beside the contract's `env`
    outlines: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # under allow_new
    linter_pins: tuple[str, ...] = ()  # on linters' settings, beyond those in necro.toml

    @property
    def evidence(self) -> str:
        return "tests" if self.runners else "exit-code"


Entry = tuple[FrozenFiles, BaselineRun]


def entry_to_document(frozen: FrozenFiles, baseline: BaselineRun) -> dict[str, Any]:
    """Return an entry in format 2, where all that is known of one file stands together."""
    files: dict[str, dict[str, Any]] = defaultdict(dict)
    for key, values in (
        ("digest", frozen.files),
        ("pins", frozen.pins),
        ("watched", baseline.watched),
        ("outline", baseline.outlines),
        ("ignored", dict.fromkeys(frozen.ignored, True)),
        ("support", dict.fromkeys(baseline.support, True)),
        ("unloaded", dict.fromkeys(baseline.unloaded, True)),
    ):
        for path, value in values.items():
            files[path][key] = value
    for key, counts in (
        ("tests", baseline.tests),
        ("skipped", baseline.skipped),
        ("subtests", baseline.subtests),
    ):
        for test, count in counts.items():
            path, _, name = test.partition("::")
            files[path].setdefault(key, {})[name] = count
    return {
        "files": MergeableObject(files),
        "runners": baseline.runners,
        "platform": baseline.platform,
        "finished": baseline.finished,
        "waived": baseline.waived,
        "outputs": baseline.outputs,
        "rewritten": baseline.rewritten,
        "traced": baseline.traced,
        "variables": baseline.variables,
        **({"linter_pins": baseline.linter_pins} if baseline.linter_pins else {}),
    }


def read_entry(entry: Fields) -> Entry:
    table = entry.get_object("files")
    files = {path: table.get_object(path) for path in table.values if path != END_OF_LIST}

    def select(key: str) -> dict[str, Fields]:
        return {path: record for path, record in files.items() if key in record.values}

    def read_digests(key: str) -> dict[str, str]:
        return {path: record.get_value(key, str) for path, record in select(key).items()}

    def read_flags(key: str) -> frozenset[str]:
        return frozenset(path for path in select(key) if files[path].get_value(key, bool))

    def read_counts(key: str) -> dict[str, int]:
        return {
            f"{path}::{name}": count
            for path, record in select(key).items()
            for name, count in record.get_mapping(key, int).items()
        }

    pins = {path: record.get_mapping("pins", str) for path, record in select("pins").items()}
    frozen = FrozenFiles(read_digests("digest"), pins, read_flags("ignored"))
    baseline = BaselineRun(
        runners=entry.get_list("runners", str),
        platform=entry.get_value("platform", str),
        finished=entry.get_value("finished", bool),
        tests=read_counts("tests"),
        skipped=read_counts("skipped"),
        unloaded=tuple(sorted(read_flags("unloaded"))),
        waived=entry.get_value("waived", int),
        outputs=entry.get_list("outputs", str),
        subtests=read_counts("subtests"),
        support=read_flags("support"),
        watched=read_digests("watched"),
        rewritten=entry.get_list("rewritten", str),
        traced=entry.get_list("traced", str),
        variables=entry.get_list("variables", str),
        linter_pins=_read_linter_pins(entry),
        outlines={
            path: record.get_list("outline", str) for path, record in select("outline").items()
        },
    )
    entry.require_inside_project([*frozen.files, *pins, *baseline.support, *baseline.watched])
    return frozen, baseline


def _read_linter_pins(entry: Fields) -> tuple[str, ...]:
    texts = entry.get_list("linter_pins", str) if "linter_pins" in entry.values else ()
    try:
        return tuple(str(Pin.parse(text)) for text in texts)
    except ValueError as error:
        raise entry.build_error("linter_pins") from error


def read_format_1_entry(entry: Fields) -> Entry:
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
