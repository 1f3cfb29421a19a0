"""Keeps the probe first on PYTHONPATH, even when the command sets that variable itself.

An assignment that we can see is rewritten: in the command's words, or in a line that make runs.
One that we cannot see is put right by a shim, when the interpreter is found through PATH.
"""

import os
import re
import shlex
import shutil
from pathlib import Path

from ... import limits
from ...system.environment import list_library_paths
from ...system.process import Launch

PROBE = str(Path(__file__).resolve().parents[1] / "probes" / "python")

_INTERPRETERS = ("python", "python3", *(f"python3.{minor}" for minor in range(8, 17)), "pypy3")
_TOOLS = ("pytest", "py.test", "coverage", "django-admin", "uv", "poetry", "pipenv", "pdm", "hatch")
_DIRECT = re.compile(r"(python|pypy)[\d.]*|pytest|py\.test|coverage")
_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "ksh"})
_ASSIGNMENT = re.compile(r"(?<![\w${])PYTHONPATH=(\s|$)?")

# macOS removes the library paths as it starts /bin/sh, so each script first puts them back.
_PUT_PROBE_FIRST = """\
eval "$NECRO_DYLD"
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
# Its arguments are a shell's command line. A recipe may also use $(SHELL) to run a script.
_RECIPE = """\
previous=
for word do
  shift
  case $previous in -c | -[a-z]c)
    word=$(printf %s "$word" | sed -E 's/(^|[^A-Za-z0-9_{$])PYTHONPATH=/&"$NECRO_PROBE":/g')
  esac
  previous=$word
  set -- "$@" "$word"
done
exec "$@"
"""
# make reads this before the Makefile. .SHELLFLAGS came in 3.82 with `oneshell`, and macOS has 3.81.
_FOR_OLD_MAKE = """\
ifeq ($(filter oneshell,$(.FEATURES)),)
{assignment}
endif
MAKEFILE_LIST :=
"""
_SHELL_IN_MAKEFILE = re.compile(
    r"^(?:export +|override +)?SHELL[ \t]*:*=[ \t]*([^#\r\n]*)", re.MULTILINE
)
_PLAIN_SHELL = re.compile(r"(?:\S*env +)?[\w/.-]*sh(?: [\w -]*)?")


def add_probe(launch: Launch, scratch: Path) -> Launch:
    launch = launch.with_first("PYTHONPATH", PROBE)
    if _DIRECT.fullmatch(os.path.basename(launch.argv[0])):
        return launch
    launch = launch._replace(argv=_rewrite_assignments(launch.argv)).with_env(NECRO_PROBE=PROBE)
    launch = _add_shims(_carry_libraries_past_env(launch), scratch / "bin")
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


def _carry_libraries_past_env(launch: Launch) -> Launch:
    """Have env set the library paths itself, since macOS removes them as it starts env."""
    program, *words = launch.argv
    if os.path.basename(program) != "env" or not words or words[0].startswith("-"):
        return launch
    return launch._replace(argv=(program, *list_library_paths(launch.env), *words))


def _add_shims(launch: Launch, folder: Path) -> Launch:
    folder.mkdir()
    for name in _INTERPRETERS + _TOOLS:
        if program := shutil.which(name, path=launch.env.get("PATH", "")):
            shim = _SHIM.format(shims=shlex.quote(str(folder)), program=shlex.quote(program))
            _write_script(folder / name, shim)
    return launch.with_first("PATH", str(folder)).with_env(NECRO_SHIMS=str(folder))


def _rewrite_recipes(launch: Launch, script: Path) -> Launch:
    """make takes .SHELLFLAGS from the environment, unless the Makefile has its own."""
    makefile = _read_makefile(launch.cwd)
    if "PYTHONPATH" not in makefile or ".POSIX" in makefile:
        return launch
    if shlex.quote(str(script)) != str(script):
        return launch
    _write_script(script, _RECIPE)
    prelude = script.with_suffix(".mk")
    assignment = _build_shell_assignment(makefile, script)
    prelude.write_bytes(os.fsencode(_FOR_OLD_MAKE.format(assignment=assignment)))
    flags = f"$(if $(filter %sh,$(SHELL)),{script} $(SHELL) -c,-c)"
    return launch.with_first("MAKEFILES", str(prelude), " ").with_env(**{".SHELLFLAGS": flags})


def _build_shell_assignment(makefile: str, script: Path) -> str:
    """Return the line that puts our script in front of the Makefile's shell."""
    shells = _SHELL_IN_MAKEFILE.findall(makefile)
    if len(shells) == 1 and _PLAIN_SHELL.fullmatch(shells[0]):
        return (
            f"%: SHELL = {script} {shells[0].strip()}"  # a pattern's value outlasts the Makefile's
        )
    return f"SHELL = {script} /bin/sh"


def _read_makefile(folder: Path) -> str:
    for name in ("GNUmakefile", "makefile", "Makefile"):
        if not (folder / name).is_file():
            continue
        try:
            with (folder / name).open("rb") as file:
                return os.fsdecode(file.read(limits.SETTINGS_BYTES))
        except OSError:  # make cannot read it either, and will say so
            continue
    return ""


def _write_script(path: Path, body: str) -> None:
    head = "#!/bin/sh\n" + _PUT_PROBE_FIRST.format(probe=shlex.quote(PROBE))
    path.write_bytes(os.fsencode(head + body))
    path.chmod(0o700)
