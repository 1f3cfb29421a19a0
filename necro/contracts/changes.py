"""Compares locks, frozen files and contracts, and names each difference. It does no I/O."""

from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import NamedTuple

from . import lock
from .config import CONFIG_FILE, Config, config_to_document
from .entries import FrozenFiles
from .lock import Lock


class ChangeKind(Enum):
    CHANGED = "changed"
    ADDED = "added"
    REMOVED = "removed"
    UNREADABLE = "unreadable"


class Change(NamedTuple):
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
    """Return the changes to full files, and then those to the pinned fields of other files."""
    files = compare_mappings(old.full_files, new.full_files)
    changes = [Change(path, kind) for path, kind in files]
    reported = {change.path for change in changes}
    for path in sorted((old.pins.keys() | new.pins.keys()) - reported):
        fields = compare_mappings(old.pins.get(path, {}), new.pins.get(path, {}))
        changes += [Change(path, kind, field) for field, kind in fields if field]
    return changes


def compare_configs(old: Config, new: Config) -> list[Change]:
    settings = compare_mappings(_flatten_config(old), _flatten_config(new))
    return [Change(CONFIG_FILE, kind, key) for key, kind in settings]


def _flatten_config(config: Config) -> dict[str, object]:
    """Return each setting under the name by which a change to it is reported."""
    document = config_to_document(config)
    settings: dict[str, object] = {}
    for key in ("sources", "outputs"):
        if key in document:
            settings[key] = document[key]
    for kind, prefix in (("contract", ""), ("service", "service ")):
        for table in document.get(kind, ()):
            for key, value in table.items():
                if key != "id":
                    settings[f"{prefix}{table['id']}.{key}"] = value
    for test in config.waived:
        settings[f"waiver of {test}"] = True
    return settings


def compare_locks(old: Lock, new: Lock) -> list[Change]:
    """Return every way in which two locks differ. It is empty only if their hashes are equal."""
    changes = compare_configs(old.config, new.config)
    changes += compare_frozen_files(_merge_frozen_files(old), _merge_frozen_files(new))
    for key, kind in compare_mappings(_flatten_baselines(old), _flatten_baselines(new)):
        changes.append(Change(lock.FILE, kind, key))
    for text in sorted(old.regexes.keys() & new.regexes.keys()):
        if old.regexes[text] != new.regexes[text]:
            changes.append(Change(lock.FILE, ChangeKind.CHANGED, f"pattern {text}"))
    if not changes and old.hash != new.hash:
        changes.append(Change(lock.FILE, ChangeKind.CHANGED))
    return changes


def _merge_frozen_files(of_lock: Lock) -> FrozenFiles:
    pins: dict[str, dict[str, str]] = {}
    for locked in of_lock.contracts:
        for path, fields in locked.frozen.pins.items():
            pins.setdefault(path, {}).update(fields)
    return FrozenFiles(of_lock.full_files, pins)


def _flatten_baselines(of_lock: Lock) -> dict[str, object]:
    """Return each fact about the freeze under the name by which a change to it is reported."""
    facts: dict[str, object] = {}
    for fingerprint, path in of_lock.fingerprints.items():
        facts[report_accepted_code(path, fingerprint).field] = True
    for locked in of_lock.contracts:
        contract_id, baseline = locked.contract.id, locked.baseline
        facts[f"{contract_id} evidence"] = baseline.runners
        facts[f"{contract_id} platform"] = baseline.platform
        for pattern in baseline.outputs:
            facts[f"{contract_id} output {pattern}"] = True
        for pattern in baseline.rewritten:
            facts[f"{contract_id} rewritten file {pattern}"] = True
        for path, watched_digest in baseline.watched.items():
            facts[f"{contract_id} watched file {path}"] = watched_digest
        for pin in baseline.linter_pins:
            facts[f"{contract_id} pin {pin}"] = True
        for name in baseline.variables:
            facts[f"{contract_id} variable {name}"] = True
        for path in locked.frozen.ignored:
            facts[f"{contract_id} ignored file {path}"] = True
        for path in baseline.unloaded:
            facts[f"{contract_id} unloaded file {path}"] = True
        for test, cases in baseline.tests.items():
            skipped, subtests = baseline.skipped.get(test, 0), baseline.subtests.get(test, 0)
            facts[f"test {test}"] = (cases, skipped, subtests)
    return facts


def report_accepted_code(path: str, fingerprint: str) -> Change:
    """Return the change by which a lock takes in code that looks written for the tests."""
    return Change(
        lock.FILE, ChangeKind.ADDED, f"acceptance of suspect code in {path} ({fingerprint})"
    )


def list_paths(changes: Iterable[Change]) -> list[str]:
    """Return the paths of the changes, in order and once each."""
    return list(dict.fromkeys(change.path for change in changes))
