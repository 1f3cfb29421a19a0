"""Python runs this at start-up, because its folder is first on PYTHONPATH. Any version may."""

import os
import sys


def _start():  # type: () -> None
    here = os.path.dirname(os.path.abspath(__file__))
    if sys.version_info >= (3, 8):  # noqa: UP036
        __import__("necro_probe").arm()
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]

    # Debian, conda and some projects have a sitecustomize of their own, which this one hides.
    ours = sys.modules.pop(__name__)
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


_start()
