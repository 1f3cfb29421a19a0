"""diff: how frozen files and settings differ from the lock."""

from dataclasses import dataclass

from .. import drift, trust
from ..comparison import Comparison, compare
from .context import Context


@dataclass(frozen=True)
class Differences:
    comparisons: tuple[Comparison, ...]
    new_files: tuple[str, ...]  # added under allow_new


def run(context: Context) -> Differences:
    project = context.project
    trusted = trust.last_approved(project) or trust.own(project)
    found = drift.find(project.root, trusted, context.deadline)
    return Differences(compare(project, trusted, found.changes), found.new_files)
