"""What the rules of a turn need to know from the host that runs the agent."""

from pathlib import Path
from typing import NamedTuple, Protocol

from .settings import Settings

DEFAULT_SEND_BACK_CAP = 3


class Unseen(NamedTuple):
    """Why a run of the tests here would not be a run of the agent's work."""

    reason: str  # follows "Not checked:", and says what the user should do
    works_on_a_copy: bool = False  # so the files here do not even show whether it changed any


class Host(Protocol):
    @property
    def data_folder(self) -> Path:
        """The plugin's own folder, which holds approvals and copies."""

    @property
    def start_folder(self) -> Path:
        """Where the user started this session, with links resolved."""

    @property
    def settings(self) -> Settings: ...

    @property
    def send_back_cap(self) -> int:
        """How many times the agent may be sent back in one turn."""

    @property
    def interrupted(self) -> bool:
        """Whether the user has stopped the turn. It is asked often while tests run."""

    @property
    def why_unseen(self) -> Unseen | None:
        """None where the agent works on the files that we can see."""

    def apply_edit(self, content: str, old: str, new: str, everywhere: bool, /) -> str | None:
        """Return what the host's edit tool would make of `content`, or None if it would refuse."""
