"""Starts the probe. Python runs this at start-up, because its folder is first on PYTHONPATH.

Any version of Python may run it, so its syntax must suit them all.
"""

import os
import sys


def _start():  # type: () -> None
    here = os.path.dirname(os.path.abspath(__file__))
    if sys.version_info >= (3, 8):  # noqa: UP036
        __import__("necro_probe").install()
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]

    # Debian, conda and some projects have a sitecustomize of their own, which this one hides.
    this_module = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", this_module)


_start()
