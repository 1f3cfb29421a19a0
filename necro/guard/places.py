"""Where a change lands, and why it may be blocked. This is quick to import and needs no lock."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from ..tree.spellings import respell_start
from .effects import Action, Effect


class BlockReason(Enum):
    FROZEN = auto()
    NEW_TEST = auto()  # and allow_new is off
    LOADS_BY_ITSELF = auto()  # a new file that allow_new does not admit
    NO_ADDITION = auto()  # under allow_new, an edit that does more than add tests
    SNAPSHOT = auto()  # a new one, which may be a frozen test's
    PINNED = auto()
    OURS = auto()  # necro.toml, .necro/ or the plugin's data
    HOOKS = auto()  # a host's settings, where they decide whether our hooks run


@dataclass(frozen=True)
class Block:
    reason: BlockReason
    path: str
    fields: tuple[str, ...] = ()
    problem: str = ""  # why it is no addition, or why it cannot be judged


def resolve_target(effect: Effect) -> str:
    """Return the real path that changes. A write goes through a link, but a removal does not."""
    if effect.action is Action.WRITE:
        return os.path.realpath(effect.path)
    return os.path.join(os.path.realpath(effect.path.parent), effect.path.name)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def find_block_in_plugin_data(plugin_data: Path, effects: Iterable[Effect]) -> Block | None:
    data = os.path.realpath(plugin_data)
    for effect in effects:
        target = respell_start(resolve_target(effect), data)
        is_removal = effect.action is Action.REMOVE
        removes_parent = is_removal and is_within(respell_start(data, target), target)
        if is_within(target, data) or removes_parent:
            return Block(BlockReason.OURS, data)
    return None
