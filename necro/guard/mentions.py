"""What the text of a call mentions, whether or not the guard can work out what the call does."""

import os
import re
from pathlib import Path

from .calls import Other, Python, Shell, ToolCall

_WORD = re.compile(r"[\w.~/@+-]{2,400}")
_BACKGROUND_JOB = re.compile(r"(?<![&>|])&(?![&>])|\b(nohup|setsid|Popen)\b")
_STASH = re.compile(r"\bgit\b.*\bstash\b")
_SOURCE_CHARS_READ = 4000
_MOST_PATHS = 24


def list_paths(call: ToolCall) -> list[Path]:
    """Return the places that a call names. It may change a project there in unforeseen ways."""
    words = dict.fromkeys([*call.named_paths, *_WORD.findall(_get_source(call))])
    paths = (os.path.join(call.folder, os.path.expanduser(word)) for word in words)
    existing = [path for path in paths if os.path.exists(path)]
    return [Path(os.path.realpath(path)) for path in existing[:_MOST_PATHS]]


def may_start_a_job(call: ToolCall) -> bool:
    return call.in_background or bool(_BACKGROUND_JOB.search(_get_source(call)))


def may_stash(call: ToolCall) -> bool:
    return bool(_STASH.search(_get_source(call)))


def _get_source(call: ToolCall) -> str:
    """Return the start of the command or the code that a call runs."""
    match call:
        case Shell(command=source) | Python(code=source) | Other(source=source):
            return source[:_SOURCE_CHARS_READ]
    return ""
