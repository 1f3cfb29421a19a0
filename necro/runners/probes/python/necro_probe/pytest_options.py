"""Overrides the options, wherever they were set, that would spoil a run as evidence."""

from __future__ import annotations

import re
from typing import Any

_OVERRIDES = {
    # Stopping at the first failure would hide the progress made in every later test.
    "continue_on_collection_errors": True,
    "maxfail": 0,
    "stepwise": False,
    "stepwise_skip": False,
    "stepwise_reset": False,
    # These choose tests by earlier runs or by git's history, so no two runs would be alike.
    "lf": False,
    "no-testmon": True,
    "picked": None,
    "incremental": False,
    "skippy": False,
    # These wait for a person.
    "usepdb": False,
    "trace": False,
    "looponfail": False,
    # These would make a snapshot agree with whatever the code gives.
    "force_regen": False,
    "regen_all": False,
    "inline_snapshot": "disable",
    "insta": "update-none",
}
# So would a flag of this kind, from a library or from the project's own conftest.py.
_VERB = "(update|regen|regenerate|rewrite|overwrite|record|reset|accept|approve)"
_NOUN = "(snapshot|golden|baseline|expected|regtest)s?"
_REWRITES_SNAPSHOTS = re.compile(f"({_VERB}_(new_)?{_NOUN}|{_NOUN}_{_VERB})(_files|_only)?")
_STYLES_WITHOUT_DETAIL = ("no", "line")


def override_options(options: dict[str, Any]) -> None:
    for name, value in options.items():
        if name in _OVERRIDES:
            options[name] = _OVERRIDES[name]
        elif value is True and _REWRITES_SNAPSHOTS.fullmatch(name):
            options[name] = False
    if options.get("tbstyle") in _STYLES_WITHOUT_DETAIL:
        options["tbstyle"] = "short"
