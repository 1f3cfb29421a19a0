"""The relay's view of a `go test` command line: what we add to it."""

import json
import os
import re
from pathlib import Path

from ..shim.evidence import EvidenceWriter
from ..shim.relay import Setup, ToolLaunch
from ..shim.selection import by_file, source_text
from .events import GoCommand, GoEvents
from .sources import TEST_FUNCTION, TEST_SUFFIX, declared_tests

_RUNS_NO_TEST = {"c", "h", "help", "list", "n"}
_CHOOSES_TESTS = {"run", "skip", "test.run", "test.skip"}


def plan(setup: Setup, args: list[str]) -> ToolLaunch | None:
    start, own, passed_on = _split(args)
    if "test" not in start or _RUNS_NO_TEST.intersection(map(_flag, own)):
        return None
    last = ["-failfast=false"] if setup.thorough else []
    last += _leave_out(setup, own) + _only(setup)
    # Of two equal flags go obeys the last. Any -count of the project's also keeps the cache out.
    return ToolLaunch([*start, "-count=1", *own, "-json", *last, *passed_on])


def listen(setup: Setup, args: list[str], out: EvidenceWriter) -> GoEvents:
    start, own, _ = _split(args)
    if os.path.isdir(folder := _value(start, "C")):
        os.chdir(folder)
    named_files = [word for word in own if word.endswith(".go")]
    here = os.path.dirname(named_files[0]) if named_files else "."
    flags = map(_flag, [*args, *os.environ.get("GOFLAGS", "").split()])
    runs_all = not (named_files or setup.only or _CHOOSES_TESTS.intersection(flags))
    return GoEvents(setup, out, GoCommand(here, "json" in map(_flag, own), runs_all))


def _split(args: list[str]) -> tuple[list[str], list[str], list[str]]:
    """`test` with any -C, which must stay first; go's own words; the test binary's."""
    at = 0
    for _ in range(2):
        if args[at:] and _flag(args[at]) == "C":
            at += 1 if "=" in args[at] else 2
        elif args[at : at + 1] == ["test"]:
            at += 1
    end = next((i for i, word in enumerate(args) if word == "--" or _flag(word) == "args"), None)
    return args[:at], args[at:end], args[end:] if end else []


def _flag(word: str) -> str:
    return word.lstrip("-").partition("=")[0] if word.startswith("-") else ""


def _value(words: list[str], flag: str) -> str:
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if _flag(word) == flag:
            return word.partition("=")[2] or following
    return ""


def _leave_out(setup: Setup, own: list[str]) -> list[str]:
    """An overlay hides files and renames functions, since -skip cannot tell packages apart."""
    replace, subtests = {}, []
    for file, names in by_file(setup.leave_out, TEST_SUFFIX).items():
        path = Path(setup.root, file)
        subtests += [name for name in names if "/" in name]
        if "" in names:
            replace[str(path)] = ""
        elif text := source_text(path):
            copy = Path(setup.scratch, f"{os.getpid()}-{len(replace)}.go")
            copy.write_bytes(_without(text, names).encode(errors="surrogateescape"))
            replace[str(path)] = str(copy)
    flags = []
    if replace:
        overlay = Path(setup.scratch, f"{os.getpid()}-overlay.json")
        overlay.write_text(json.dumps({"Replace": replace}))
        # vet may read the files themselves, and the hidden ones need not compile.
        flags += [f"-overlay={overlay}", "-vet=off"]
    if subtests:
        flags.append("-skip=" + "|".join(filter(None, [_value(own, "skip"), _exactly(subtests)])))
    return flags


def _without(text: str, names: list[str]) -> str:
    def rename(function: re.Match[str]) -> str:
        name = function[1]
        return function[0].replace(name, f"leftOut{name}", 1) if name in names else function[0]

    return TEST_FUNCTION.sub(rename, text)


def _only(setup: Setup) -> list[str]:
    if not setup.only:
        return []
    tests: list[str] = []
    for file, names in by_file(setup.only, TEST_SUFFIX).items():
        tests += declared_tests(source_text(Path(setup.root, file))) if "" in names else names
    return ["-run=" + (_exactly(tests) or "^$")]


def _exactly(tests: list[str]) -> str:
    quoted = (re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", test) for test in tests)
    return "|".join("^" + test.replace("/", "$/^") + "$" for test in quoted)
