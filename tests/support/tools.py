"""Where the real runners are: this virtualenv, then what `make` installed, then the machine's."""

import os
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
TOOLS = CHECKOUT / ".tools"
_MACHINE_PATH = os.environ["PATH"]


def tool_path():
    return os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS / "bin"), _MACHINE_PATH])


def write_files(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(root)
