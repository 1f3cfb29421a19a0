"""What every command is given."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .. import limits
from ..check.launch import Progress, ignore_progress
from ..freeze import transaction
from ..state import project
from ..state.project import Project
from ..system.deadline import Deadline


@dataclass(frozen=True)
class Context:
    folder: Path
    plugin_data: Path = field(default_factory=project.find_default_data_folder)
    chat: bool = False  # typed as a slash command, and not in a shell
    started_by_agent: bool = False
    budget: float = limits.CHECK_BUDGET_SECONDS
    against: str | None = None  # the value of NECRO_AGAINST
    progress: Progress = ignore_progress
    host_warnings: tuple[str, ...] = ()  # about the host's settings, shown by status

    @cached_property
    def project(self) -> Project:
        """The project around `folder`, after recovery from any freeze that was interrupted."""
        enclosing = project.find(self.folder, self.plugin_data)
        transaction.recover(enclosing)
        return enclosing

    @cached_property
    def deadline(self) -> Deadline:
        return Deadline.after(self.budget)
