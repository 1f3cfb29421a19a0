"""What a host runs for each event: `python launch.py <host>`, with the event's JSON on stdin.

Python compiles this file every time, so it is short. It never exits with 2, which would block.
"""

import gc
import os
import sys

TYPE_CHECKING = False  # importing typing would take as long as starting Python
if TYPE_CHECKING:
    from typing import Any

_PACKAGE = "contract_necromancer"


def _import(name: str) -> "Any":
    __import__(f"{_PACKAGE}.hooks.{name}")
    return sys.modules[f"{_PACKAGE}.hooks.{name}"]


def main(host_name: str) -> None:
    gc.set_threshold(100_000)  # the process is short-lived and makes few reference cycles
    # The package is found by its place, whatever its folder is called.
    package = sys.modules[_PACKAGE] = type(sys)(_PACKAGE)
    package.__path__ = [os.path.dirname(os.path.dirname(os.path.realpath(__file__)))]
    raw = sys.stdin.buffer.read().decode(errors="surrogateescape")
    if _import("common.relevance").may_matter(raw):
        host = _import(f"{host_name.replace('-', '_')}.adapter").HOST
        if not _import("common.shortcut").lets_through(host, raw):
            print(_import("common.answers").answer_event(host, raw))
    gc.freeze()  # or Python would search every object for cycles as it exits


if __name__ == "__main__":
    main(sys.argv[1])
