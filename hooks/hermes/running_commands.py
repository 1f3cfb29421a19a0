"""The commands that agents are running now. On a server, one of them could be typing /necro."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from ...necro.turn.turn import Turn

_LONGEST_COMMAND_SECONDS = 600  # Hermes's limit for one in the foreground
_STARTS_A_CLIENT = re.compile(r"\b(hermes|necro)\b")


@dataclass
class _RunningCommand:
    turn: Turn
    text: str
    call: object  # tells its request for approval from another's
    began: float
    awaits_approval: bool = False

    def may_reach(self, root: Path) -> bool:
        if self.awaits_approval or time.monotonic() - self.began > _LONGEST_COMMAND_SECONDS:
            return False
        folders = (self.turn.start_folder, self.turn.state.shell_folder, *self.turn.state.projects)
        if any(folder and folder.is_relative_to(root) for folder in folders):
            return True
        return str(root) in self.text or bool(_STARTS_A_CLIENT.search(self.text))


class RunningCommands:
    def __init__(self) -> None:
        self._by_session: dict[str, _RunningCommand] = {}

    def add(self, session_id: str, turn: Turn, text: str, call: object) -> None:
        if session_id:  # a script's own calls have none, and the script is already here
            self._by_session[session_id] = _RunningCommand(turn, text, call, time.monotonic())

    def remove(self, session_id: str) -> None:
        self._by_session.pop(session_id, None)

    def note_approval(self, call: object, *, is_awaited: bool) -> None:
        """Note that a command waits for the user's approval, or has it and starts now."""
        for command in list(self._by_session.values()):
            if command.call == call:
                command.awaits_approval, command.began = is_awaited, time.monotonic()

    def may_reach(self, root: Path) -> bool:
        """Tell whether one is running in this project, names it, or names Hermes or us."""
        return any(command.may_reach(root) for command in list(self._by_session.values()))
