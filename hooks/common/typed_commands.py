"""Runs a command of ours that was typed in the host's chat, so that the model never sees it."""

import os
import re
from pathlib import Path

from ...necro.cli.command_table import FORMS
from ...necro.system import environment
from .host import CommandHost, Payload

# Only a known command is ours: "necro keeps sending you back, why?" is for the model.
_COMMAND = re.compile(
    rf"[\s`\ufeff]*/?necro(?:\s+(?P<words>(?:{'|'.join(FORMS)}|help|--json)(?![\w'’-]).*?))?[\s`]*",
    re.IGNORECASE,
)


def run(host: CommandHost, event: Payload, folder: Path) -> str | None:
    """Return the reply to a prompt that is a command of ours, or None for any other prompt."""
    match = _COMMAND.fullmatch(event.get_text("prompt"))
    typed = host.find_typed_command(event, (match["words"] or "") if match else None)
    if typed is None:
        return None

    from ...necro.cli import caller, dispatch, spelling
    from ...necro.commands.context import Context

    context = Context(
        folder,
        host.data_folder,
        started_by_agent=bool(typed.doubt) or caller.started_by_agent(os.environ),
        doubt_about_user=typed.doubt,
        against=environment.read_against_ref(),
        host_title=host.profile.title,
    )
    reply = dispatch.run_in_chat(typed.words, context, shows_markdown=False)
    return reply.text if reply.json else spelling.respell_for_host(reply.text, host.profile)
