"""Job.leave_out and Job.only for cargo, whose own filters cannot tell one target from another."""

import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from ..shim.relay import RelayJob, ToolLaunch
from ..shim.selection import group_by_file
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


def plan_selection(job: RelayJob) -> ToolLaunch:
    """Return the flags and variables that make cargo run only what is wanted."""
    left_out = _group_tests(job.leave_out)
    only = _group_tests(job.only)
    if not left_out and not job.only:
        return ToolLaunch([])
    wanted_elsewhere = [] if job.only else [""]  # an empty name is the whole file
    branches = []
    for file in sorted({*left_out, *only}):
        pattern = shlex.quote(os.path.join(job.root, file))
        command = _format_command(left_out.get(file, []), only.get(file, wanted_elsewhere))
        branches.append(f"{pattern}) {command} ;;")
    branches.append(f"*) {_format_command([], wanted_elsewhere)} ;;")
    launcher = Path(job.scratch, f"{os.getpid()}-launcher")
    launcher.write_bytes(os.fsencode(_LAUNCHER.format(branches="\n".join(branches))))
    runner = json.dumps(["/bin/sh", str(launcher)], ensure_ascii=False)
    return ToolLaunch(["--config", f"target.'cfg(all())'.runner={runner}"], _build_doctest_env(job))


def _group_tests(selectors: Sequence[str]) -> dict[str, list[str]]:
    return group_by_file((selector.removesuffix(SHOULD_PANIC) for selector in selectors), ".rs")


def _format_command(left_out: list[str], wanted: list[str]) -> str:
    """Return the launcher's shell command for one test binary."""
    if "" in left_out or not wanted:
        return "exit 0"
    skips = " ".join(shlex.join(["--skip", name]) for name in left_out)
    if "" not in wanted:
        return f'exec "$1" --exact {shlex.join(wanted)} {skips}'
    if skips:
        return f"{_FILTERED} {skips}"
    return 'exec "$@"'


def _build_doctest_env(job: RelayJob) -> dict[str, str]:
    filters = [f"--skip={word}" for word in _list_doctest_words(job.leave_out)]
    if job.only:
        filters += _list_doctest_words(job.only) or [_NO_DOCTEST]
    if not filters:
        return {}
    flags = [f"--test-args={word}" for word in filters]
    # Cargo reads only the first of these variables that is set.
    if encoded := os.environ.get("CARGO_ENCODED_RUSTDOCFLAGS"):
        return {"CARGO_ENCODED_RUSTDOCFLAGS": "\x1f".join([encoded, *flags])}
    own = os.environ.get("RUSTDOCFLAGS", os.environ.get("CARGO_BUILD_RUSTDOCFLAGS", ""))
    return {"RUSTDOCFLAGS": " ".join([own, *flags]).strip()}


def _list_doctest_words(selectors: Sequence[str]) -> list[str]:
    """rustdoc splits its filters at spaces, so each is one word and may match a longer name too."""
    words = []
    for selector in selectors:
        file, _, name = selector.partition("::")
        if not name.startswith(DOCTEST):
            continue
        item = name.removeprefix(DOCTEST)
        if item == WHOLE_CRATE:
            item = os.path.basename(file)
        words += item.split()[:1]
    return words
