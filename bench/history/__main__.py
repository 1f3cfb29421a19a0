"""Replays real commits as an agent's turns, and prints how often the user had to type a command.

Exits 1 if a target is missed: one command at most for a commit, none for one that leaves the tests
alone, and under allow_new none for nine in ten that only add tests. Exits 2 if a clone is unusable.
"""

import argparse
import os
import sys
import tempfile
import textwrap
from pathlib import Path
from typing import NamedTuple

from support.tools import tool_path

from . import table
from .commits import Commit, Unusable, list_commits, read_git
from .replay import Replay
from .scratch import Scratch

_MODES = {"default": False, "allow-new": True}


class History(NamedTuple):
    clone: Path
    commits: list[Commit]
    command: str  # empty for a bare freeze


def main(words=None):
    options = parse_options(words)
    os.environ["PATH"] = tool_path()
    for name in ("PYTHONDONTWRITEBYTECODE", "NECRO_AGAINST"):
        os.environ.pop(name, None)
    by_mode = {allow_new: [] for name, allow_new in _MODES.items() if options.mode in (None, name)}
    log = print_message if options.verbose else ignore_message
    try:
        histories = [read_history(clone, options) for clone in options.clones]
        print(table.HEADER)
        for history in histories:
            for allow_new, results in replay_history(history, by_mode, log):
                print(
                    table.format_row(history.clone.name, results, allow_new=allow_new), flush=True
                )
                by_mode[allow_new] += results
    except Unusable as error:
        print(error, file=sys.stderr)
        return 2
    return print_summary(histories, by_mode)


def parse_options(words):
    parser = argparse.ArgumentParser(
        prog="python -m bench.history",
        description=__doc__,
        epilog="--last and --command may be repeated. Put NAME= before a value to give it only to "
        "the clone in the folder NAME, as in --command 'shop=npx vitest run'.",
    )
    add = parser.add_argument
    add("clones", nargs="+", metavar="PATH", help="a clone with its packages; it is only read")
    add("-n", "--commits", type=int, default=20, help="how many commits to replay (default: 20)")
    add("--last", action="append", default=[], help="the last commit to replay (default: HEAD)")
    add("--command", action="append", default=[], help="what to freeze (default: a bare freeze)")
    add("--mode", choices=_MODES, help="replay in this mode only")
    add("-v", "--verbose", action="store_true", help="print every stamp and reply, on stderr")
    options = parser.parse_intermixed_args(words)
    if options.commits < 1:
        parser.error("--commits must be 1 or more")
    options.clones = [Path(path).resolve() for path in options.clones]
    return options


def read_history(clone, options):
    last = choose_value(options.last, clone, options.clones) or "HEAD"
    try:
        if read_git(clone, "rev-parse", "--show-cdup").strip():
            raise Unusable("that is a folder inside a clone. Name the clone itself.")
        commits = list_commits(clone, last, options.commits)
    except Unusable as error:
        raise Unusable(f"{clone}: {error}") from None
    return History(clone, commits, choose_value(options.command, clone, options.clones))


def choose_value(values, clone, clones):
    """Return the value that is given for this clone, or else the one for all, or else ""."""
    names = {each.name for each in clones}
    chosen = ""
    for value in values:
        name, _, rest = value.partition("=")
        if rest and name == clone.name:
            return rest
        if not (rest and name in names):
            chosen = value
    return chosen


def replay_history(history, modes, log):
    """Yield each mode with its results. The modes share one copy of the packages."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(history.clone, Path(folder, "project"))
        for allow_new in modes:
            os.environ["HERMES_HOME"] = tempfile.mkdtemp(prefix="home-", dir=folder)
            scratch.reset(history.commits[0].parent)
            try:
                replay = Replay(scratch.project, history.command, log, allow_new=allow_new)
                yield allow_new, [replay.play(commit) for commit in history.commits]
            except Unusable as error:
                raise Unusable(f"{history.clone}: {error}") from None


def print_summary(histories, by_mode):
    """Print the totals and what was missed, and return the exit code."""
    misses = []
    for allow_new, results in by_mode.items():
        if len(histories) > 1:
            print(table.format_row("**All**", results, allow_new=allow_new))
        lead = "Missed with allow_new" if allow_new else "Missed without allow_new"
        misses += [f"{lead}: {miss}." for miss in table.list_misses(results, allow_new=allow_new)]
    ranges = [
        f"{clone.name} {commits[0].parent[:8]}..{commits[-1].id[:8]}"
        for clone, commits, _ in histories
    ]
    print(f"\n{table.LEGEND}\nCommits: {', '.join(ranges)}.\n")
    print("\n".join(misses) or "Every target is met.")
    return 1 if misses else 0


def print_message(speaker, message):
    if speaker == "commit":
        print(f"\n{message}", file=sys.stderr)
    else:
        print(f"  {speaker}:\n{textwrap.indent(message, '    ')}", file=sys.stderr)


def ignore_message(speaker, message):
    pass


if __name__ == "__main__":
    sys.exit(main())
