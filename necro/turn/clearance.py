"""Lets an ordinary tool call through without loading the turn, which takes most of a hook's time.

Each event that loads the turn leaves a clearance. A call that plainly keeps within it is only noted
in a log, and the next such event takes the log into the turn. Any other call goes the long way, so
nothing is blocked here. Neither file is sealed, since no verdict rests on them.
"""

import json
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..errors import BadFile
from ..guard import mentions, predict
from ..guard.calls import ToolCall
from ..guard.effects import Action
from ..system import data_folder, storage
from ..system.deadline import Deadline
from .host import Host

_CLEARANCE = "clearance.json"
_LOG = "cleared-calls.jsonl"
_WAIT_SECONDS = 5
_CLOCK_LAG_NS = 20_000_000  # how far the clock that gives a file its times may be behind


class Clearance(NamedTuple):
    roots: list[str]  # of the turn's projects
    shell_folder: str
    scanned_ns: int = 0  # when the frozen files were last scanned; 0 clears only calls that read
    guarded: tuple[str, ...] = ()  # each file and folder in which a write might then be blocked


class CallEvent(NamedTuple):
    """The start or the end of a tool call."""

    call_id: str
    subagent: str  # "" in the main conversation
    is_end: bool
    write_began_ns: int = 0  # for the start of a call that may write


class ClearanceFiles:
    """One session's clearance and log. All but `let_through` need the session's lock held."""

    def __init__(self, plugin_data: Path, session_id: str) -> None:
        self._folder = Path(data_folder.locate_session(str(plugin_data), session_id))

    def let_through(self, host: Host, event: CallEvent, call: ToolCall) -> bool:
        """Log the event and return True, if the turn would have nothing to say to it."""
        with storage.hold_file_lock(self._folder, Deadline.after(_WAIT_SECONDS), "the turn"):
            clearance = Clearance(*json.loads((self._folder / _CLEARANCE).read_bytes()))
            may_write = predict.may_write(call)
            if event.is_end:
                is_cleared = not may_write and str(call.folder) == clearance.shell_folder
            elif may_write:
                event = event._replace(write_began_ns=time.time_ns() - _CLOCK_LAG_NS)
                is_cleared = _clears_write(clearance, host, call)
            else:
                is_cleared = not _reaches_new_project(clearance, host, mentions.list_paths(call))
            if is_cleared:
                with open(self._folder / _LOG, "a") as log:
                    log.write(f"{json.dumps(event)}\n")
            return is_cleared

    def read_log(self) -> list[CallEvent]:
        """Raises BadFile if the log is damaged."""
        try:
            lines = (self._folder / _LOG).read_bytes().splitlines()
            return [CallEvent(*json.loads(line)) for line in lines]
        except FileNotFoundError:
            return []
        except (OSError, ValueError, TypeError) as error:
            raise BadFile(str(self._folder / _LOG), "cannot be read.") from error

    def remove_log(self) -> None:
        (self._folder / _LOG).unlink(missing_ok=True)

    def grant(self, clearance: Clearance) -> None:
        storage.write(self._folder / _CLEARANCE, json.dumps(clearance).encode(), durable=False)

    def withdraw(self) -> None:
        (self._folder / _CLEARANCE).unlink(missing_ok=True)


def _clears_write(clearance: Clearance, host: Host, call: ToolCall) -> bool:
    if not clearance.scanned_ns or mentions.may_start_a_job(call):
        return False
    settled_ns = clearance.scanned_ns - _CLOCK_LAG_NS
    guarded = list(map(os.lstat, clearance.guarded))
    if any(status.st_ctime_ns >= settled_ns for status in guarded):
        return False  # the user's edit must be seen, and copied, before the agent can add to it
    # An inode is the same under every spelling of a name, and through every link.
    inodes = {status.st_ino for status in guarded}
    effects = predict.predict_effects(call, host.apply_edit)
    if any(effect.action is not Action.WRITE for effect in effects):
        return False
    targets = [effect.path.resolve() for effect in effects]
    if not all(_is_free_file(target, inodes, settled_ns) for target in targets):
        return False
    return not _reaches_new_project(
        clearance, host, [call.folder, *targets, *mentions.list_paths(call)]
    )


def _is_free_file(target: Path, guarded_inodes: set[int], settled_ns: int) -> bool:
    """Tell whether the file was there at the scan, which then had no use for it."""
    if not target.is_file():
        return False
    is_guarded = any(os.stat(each).st_ino in guarded_inodes for each in (target, *target.parents))
    return not is_guarded and os.stat(target).st_ctime_ns < settled_ns


def _reaches_new_project(clearance: Clearance, host: Host, paths: Iterable[Path]) -> bool:
    folders = {str(folder) for path in paths for folder in (path, *path.parents)}
    plugin_data = str(host.data_folder)
    others = folders.difference(clearance.roots)
    return any(data_folder.may_be_frozen(plugin_data, folder) for folder in others)
