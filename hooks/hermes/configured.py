"""A command's context, as Hermes's settings shape it."""

from pathlib import Path

from ...necro.commands.context import Context
from ...necro.system import environment
from .host import Host


def context(host: Host, folder: Path) -> Context:
    settings, remarks = host.settings()
    return Context(
        folder,
        host.home(),
        budget=settings.check_budget_seconds,
        against=environment.read_against_ref(),
        remarks=(*remarks, *host.remarks()),
    )
