"""Whether what a call would write may be written. When in doubt it may: the hashes come after."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from .. import changes, contracts, documents, drift, lock, survey
from ..deadline import Deadline
from ..errors import BadFile
from ..lock import Frozen, Lock
from ..project import Project
from ..tree import digest, git
from ..tree.kinds import is_code, is_litter
from ..tree.listing import list_files
from .effects import Action, Effect

_LISTING_SECONDS = 5


class Reason(Enum):
    FROZEN = auto()
    NEW_TEST = auto()  # and allow_new is off
    LOADS_BY_ITSELF = auto()  # a new file that allow_new does not admit
    PINNED = auto()
    OURS = auto()


@dataclass(frozen=True)
class Block:
    reason: Reason
    path: str
    fields: tuple[str, ...] = ()


def block_for(project: Project, frozen: Lock, effects: Iterable[Effect]) -> Block | None:
    data = os.path.realpath(project.plugin_data)
    for effect in effects:
        target = landing_place(effect)
        removes = effect.action is Action.REMOVE
        if _is_within(target, data) or (removes and _is_within(data, target)):
            return Block(Reason.OURS, data)
        if removes and _is_within(str(project.root), target):
            return Block(Reason.FROZEN, str(project.root))
        if _is_within(target, str(project.root)):
            path = target[len(str(project.root)) + 1 :]
            judge = (
                _removal(project, frozen, path)
                if removes
                else _write(project, frozen, path, effect)
            )
            if judge:
                return judge
    return None


def landing_place(effect: Effect) -> str:
    """A write goes through a link. A removal takes the link itself."""
    if effect.action is Action.WRITE:
        return os.path.realpath(effect.path)
    return os.path.join(os.path.realpath(effect.path.parent), effect.path.name)


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def _is_ours(path: str) -> bool:
    return path == contracts.FILE or _is_within(path, lock.FOLDER)


def _removal(project: Project, frozen: Lock, path: str) -> Block | None:
    if not os.path.lexists(project.root / path):
        return None
    if _is_ours(path):
        return Block(Reason.OURS, path)
    if path in frozen.whole or path in frozen.folders:
        return Block(Reason.FROZEN, path)
    fields = [field for entry in frozen.frozen for field in entry.held.pins.get(path, ())]
    return Block(Reason.PINNED, path, tuple(fields)) if fields else None


def _write(project: Project, frozen: Lock, path: str, effect: Effect) -> Block | None:
    content = None if effect.content is None else effect.content.encode(errors="replace")
    if _is_ours(path):
        return Block(Reason.OURS, path)
    if path in frozen.whole:
        puts_back = content is not None and digest.of_bytes(content) == frozen.whole[path]
        return None if puts_back else Block(Reason.FROZEN, path)
    if is_litter(path):
        return None
    for entry in frozen.frozen:
        if entry.scope.freezes(path):
            if block := _new_file(project.root, entry, path):
                return block
        elif content is not None and (
            fields := _fields_changed(project.root, entry, path, content)
        ):
            return Block(Reason.PINNED, path, fields)
    return None


def _new_file(root: Path, entry: Frozen, path: str) -> Block | None:
    if entry.scope.any_pin.matches(path):
        return Block(Reason.PINNED, path)
    if entry.contract.allow_new:
        listed = list_files(root, Deadline.after(_LISTING_SECONDS)).paths
        return (
            None if drift.may_be_added(entry, path, listed) else Block(Reason.LOADS_BY_ITSELF, path)
        )
    if not is_code(path) and git.ask(root, "check-ignore", "--", path):
        return None
    return Block(Reason.NEW_TEST, path)


def _fields_changed(root: Path, entry: Frozen, path: str, content: bytes) -> tuple[str, ...]:
    """The pinned fields that this edit would move away from the lock."""
    if not entry.scope.fields_of(path):
        return ()
    locked = now = entry.held.pins.get(path, {})
    with suppress(BadFile):
        now = survey.fields_in(entry.scope, path, documents.read_bytes(root / path, path) or b"")
    try:
        after = survey.fields_in(entry.scope, path, content)
    except BadFile:  # perhaps one step of a longer edit
        return ()
    return tuple(f for f, _ in changes.between(locked, after) if after.get(f) != now.get(f))
