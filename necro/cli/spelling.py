"""Messages name commands as chat takes them. This respells them for the reader of a terminal."""

import re
from typing import Any

from ..report import text
from .command_table import FORMS

# A project's words stand in a quoted line or, if they name a command of ours, in a code span (see
# report/text.py). Both are matched here only to be passed over.
_MENTION = re.compile(
    rf"^{re.escape(text.QUOTE_BAR)}.*|`[^`\n]*`"
    rf"|(?<!\S)/necro (?P<command>{'|'.join(FORMS)})\b(?P<rest>(?: --[\w-]+| `?<command>`?)*)"
    r"(?: in Hermes(?:'s chat)?)?",
    re.MULTILINE,
)
_MESSAGE_FIELDS = ("message", "error")


def respell(message: str) -> str:
    """Spell a command that a terminal takes as `necro check`, and say where the others go."""
    return _MENTION.sub(_respell_mention, message)


def respell_document(document: dict[str, Any]) -> dict[str, Any]:
    """Respell the fields of a JSON reply that hold messages."""
    respelled = {key: respell(document[key]) for key in _MESSAGE_FIELDS if key in document}
    notes = {"notes": list(map(respell, document["notes"]))} if "notes" in document else {}
    return {**document, **respelled, **notes}


def _respell_mention(match: re.Match[str]) -> str:
    command, rest = match["command"], match["rest"]
    if command is None:
        return match[0]
    if FORMS[command].only_in == "chat":
        return f"/necro {command}{rest} in Hermes's chat"
    return f"`necro {command}{rest}`"
