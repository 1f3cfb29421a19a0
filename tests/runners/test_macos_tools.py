"""macOS's make is old, and its sh and env drop the library paths. Stand-ins do the same here."""

import os
import shlex
import shutil
import sys

import pytest

from support import toolchains
from support.python_runs import watch
from support.tools import write_files

pytestmark = pytest.mark.slow

LIBRARIES = "/opt/it's here/$lib"
FILES = {
    "src/tax.py": "",
    "test_tax.py": "import tax, unittest\nclass T(unittest.TestCase):\n    def test(self): pass\n",
}
PASSES = {"test_tax.py::T::test": "passed"}
RECIPE = "test: first\n\tPYTHONPATH=src ./py -m unittest\nfirst:\n\t$(SHELL) first.sh\n"


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Puts a script in front of a program."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    (tmp_path / "py").symlink_to(os.path.realpath(sys.executable))

    def install(name, body):
        real = shlex.quote(shutil.which(name) or name)
        write_files(tmp_path, {f"bin/{name}": f"#!/bin/sh\n{body.replace('REAL', real)}\n"})
        (tmp_path / "bin" / name).chmod(0o755)

    return install


@pytest.mark.parametrize(
    "head",
    [
        "",
        "SHELL := /bin/bash -o pipefail # why\ntest: bash\nbash:\n\t[[ -o pipefail ]]\n",
        "SHELL = /usr/bin/env bash\n",
        "NAME := $(firstword $(MAKEFILE_LIST))\ntest: name\nname:\n\ttest $(NAME) = Makefile\n",
    ],
)
def test_a_recipe_may_set_pythonpath_under_a_make_without_shellflags(tmp_path, stand_in, head):
    stand_in("make", 'exec REAL .SHELLFLAGS=-c .FEATURES=target-specific "$@"')
    run = watch(tmp_path, "make test", {**FILES, "Makefile": head + RECIPE, "first.sh": ""})
    assert run.code == 0 and run.outcomes == PASSES and run.is_sound, run.output


@pytest.mark.parametrize(
    "command",
    [
        "env PYTHONPATH=src ./py -m unittest",
        "sh -c 'unset DYLD_LIBRARY_PATH; PYTHONPATH=src python3 -m unittest'",
    ],
)
def test_python_gets_the_library_path(tmp_path, stand_in, monkeypatch, command):
    monkeypatch.setenv("DYLD_LIBRARY_PATH", LIBRARIES)
    stand_in("env", 'unset DYLD_LIBRARY_PATH; exec REAL "$@"')
    source = f"import os\nassert os.environ['DYLD_LIBRARY_PATH'] == {LIBRARIES!r}\n"
    assert watch(tmp_path, command, {**FILES, "src/tax.py": source}).outcomes == PASSES


@pytest.mark.parametrize(
    ("before", "expected"),
    [("unset DYLD_FALLBACK_LIBRARY_PATH", LIBRARIES), ("DYLD_FALLBACK_LIBRARY_PATH=/own", "/own")],
)
def test_node_and_a_build_tool_get_the_library_path(
    tmp_path, stand_in, monkeypatch, before, expected
):
    monkeypatch.setenv("DYLD_FALLBACK_LIBRARY_PATH", LIBRARIES)
    for name in ("node", "go"):
        stand_in(name, 'echo "$DYLD_FALLBACK_LIBRARY_PATH"')
    node = watch(tmp_path, f"sh -c '{before}; node'", runners=("node-test",))
    go = toolchains.watch(tmp_path, f"sh -c '{before}; go version'")
    assert node.output == go.process.tail == expected + "\n"
