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
    started_by_agent: bool = False  # this process was started by an agent
    budget: float = limits.CHECK_BUDGET_SECONDS
    against: str | None = None  # NECRO_AGAINST
    progress: Progress = ignore_progress
    host_warnings: tuple[str, ...] = ()  # about the host's settings, shown by status

    @cached_property
    def project(self) -> Project:
        found = project.find(self.folder, self.plugin_data)
        transaction.recover(found)
        return found

    @cached_property
    def deadline(self) -> Deadline:
        return Deadline.after(self.budget)
