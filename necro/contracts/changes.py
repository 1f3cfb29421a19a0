"""How frozen files, pins and contracts differ from a lock. No I/O."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

from . import lock
from .config import CONFIG_FILE, Config, config_to_document
from .lock import FrozenFiles, Lock


class ChangeKind(Enum):
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Change:
    path: str
    kind: ChangeKind
    field: str = ""  # the pinned field or the setting, if not the whole file
    problem: str = ""  # why it is unreadable


def compare_mappings(
    old: Mapping[str, object], new: Mapping[str, object]
) -> Iterator[tuple[str, ChangeKind]]:
    if old == new:
        return
    for key in sorted(old.keys() | new.keys()):
        if key not in old:
            yield key, ChangeKind.ADDED
        elif key not in new:
            yield key, ChangeKind.REMOVED
        elif old[key] != new[key]:
            yield key, ChangeKind.CHANGED


def compare_frozen_files(old: FrozenFiles, new: FrozenFiles) -> list[Change]:
    found = [Change(path, kind) for path, kind in compare_mappings(old.full_files, new.full_files)]
    whole = {change.path for change in found}
    for path in sorted((old.pins.keys() | new.pins.keys()) - whole):
        fields = compare_mappings(old.pins.get(path, {}), new.pins.get(path, {}))
        found += [Change(path, kind, field) for field, kind in fields if field]
    return found


def compare_configs(old: Config, new: Config) -> list[Change]:
    return [
        Change(CONFIG_FILE, kind, key) for key, kind in compare_mappings(_flat(old), _flat(new))
    ]


def _flat(config: Config) -> dict[str, object]:
    document = config_to_document(config)
    flat: dict[str, object] = {
        key: document[key] for key in ("sources", "outputs") if key in document
    }
    for contract in document["contract"]:
        flat |= {f"{contract['id']}.{key}": value for key, value in contract.items() if key != "id"}
    return flat | {f"waiver of {test}": True for test in config.waived}


def compare_locks(old: Lock, new: Lock) -> list[Change]:
    """Everything in which two locks differ."""
    found = compare_configs(old.config, new.config)
    found += compare_frozen_files(_all_held(old), _all_held(new))
    found += [
        Change(lock.FILE, kind, key) for key, kind in compare_mappings(_seen(old), _seen(new))
    ]
    shared = old.regexes.keys() & new.regexes.keys()
    redefined = sorted(text for text in shared if old.regexes[text] != new.regexes[text])
    found += [Change(lock.FILE, ChangeKind.CHANGED, f"pattern {text}") for text in redefined]
    return found or ([Change(lock.FILE, ChangeKind.CHANGED)] if old.hash != new.hash else [])


def _all_held(whole: Lock) -> FrozenFiles:
    pins: dict[str, dict[str, str]] = {}
    for locked in whole.contracts:
        for path, fields in locked.frozen.pins.items():
            pins.setdefault(path, {}).update(fields)
    return FrozenFiles(whole.full_files, pins)


def _seen(whole: Lock) -> dict[str, object]:
    seen: dict[str, object] = {}
    for locked in whole.contracts:
        contract = locked.contract.id
        seen[f"{contract} evidence"] = locked.baseline.runners
        seen[f"{contract} platform"] = locked.baseline.platform
        for label, names in (
            ("output", locked.baseline.outputs),
            ("ignored file", locked.frozen.ignored),
            ("unloaded file", locked.baseline.unloaded),
        ):
            seen |= {f"{contract} {label} {name}": True for name in names}
        for test, cases in locked.baseline.tests.items():
            others = (
                table.get(test, 0) for table in (locked.baseline.skipped, locked.baseline.subtests)
            )
            seen[f"test {test}"] = (cases, *others)
    return seen


def list_paths(changes: "list[Change] | tuple[Change, ...]") -> list[str]:
    return list(dict.fromkeys(change.path for change in changes))
