"""Messages name commands and tools as Hermes takes them. This respells them for other readers."""

import re
from typing import Any

from ..report import text
from ..state.hosts import HostProfile
from .command_table import FORMS

# A project's words stand in a quoted line or, if they name a command of ours, in a code span (see
# report/text.py). Both are matched here only to be passed over.
_NOT_OURS = rf"^{re.escape(text.QUOTE_BAR)}.*|`[^`\n]*`"
_MENTION = re.compile(
    rf"{_NOT_OURS}|(?<!\S)/necro (?P<command>{'|'.join(FORMS)})\b"
    r"(?P<rest>(?: --[\w-]+| `?<command>`?)*)(?: in Hermes(?:'s chat)?)?",
    re.MULTILINE,
)
_PROGRAM = re.compile(
    rf"{_NOT_OURS}|(?<!\S)(?:(?P<in_chat>/necro)|(?P<in_terminal>hermes necro))(?![\w/-])",
    re.MULTILINE,
)
_TOOL = re.compile(
    rf"{_NOT_OURS}|(?P<verb>\b[Cc]all )?(?<!\S)necro_(?P<tool>[a-z]+)\b(?P<fields>\([a-z, ]+\))?",
    re.MULTILINE,
)
_TOOL_WORDS = {
    "status": "",
    "check": "",
    "restore": "",
    "propose": ' PATH... "REASON"',
    "dispute": ' TEST "REASON"',
}
_VERBS = {"call ": "run ", "Call ": "Run ", None: ""}
_MESSAGE_FIELDS = ("message", "error")


def respell(message: str, host: HostProfile | None = None) -> str:
    """Spell a command that a terminal takes as `necro check`, and say where the others go.

    Those go to `host`, or else to Hermes.
    """
    typed_as, title = (host.typed_as, host.title) if host else ("/necro", "Hermes")

    def respell_mention(match: re.Match[str]) -> str:
        command, rest = match["command"], match["rest"]
        if command is None:
            return match[0]
        if FORMS[command].only_in == "chat":
            return f"{typed_as} {command}{rest} in {title}'s chat"
        return f"`necro {command}{rest}`"

    message = _MENTION.sub(respell_mention, message)
    return _respell_tools(message) if host else message


def respell_document(document: dict[str, Any], host: HostProfile | None = None) -> dict[str, Any]:
    """Respell the fields of a JSON reply that hold messages."""
    respelled = {key: respell(document[key], host) for key in _MESSAGE_FIELDS if key in document}
    if "notes" in document:
        return {
            **document,
            **respelled,
            "notes": [respell(each, host) for each in document["notes"]],
        }
    return {**document, **respelled}


def respell_for_host(message: str, host: HostProfile) -> str:
    """Spell the user's commands for this host's chat, and the agent's tools for its shell."""

    def drop_hermes(match: re.Match[str]) -> str:
        return f"/necro {match['command']}{match['rest']}" if match["command"] else match[0]

    def respell_program(match: re.Match[str]) -> str:
        if match["in_terminal"]:
            return "necro"
        return host.typed_as if match["in_chat"] else match[0]

    return _respell_tools(_PROGRAM.sub(respell_program, _MENTION.sub(drop_hermes, message)))


def _respell_tools(message: str) -> str:
    def respell_tool(match: re.Match[str]) -> str:
        tool = match["tool"]
        if tool not in _TOOL_WORDS:
            return match[0]
        words = _TOOL_WORDS[tool] if match["fields"] else ""
        return f"{_VERBS[match['verb']]}`necro {tool}{words}`"

    return _TOOL.sub(respell_tool, message)
