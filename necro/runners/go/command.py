"""The relay's view of a `go test` command line: what we add to it."""

import json
import os
import re
from itertools import pairwise
from pathlib import Path

from ..shim.evidence import EvidenceWriter
from ..shim.relay import RelayJob, ToolLaunch
from ..shim.selection import group_by_file, read_source
from .events import GoCommand, GoEvents
from .sources import TEST_FUNCTION, TEST_SUFFIX, list_declared_tests

_RUNS_NO_TEST = {"c", "h", "help", "list", "n"}
_CHOOSES_TESTS = {"run", "skip", "test.run", "test.skip"}


def plan_launch(job: RelayJob, args: list[str]) -> ToolLaunch | None:
    start, own, passed_on = _split_args(args)
    defaults = _read_goflags()
    if "test" not in start or _RUNS_NO_TEST.intersection(map(_parse_flag, [*own, *defaults])):
        return None
    last = ["-failfast=false"] if job.thorough else []
    last += _build_leave_out_flags(job, [*defaults, *own]) + _build_only_flags(job)
    # Of two equal flags go obeys the last. Any -count of the project's also keeps the cache out.
    count = _find_flag_value(defaults, "count") or "1"
    return ToolLaunch([*start, f"-count={count}", *own, "-json", *last, *passed_on])


def create_listener(job: RelayJob, args: list[str], evidence: EvidenceWriter) -> GoEvents:
    start, own, _ = _split_args(args)
    folder = _find_flag_value(start, "C")
    if os.path.isdir(folder):
        os.chdir(folder)
    named_files = [word for word in own if word.endswith(".go")]
    files_folder = os.path.dirname(named_files[0]) if named_files else "."
    defaults = _read_goflags()
    flags = map(_parse_flag, [*args, *defaults])
    runs_all = not (named_files or job.only or _CHOOSES_TESTS.intersection(flags))
    wants_json = "json" in map(_parse_flag, [*own, *defaults])
    repeats = bool(_find_flag_value(defaults, "count")) and not _find_flag_value(own, "count")
    return GoEvents(job, evidence, GoCommand(files_folder, wants_json, runs_all, repeats))


def _read_goflags() -> list[str]:
    """Return the user's default flags. Quotes may stand around a whole one."""
    words = re.findall(r"'[^']*'|\"[^\"]*\"|\S+", os.environ.get("GOFLAGS", ""))
    return [word.strip("'\"") for word in words]


def _split_args(args: list[str]) -> tuple[list[str], list[str], list[str]]:
    """Return `test` with any -C (which must stay first), go's own words, and the test binary's."""
    start = 0
    for _ in range(2):  # -C may come before `test` or after it
        if args[start:] and _parse_flag(args[start]) == "C":
            start += 1 if "=" in args[start] else 2
        elif args[start : start + 1] == ["test"]:
            start += 1
    for end, word in enumerate(args):
        if word == "--" or _parse_flag(word) == "args":
            return args[:start], args[start:end], args[end:]
    return args[:start], args[start:], []


def _parse_flag(word: str) -> str:
    """Return the name of a flag, or "" for any other word."""
    if not word.startswith("-"):
        return ""
    return word.lstrip("-").partition("=")[0]


def _find_flag_value(words: list[str], flag: str) -> str:
    """Return a flag's last value, which is the one that go obeys."""
    for word, following in reversed(list(pairwise([*words, ""]))):
        if _parse_flag(word) == flag:
            return word.partition("=")[2] or following
    return ""


def _build_leave_out_flags(job: RelayJob, own: list[str]) -> list[str]:
    """An overlay hides files and renames functions, since -skip cannot tell packages apart."""
    replacements = {}
    subtests = []
    for file, names in group_by_file(job.leave_out, TEST_SUFFIX).items():
        path = Path(job.root, file)
        subtests += [name for name in names if "/" in name]
        if "" in names:
            replacements[str(path)] = ""
        elif text := read_source(path):
            copy = Path(job.scratch, f"{os.getpid()}-{len(replacements)}.go")
            copy.write_bytes(_disable_tests(text, names).encode(errors="surrogateescape"))
            replacements[str(path)] = str(copy)
    flags = []
    if replacements:
        overlay = Path(job.scratch, f"{os.getpid()}-overlay.json")
        overlay.write_text(json.dumps({"Replace": replacements}))
        # vet may read the files themselves, and the hidden ones need not compile.
        flags += [f"-overlay={overlay}", "-vet=off"]
    if subtests:
        patterns = [_find_flag_value(own, "skip"), _build_exact_pattern(subtests)]
        flags.append("-skip=" + "|".join(filter(None, patterns)))
    return flags


def _disable_tests(text: str, names: list[str]) -> str:
    def rename(function: re.Match[str]) -> str:
        name = function[1]
        if name not in names:
            return function[0]
        return function[0].replace(name, f"leftOut{name}", 1)

    return TEST_FUNCTION.sub(rename, text)


def _build_only_flags(job: RelayJob) -> list[str]:
    if not job.only:
        return []
    tests: list[str] = []
    for file, names in group_by_file(job.only, TEST_SUFFIX).items():
        if "" in names:
            tests += list_declared_tests(read_source(Path(job.root, file)))
        else:
            tests += names
    return ["-run=" + (_build_exact_pattern(tests) or "^$")]


def _build_exact_pattern(tests: list[str]) -> str:
    quoted = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", test) for test in tests)
    return "|".join("^" + test.replace("/", "$/^") + "$" for test in quoted)
