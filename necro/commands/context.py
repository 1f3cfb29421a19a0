"""What every command is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .. import limits
from ..check.options import Progress, ignore_progress
from ..freeze import transaction
from ..state import project, trusted_commit
from ..state.project import Project
from ..system.deadline import Deadline
from ..system.environment import build_child_environment
from ..system.toolchain import apply_toolchain, select_toolchain


class Ability(NamedTuple):
    """One thing that protection needs, and whether it is there."""

    label: str
    ok: bool
    fix: str = ""  # whole sentences: what is lost without it, and what the user can do


@dataclass(frozen=True)
class Context:
    folder: Path
    plugin_data: Path = field(default_factory=project.find_default_data_folder)
    chat: bool = False  # typed as a slash command, and not in a shell
    started_by_agent: bool = False
    host_title: str = "Hermes"  # whose chat it is
    doubt_about_user: str = ""  # why else it may not be the user who typed in that chat
    budget: float = limits.CHECK_BUDGET_SECONDS
    against: str | None = None  # the value of NECRO_AGAINST
    progress: Progress = ignore_progress
    host_warnings: tuple[str, ...] = ()  # about the host's settings, shown by status
    list_abilities: Callable[[], list[Ability]] | None = None  # the host's, for doctor
    # The variables of the user's shell, where a host runs us in a process that it did not start.
    client_environment: Mapping[str, str] = field(default_factory=dict)

    @property
    def toolchain(self) -> dict[str, str]:
        """What a freeze or an approval records, so that later runs get the same tools."""
        clients = select_toolchain(self.client_environment)
        return select_toolchain(apply_toolchain(build_child_environment(), clients))

    @property
    def trusted_ref(self) -> str | None:
        """The commit whose lock counts as approved, by `necro trust` or NECRO_AGAINST."""
        return trusted_commit.read(self.project) or self.against

    @cached_property
    def project(self) -> Project:
        """The project around `folder`, after recovery from any freeze that was interrupted."""
        enclosing = project.find(self.folder, self.plugin_data)
        transaction.recover(enclosing)
        return enclosing

    @cached_property
    def deadline(self) -> Deadline:
        return Deadline.after(self.budget)
