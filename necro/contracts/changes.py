"""How frozen files, pins and contracts differ from a lock. No I/O."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum

from . import config as contracts
from . import lock
from .config import Config
from .lock import Held, Lock


class Kind(Enum):
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Change:
    path: str
    kind: Kind
    field: str = ""  # the pinned field or the setting, if not the whole file
    problem: str = ""  # why it is unreadable


def between(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[tuple[str, Kind]]:
    if old == new:
        return
    for key in sorted(old.keys() | new.keys()):
        if key not in old:
            yield key, Kind.ADDED
        elif key not in new:
            yield key, Kind.REMOVED
        elif old[key] != new[key]:
            yield key, Kind.CHANGED


def in_held(old: Held, new: Held) -> list[Change]:
    found = [Change(path, kind) for path, kind in between(old.whole, new.whole)]
    whole = {change.path for change in found}
    for path in sorted((old.pins.keys() | new.pins.keys()) - whole):
        fields = between(old.pins.get(path, {}), new.pins.get(path, {}))
        found += [Change(path, kind, field) for field, kind in fields if field]
    return found


def in_config(old: Config, new: Config) -> list[Change]:
    return [Change(contracts.FILE, kind, key) for key, kind in between(_flat(old), _flat(new))]


def _flat(config: Config) -> dict[str, object]:
    document = contracts.to_document(config)
    flat: dict[str, object] = {
        key: document[key] for key in ("sources", "outputs") if key in document
    }
    for contract in document["contract"]:
        flat |= {f"{contract['id']}.{key}": value for key, value in contract.items() if key != "id"}
    return flat | {f"waiver of {test}": True for test in config.waived}


def in_locks(old: Lock, new: Lock) -> list[Change]:
    """Everything in which two locks differ."""
    found = in_config(old.config, new.config)
    found += in_held(_all_held(old), _all_held(new))
    found += [Change(lock.FILE, kind, key) for key, kind in between(_seen(old), _seen(new))]
    shared = old.regexes.keys() & new.regexes.keys()
    redefined = sorted(text for text in shared if old.regexes[text] != new.regexes[text])
    found += [Change(lock.FILE, Kind.CHANGED, f"pattern {text}") for text in redefined]
    return found or ([Change(lock.FILE, Kind.CHANGED)] if old.hash != new.hash else [])


def _all_held(whole: Lock) -> Held:
    pins: dict[str, dict[str, str]] = {}
    for frozen in whole.frozen:
        for path, fields in frozen.held.pins.items():
            pins.setdefault(path, {}).update(fields)
    return Held(whole.whole, pins)


def _seen(whole: Lock) -> dict[str, object]:
    seen: dict[str, object] = {}
    for frozen in whole.frozen:
        contract = frozen.contract.id
        seen[f"{contract} evidence"] = frozen.seen.runners
        seen[f"{contract} platform"] = frozen.seen.platform
        for label, names in (
            ("output", frozen.seen.outputs),
            ("ignored file", frozen.held.ignored),
            ("unloaded file", frozen.seen.unloaded),
        ):
            seen |= {f"{contract} {label} {name}": True for name in names}
        for test, cases in frozen.seen.tests.items():
            others = (table.get(test, 0) for table in (frozen.seen.excused, frozen.seen.subtests))
            seen[f"test {test}"] = (cases, *others)
    return seen


def paths_of(changes: "list[Change] | tuple[Change, ...]") -> list[str]:
    return list(dict.fromkeys(change.path for change in changes))
