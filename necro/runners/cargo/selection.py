"""Job.leave_out and Job.only for cargo, whose own filters cannot tell one target from another."""

import json
import os
import shlex
from pathlib import Path

from ..shim.relay import Setup, ToolLaunch
from ..shim.selection import by_file
from .output import DOCTEST, SHOULD_PANIC, WHOLE_CRATE

# Cargo starts each test binary through this. The .d file beside it names its root source file.
_LAUNCHER = """[ -f "$1.d" ] || exec "$@"
read -r line < "$1.d"
source=${{line#*: }}
source=${{source%% *}}
base=$CARGO_MANIFEST_DIR
while [ -n "$base" ] && [ ! -f "$base/$source" ]; do base=${{base%/*}}; done
case $base/${{source#/}} in
{branches}
esac
"""
# --exact would change what the command's own filters mean, so they are applied first.
_FILTERED = """exec "$@" --exact $([ $# = 1 ] || "$@" --list | sed -n 's/: test$//p')"""
_NO_DOCTEST = "--skip=."  # every doctest's name holds a file name


def selection(setup: Setup) -> ToolLaunch:
    """The flags and variables that make cargo run only what is wanted."""
    left_out, only = (
        by_file((selector.removesuffix(SHOULD_PANIC) for selector in selectors), ".rs")
        for selectors in (setup.leave_out, setup.only)
    )
    if not left_out and not setup.only:
        return ToolLaunch([])
    branches = [
        f"{shlex.quote(os.path.join(setup.root, file))}) "
        f"{_command(left_out.get(file, []), only.get(file, [] if setup.only else ['']))} ;;"
        for file in sorted({*left_out, *only})
    ]
    branches.append(f"*) {_command([], [] if setup.only else [''])} ;;")
    launcher = Path(setup.scratch, f"{os.getpid()}-launcher")
    launcher.write_bytes(os.fsencode(_LAUNCHER.format(branches="\n".join(branches))))
    runner = json.dumps(["/bin/sh", str(launcher)], ensure_ascii=False)
    return ToolLaunch(["--config", f"target.'cfg(all())'.runner={runner}"], _doctest_filters(setup))


def _command(left_out: list[str], wanted: list[str]) -> str:
    if "" in left_out or not wanted:
        return "exit 0"
    skips = shlex.join(word for name in left_out for word in ("--skip", name))
    if "" not in wanted:
        return f'exec "$1" --exact {shlex.join(wanted)} {skips}'
    return f"{_FILTERED} {skips}" if skips else 'exec "$@"'


def _doctest_filters(setup: Setup) -> dict[str, str]:
    """rustdoc splits its filters at spaces, so these also match a longer name."""
    filters = [f"--skip={word}" for word in _doctest_words(list(setup.leave_out))]
    if setup.only:
        filters += _doctest_words(list(setup.only)) or [_NO_DOCTEST]
    flags = [os.environ.get("RUSTDOCFLAGS", ""), *(f"--test-args={each}" for each in filters)]
    return {"RUSTDOCFLAGS": " ".join(flags).strip()} if filters else {}


def _doctest_words(selectors: list[str]) -> list[str]:
    words = []
    for file, _, name in (selector.partition("::") for selector in selectors):
        item = name.removeprefix(DOCTEST)
        if item != name:
            words.append(os.path.basename(file) if item == WHOLE_CRATE else item)
    return [word.split()[0] for word in words if word.strip()]
