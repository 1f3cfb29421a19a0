"""The terminal command starts itself again if this Python, or this locale, will not do."""

import os
import subprocess
import sys

import pytest

from support.project import config
from support.tools import CHECKOUT, write_files

pytestmark = pytest.mark.slow

AS_PYTHON_3_9 = """
import os, runpy, sys
sys.version_info = (3, 9, 6)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_a_name_with_an_accent_is_verified_in_an_ascii_locale(shop):
    script = 'test -f tests/é.txt && test "$PYTHONUTF8" != 1\n'
    shop.write({"tests/é.txt": "", "tests/run.sh": script, "necro.toml": config()}).ship()
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0"}
    assert shop.necro("verify", **ascii_only).text.startswith("CONFIRMED")
    answer = shop.write({"tests/é.txt": "new"}).necro("check", **ascii_only)
    assert answer.code == 1 and "tests/é.txt was changed" in answer.text


def test_an_old_python_finds_a_newer_one_and_stays_the_tests_own(
    shell_project, tmp_path, monkeypatch
):
    old = '#!/bin/sh\ntest "$1" != --version || echo old\n'
    folder = write_files(tmp_path / "bin", {"python3": old, "python3.13": "#!/bin/sh\nexit 127\n"})
    for file in folder.iterdir():
        file.chmod(0o755)
    (folder / "python3.11").symlink_to(os.path.realpath(sys.executable))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    shell_project.write({"tests/run.sh": 'test "$(python3 --version)" = old\n'}).freeze()
    done = subprocess.run(
        [sys.executable, "-c", AS_PYTHON_3_9, CHECKOUT / "necro/__main__.py", "check"],
        cwd=shell_project.root,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "Receipt" in done.stdout, done.stderr
