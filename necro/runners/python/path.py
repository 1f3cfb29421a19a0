"""Keeps the probe first on PYTHONPATH, even when the command sets that variable itself.

An assignment that we can see is rewritten: in the command's words, or in a line that make runs.
One that we cannot see is put right by a shim, when the interpreter is found through PATH.
"""

import os
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from ... import limits
from ...system.process import Launch

PROBE = str(Path(__file__).resolve().parents[1] / "probes" / "python")

_INTERPRETERS = ("python", "python3", *(f"python3.{minor}" for minor in range(8, 17)), "pypy3")
_TOOLS = ("pytest", "py.test", "coverage", "django-admin", "uv", "poetry", "pipenv", "pdm", "hatch")
_DIRECT = re.compile(r"(python|pypy)[\d.]*|pytest|py\.test|coverage")
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh"})
_ASSIGNMENT = re.compile(r"(?<![\w${])PYTHONPATH=(\s|$)?")

_PUT_PROBE_FIRST = """\
case $PYTHONPATH in
  {probe} | {probe}:*) ;;
  *) export PYTHONPATH={probe}"${{PYTHONPATH:+:$PYTHONPATH}}" ;;
esac
"""
# The shim takes itself off PATH, or a version manager's own shim would find it again, for ever.
_SHIM = """\
case $PATH in
  *{shims}:*) PATH=${{PATH%%{shims}:*}}${{PATH#*{shims}:}} ;;
esac
exec {program} "$@"
"""
_RECIPE = """\
exec "$1" -c "$(printf %s "$2" | sed -E 's/(^|[^A-Za-z0-9_{$])PYTHONPATH=/&"$NECRO_PROBE":/g')"
"""


def add_probe(launch: Launch, scratch: Path) -> Launch:
    launch = launch.with_first("PYTHONPATH", PROBE)
    if _DIRECT.fullmatch(os.path.basename(launch.argv[0])):
        return launch
    launch = replace(launch, argv=_rewrite_assignments(launch.argv)).with_env(NECRO_PROBE=PROBE)
    launch = _add_shims(launch, scratch / "bin")
    return _rewrite_recipes(launch, scratch / "recipe")


def _rewrite_assignments(argv: tuple[str, ...]) -> tuple[str, ...]:
    words = list(argv)
    in_shell = False
    for index, word in enumerate(argv):
        if in_shell and re.fullmatch(r"-[a-z]*c", argv[index - 1]):
            words[index] = _ASSIGNMENT.sub(_add_probe_to_assignment, word)
        elif word.startswith("PYTHONPATH="):
            value = word.partition("=")[2]
            words[index] = "PYTHONPATH=" + os.pathsep.join(filter(None, [PROBE, value]))
        in_shell = in_shell or os.path.basename(word) in _SHELLS
    return tuple(words)


def _add_probe_to_assignment(match: re.Match[str]) -> str:
    if match[1] is None:  # a value follows
        return 'PYTHONPATH="$NECRO_PROBE":'
    return 'PYTHONPATH="$NECRO_PROBE"' + match[1]


def _add_shims(launch: Launch, folder: Path) -> Launch:
    folder.mkdir()
    for name in _INTERPRETERS + _TOOLS:
        if program := shutil.which(name, path=launch.env.get("PATH", "")):
            shim = _SHIM.format(shims=shlex.quote(str(folder)), program=shlex.quote(program))
            _write_script(folder / name, shim)
    return launch.with_first("PATH", str(folder)).with_env(NECRO_SHIMS=str(folder))


def _rewrite_recipes(launch: Launch, script: Path) -> Launch:
    """make takes .SHELLFLAGS from the environment, unless the Makefile has its own."""
    if not _needs_recipes_rewritten(launch.cwd) or shlex.quote(str(script)) != str(script):
        return launch
    _write_script(script, _RECIPE)
    return launch.with_env(**{".SHELLFLAGS": f"$(if $(filter %sh,$(SHELL)),{script} $(SHELL),-c)"})


def _needs_recipes_rewritten(folder: Path) -> bool:
    for name in ("GNUmakefile", "makefile", "Makefile"):
        if not (folder / name).is_file():
            continue
        try:
            with (folder / name).open("rb") as file:
                text = file.read(limits.SETTINGS_BYTES)
        except OSError:  # make cannot read it either, and will say so
            continue
        return b"PYTHONPATH" in text and b".POSIX" not in text
    return False


def _write_script(path: Path, body: str) -> None:
    head = "#!/bin/sh\n" + _PUT_PROBE_FIRST.format(probe=shlex.quote(PROBE))
    path.write_bytes(os.fsencode(head + body))
    path.chmod(0o700)
