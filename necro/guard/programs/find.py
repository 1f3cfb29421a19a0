"""Simulates find and its filters. It acts only on paths that are sure to pass them."""

import os
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import pairwise, takewhile
from typing import NamedTuple

from .. import folders
from ..disk import EntryKind, resolve
from ..regexes import Unsupported
from ..unknown import UNKNOWN, Truth, is_known, negate
from .program import UNSURE, ProgramCall, ProgramResult
from .readers import is_reader

_EXECS = ("-exec", "-execdir")
_ALWAYS_TRUE = ("-true", "-depth", "-xdev", "-mount", "-noleaf", "-ls")
_UNKNOWN_WITHOUT_VALUE = ("-executable", "-readable", "-writable", "-nouser", "-nogroup", "-quit")
_BYTECODE = {"*.pyc", "*.pyo", "*.py[co]", "*.py[cod]"}
_PRINT_ENDS = {"-print": "\n", "-print0": "\0"}
_ACTIONS = {"-delete", "-printf", "-ls", *_PRINT_ENDS, *_EXECS}  # with none, find prints


class _FindEntry(NamedTuple):
    name: str  # as find prints it
    path: str
    kind: EntryKind


_Test = Callable[[_FindEntry], Truth]


def run_find(call: ProgramCall) -> ProgramResult:
    if not call.needs_output and not _may_write(call.args):
        return UNSURE
    args = [arg for arg in call.args if arg not in ("-L", "-H", "-P")]
    tops = list(takewhile(lambda arg: arg[:1] not in "-(!", args))
    expression = args[len(tops) :]
    if not is_known("".join(tops)) or _is_cache_cleanup(expression):
        return UNSURE
    try:
        return _FindCommand(call, expression).run(tops or ["."])
    except Unsupported:
        return UNSURE


def _may_write(args: list[str]) -> bool:
    """Tell whether find deletes, or starts any program but one that only reads."""
    for index, word in enumerate(args):
        if word not in _EXECS:
            continue
        argv = takewhile(lambda arg: arg != ";" and arg not in _EXECS, args[index + 1 :])
        # A file's name, in place of {}, is no option: it starts with the folder searched.
        command = [arg.replace("{}", "./file") for arg in argv]
        if command and not is_reader(command):
            return True
    return "-delete" in args


def _is_cache_cleanup(expression: list[str]) -> bool:
    """Tell whether the expression names only caches, in which case it is not worth a walk."""
    from ...tree.kinds import CACHE_FOLDERS  # which is slow to import, and few commands need it

    if any(word in ("!", "-not", "-or") for word in expression):
        return False
    names = [value for word, value in pairwise(expression) if word == "-name"]
    caches = (CACHE_FOLDERS - {".git", ".necro"}) | _BYTECODE
    return len(names) > expression.count("-o") and caches.issuperset(names)


