"""A command's context, as Hermes's settings shape it."""

import os
from pathlib import Path

from ..necro.commands.context import Context
from .host import Host


def context(host: Host, folder: Path) -> Context:
    settings, remarks = host.settings()
    return Context(
        folder,
        host.home(),
        budget=settings.check_budget_seconds,
        against=os.environ.get("NECRO_AGAINST") or None,
        remarks=(*remarks, *host.remarks()),
    )
