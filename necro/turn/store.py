"""Keeps a session's turn on disk, sealed and locked, for a host whose every event is a process."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import BadFile, NecroError
from ..state import sealed
from ..state.project import Project
from ..system import data_folder, storage
from ..system.deadline import Deadline
from .encoding import Codec
from .state import SessionState

_FORMAT = 1
_KEPT_SESSIONS = 50


class SessionStore:
    def __init__(self, plugin_data: Path, session_id: str) -> None:
        self._folder = Path(data_folder.locate_session(str(plugin_data), session_id))
        self._file = self._folder / data_folder.TURN_RECORD
        # A seal covers its owner's root, so a record cannot be copied to another session.
        self._owner = Project(self._folder, plugin_data)
        self._codec = Codec(self._folder)

    @contextmanager
    def hold(self, deadline: Deadline) -> Iterator[None]:
        """Keep the session's other events out. Hold this from `load` until `save`."""
        if not self._folder.is_dir():
            with sealed.hold_for_update(self._owner):
                self._folder.mkdir(parents=True, exist_ok=True)
                self._remove_old_sessions()
        with storage.hold_file_lock(self._folder, deadline, "another event of this turn"):
            yield

    def load(self) -> SessionState | None:
        """Return the state, or None if there is none. Raises BadFile if it is damaged."""
        record = sealed.read_unchecked(self._owner, str(self._file), str(self._file), _FORMAT)
        if record is None:
            return None
        sealed.require_seal(self._owner, record)
        state = self._codec.decode(record.get_value("state", str))
        if not isinstance(state, SessionState):
            raise BadFile(record.name, "holds no turn.")
        return state

    def save(self, state: SessionState) -> None:
        """Replace the record. If that fails, none is left, as the old one would hide a write."""
        try:
            body = {"format": _FORMAT, "state": self._codec.encode(state)}
            with sealed.hold_for_update(self._owner):  # this may make the key
                sealed.write(self._owner, str(self._file), body, durable=False)
        except (NecroError, TypeError):
            self.forget()
            raise
        self._codec.remove_unused_files()

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)

    def _remove_old_sessions(self) -> None:
        """Keep the latest sessions. Those that stored nothing are the first to go."""

        def rank(folder: Path) -> tuple[bool, float]:
            is_in_use = folder == self._folder or (folder / self._file.name).exists()
            return is_in_use, folder.stat().st_mtime

        with suppress(OSError):  # the next new session tries again
            for folder in sorted(self._folder.parent.iterdir(), key=rank)[:-_KEPT_SESSIONS]:
                shutil.rmtree(folder)
