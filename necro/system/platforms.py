"""Tells a system that we can run on by what it has. This module must import on any system."""

import json
import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec

USE_WSL = (
    "necro needs file locks and process groups, which this system lacks, so nothing is protected "
    "or checked here. On Windows, install and run it inside WSL."
)
_EXIT_NOT_JUDGED = 2


def is_supported() -> bool:
    return hasattr(os, "killpg") and find_spec("fcntl") is not None


def refuse_command(words: Sequence[str]) -> int:
    """Answer a command line on a system that is not supported. Return the exit code."""
    if "--json" in words:
        print(json.dumps({"error": USE_WSL}))
    else:
        print(USE_WSL, file=sys.stderr)
    return _EXIT_NOT_JUDGED