class _FindCommand:
    """Parses an expression into one test, then tries that test on each path of a walk."""

    def __init__(self, call: ProgramCall, expression: list[str]) -> None:
        self._call = call
        self._unparsed = deque(expression)
        self._steps_per_entry = 1 + len(expression) / 4
        self._depths = {"-mindepth": 0, "-maxdepth": folders.WALK_ENTRIES}
        self._pruned: set[str] = set()
        self._output: list[str] = []
        self._actions: list[Callable[[], object]] = []  # these wait until the walk is over
        self._prints_matches = _ACTIONS.isdisjoint(expression)
        self._test = self._parse_or()
        if self._unparsed:
            raise Unsupported

    def run(self, tops: list[str]) -> ProgramResult:
        disk = self._call.disk
        for top in tops:
            path = self._call.resolve(top)
            kind = disk.find_kind(path, follow=top.endswith("/"))
            if kind:
                self._visit(_FindEntry(top, path, kind), 0)
            if kind is EntryKind.FOLDER and self._may_enter(path, ""):
                for name, kind in folders.walk(disk, path, partial(self._may_enter, path)):
                    entry = _FindEntry(os.path.join(top, name), os.path.join(path, name), kind)
                    self._visit(entry, name.count("/") + 1)
        with disk.sweep(len(self._actions) > 1):
            for action in reversed(self._actions):  # deep ones first, so that a folder can empty
                action()
        return ProgramResult(None, "".join(self._output))

    def _may_enter(self, top: str, name: str) -> bool:
        depth = name.count("/") + 1 if name else 0
        return depth < self._depths["-maxdepth"] and resolve(top, name or ".") not in self._pruned

    def _visit(self, entry: _FindEntry, depth: int) -> None:
        self._call.disk.budget.spend(self._steps_per_entry)
        if depth < self._depths["-mindepth"]:
            return
        truth = self._test(entry)
        if truth and self._prints_matches:
            self._output.append(entry.name + "\n")
        elif truth is None:
            self._output.append(UNKNOWN + "\n")

    def _take(self, *words: str) -> bool:
        if not self._unparsed or self._unparsed[0] not in words:
            return False
        self._unparsed.popleft()
        return True

    def _expect_word(self) -> str:
        if not self._unparsed:
            raise Unsupported
        return self._unparsed.popleft()

    def _has_more_in_chain(self) -> bool:
        return bool(self._unparsed) and self._unparsed[0] not in ("-o", "-or", ")")

    def _parse_or(self) -> _Test:
        tests = [self._parse_and()]
        while self._take("-o", "-or"):
            tests.append(self._parse_and())
        return partial(_run_chain, tests, False)

    def _parse_and(self) -> _Test:
        tests = []
        while self._has_more_in_chain():
            self._take("-a", "-and")
            tests.append(self._parse_primary())
        return partial(_run_chain, tests, True)

    def _parse_primary(self) -> _Test:
        word = self._expect_word()
        if word in ("!", "-not"):
            inner = self._parse_primary()
            return lambda entry: negate(inner(entry))
        if word == "(":
            group = self._parse_or()
            self._expect_word()  # the closing bracket
            return group
        if word in _EXECS:
            return self._parse_exec(in_folder=word == "-execdir")
        if word in ("-delete", "-prune", *_PRINT_ENDS):
            return partial(self._act, word)
        if word == "-empty":
            return self._is_empty
        if word in _ALWAYS_TRUE:
            return lambda _: True
        if word in _UNKNOWN_WITHOUT_VALUE:
            return lambda _: None
        return self._parse_filter(word, self._expect_word())

    def _parse_filter(self, word: str, value: str) -> _Test:
        if not is_known(value):
            raise Unsupported

        def matches(text: str) -> bool:
            if word.startswith("-i"):
                return folders.matches(text.lower(), value.lower())
            return folders.matches(text, value)

        if word in self._depths and value.isdecimal() and len(value) < 9:
            self._depths[word] = int(value)
            return lambda _: True
        if word in ("-name", "-iname"):
            return lambda entry: matches(os.path.basename(entry.name.rstrip("/")))
        if word in ("-path", "-ipath", "-wholename"):
            return lambda entry: matches(entry.name)
        if word == "-type":
            return lambda entry: entry.kind.value in value.split(",")
        return lambda _: None

    def _parse_exec(self, in_folder: bool) -> _Test:
        argv: list[str] = []
        while True:
            word = self._expect_word()
            if word == ";" or (word == "+" and argv[-1:] == ["{}"]):
                break
            argv.append(word)
        is_filter = self._has_more_in_chain()
        return partial(self._run_exec, argv, in_folder, is_filter)

    def _run_exec(
        self, argv: list[str], in_folder: bool, is_filter: bool, entry: _FindEntry
    ) -> Truth:
        call = self._call._replace(stdin=UNKNOWN, needs_output=is_filter)
        name = entry.name
        if in_folder:
            folder, name = os.path.split(entry.path)
            call = call.enter(folder)
        call.disk.budget.spend_chars(sum(len(arg) + arg.count("{}") * len(name) for arg in argv))
        command = [arg.replace("{}", name) for arg in argv]
        self._output.append(UNKNOWN + "\n")
        if is_filter:
            with call.disk.sweep():
                return call.start(command).ok
        self._actions.append(partial(call.start, command))
        return True

    def _is_empty(self, entry: _FindEntry) -> bool:
        if entry.kind is EntryKind.FOLDER:
            return not self._call.disk.list_entries(entry.path)
        return self._call.disk.is_empty(entry.path)

    def _act(self, word: str, entry: _FindEntry) -> bool:
        if word == "-prune":
            self._pruned.add(entry.path)
        elif word == "-delete":
            self._actions.append(partial(self._delete, entry))
        else:
            self._output.append(entry.name + _PRINT_ENDS[word])
        return True

    def _delete(self, entry: _FindEntry) -> None:
        if entry.kind is not EntryKind.FOLDER or (entry.name != "." and self._is_empty(entry)):
            self._call.disk.remove(entry.path)


def _run_chain(tests: list[_Test], goes_on: bool, entry: _FindEntry) -> Truth:
    """Try each test while the answer is `goes_on`. One that cannot be known ends the chain."""
    for test in tests:
        truth = test(entry)
        if truth is not goes_on:
            return truth
    return goes_on
