"""The variables that say which Python, Node, Go, Rust or Java a command gets."""

import os
import re
from collections.abc import Mapping

_CHOOSES_A_TOOL = re.compile(
    r"PATH|(VIRTUAL|CONDA_DEFAULT)_(ENV)|CONDA_PREFIX|(JAVA|M2|MAVEN|GRADLE)_HOME|GOROOT"
    r"|(GO|RUSTUP_)TOOLCHAIN|((PY|NOD)ENV_|(ASDF|MISE)_\w+_)VERSION"
)


def select_toolchain(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if _CHOOSES_A_TOOL.fullmatch(name)}


def apply_toolchain(environment: Mapping[str, str], toolchain: Mapping[str, str]) -> dict[str, str]:
    """Return an environment with this toolchain in place of its own, unless this one is empty.

    Its own PATH comes last, for when a folder of the other has gone.
    """
    if not toolchain:
        return dict(environment)
    own = select_toolchain(environment)
    paths = (toolchain.get("PATH", ""), own.get("PATH", ""))
    folders = dict.fromkeys(folder for path in paths for folder in path.split(os.pathsep))
    others = {name: value for name, value in environment.items() if name not in own}
    return {**others, **toolchain, "PATH": os.pathsep.join(filter(os.path.isabs, folders))}
