"""The entry that Hermes loads. The commands and stored formats are public; no Python name is."""

from typing import Any


def register(ctx: Any) -> None:
    """Attach the plugin to Hermes."""
    # Imported here because pytest loads this file on its own, outside any package.
    from .hooks.hermes.plugin import attach

    attach(ctx)
