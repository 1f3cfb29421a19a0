"""find, with its filters. It acts only on paths that are sure to pass them."""

import os
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ...tree.kinds import CACHE_FOLDERS
from .. import folders
from ..disk import EntryKind, resolve
from ..regexes import Unsupported
from ..unknown import UNKNOWN, Truth, is_known, negate
from .program import UNSURE, ProgramCall, ProgramResult

_RUNNERS = ("-exec", "-execdir")
_ALWAYS = ("-true", "-depth", "-xdev", "-mount", "-noleaf", "-ls")
_BARE_TESTS = ("-executable", "-readable", "-writable", "-nouser", "-nogroup", "-quit")
_CACHES = CACHE_FOLDERS - {".git", ".necro"} | {"*.pyc", "*.pyo", "*.py[co]", "*.py[cod]"}
_ENDS = {"-print": "\n", "-print0": "\0"}


class _Entry(NamedTuple):
    name: str  # as find prints it
    path: str
    kind: EntryKind


_Test = Callable[[_Entry], Truth]


def find(call: ProgramCall) -> ProgramResult:
    if not call.needs_output and not {"-delete", *_RUNNERS} & set(call.args):
        return UNSURE
    args = [arg for arg in call.args if arg not in ("-L", "-H", "-P")]
    count = next((n for n, arg in enumerate(args) if arg[:1] in "-(!"), len(args))
    if not is_known("".join(args[:count])) or _only_finds_caches(args[count:]):
        return UNSURE
    try:
        return _Search(call, args[count:]).run(args[:count] or ["."])
    except Unsupported:
        return UNSURE


def _only_finds_caches(expression: list[str]) -> bool:
    """The usual clean-up, which is not worth a walk."""
    names = [value for word, value in pairwise(expression) if word == "-name"]
    plain = len(names) > expression.count("-o") and not {"!", "-not", "-or"} & set(expression)
    return plain and _CACHES.issuperset(names)


class _Search:
    def __init__(self, call: ProgramCall, expression: list[str]) -> None:
        self._call = call
        self._rest = expression[::-1]
        self._cost = 1 + len(expression) / 4
        self._depths = {"-mindepth": 0, "-maxdepth": folders.WALK_ENTRIES}
        self._pruned: set[str] = set()
        self._output: list[str] = []
        self._actions: list[Callable[[], object]] = []
        self._prints = not {"-delete", "-printf", "-ls", *_ENDS, *_RUNNERS} & set(expression)
        self._test = self._either()
        if self._rest:
            raise Unsupported

    def run(self, tops: list[str]) -> ProgramResult:
        disk = self._call.disk
        for top in tops:
            path = self._call.resolve(top)
            kind = disk.find_kind(path, follow=top.endswith("/"))
            if kind:
                self._visit(_Entry(top, path, kind), 0)
            if kind is EntryKind.FOLDER and self._enters(path, ""):
                for name, kind in folders.walk(disk, path, partial(self._enters, path)):
                    entry = _Entry(os.path.join(top, name), os.path.join(path, name), kind)
                    self._visit(entry, name.count("/") + 1)
        with disk.sweep(len(self._actions) > 1):
            for action in reversed(self._actions):  # deep ones first, so that a folder can empty
                action()
        return ProgramResult(None, "".join(self._output))

    def _enters(self, top: str, name: str) -> bool:
        depth = name.count("/") + bool(name)
        return depth < self._depths["-maxdepth"] and resolve(top, name or ".") not in self._pruned

    def _visit(self, entry: _Entry, depth: int) -> None:
        self._call.disk.budget.spend(self._cost)
        if depth < self._depths["-mindepth"]:
            return
        truth = self._test(entry)
        if truth and self._prints:
            self._output.append(entry.name + "\n")
        elif truth is None:
            self._output.append(UNKNOWN + "\n")

    def _take(self, *words: str) -> bool:
        found = bool(self._rest) and self._rest[-1] in words
        if found:
            self._rest.pop()
        return found

    def _next(self) -> str:
        if not self._rest:
            raise Unsupported
        return self._rest.pop()

    def _either(self) -> _Test:
        tests = [self._both()]
        while self._take("-o", "-or"):
            tests.append(self._both())
        return partial(_chain, tests, False)

    def _both(self) -> _Test:
        tests = []
        while self._rest and self._rest[-1] not in ("-o", "-or", ")"):
            self._take("-a", "-and")
            tests.append(self._primary())
        return partial(_chain, tests, True)

    def _primary(self) -> _Test:
        word = self._next()
        if word in ("!", "-not"):
            inner = self._primary()
            return lambda entry: negate(inner(entry))
        if word == "(":
            group = self._either()
            self._next()
            return group
        if word in _RUNNERS:
            return self._runner(in_folder=word == "-execdir")
        if word in ("-delete", "-prune", *_ENDS):
            return partial(self._act, word)
        if word == "-empty":
            return self._is_empty
        if word in _ALWAYS or word in _BARE_TESTS:
            return lambda _: word in _ALWAYS or None
        return self._filter(word, self._next())

    def _filter(self, word: str, value: str) -> _Test:
        if not is_known(value):
            raise Unsupported
        fold = str.lower if word.startswith("-i") else str
        if word in self._depths and value.isdecimal() and len(value) < 9:
            self._depths[word] = int(value)
            return lambda _: True
        if word in ("-name", "-iname"):
            return lambda e: folders.matches(
                fold(os.path.basename(e.name.rstrip("/"))), fold(value)
            )
        if word in ("-path", "-ipath", "-wholename"):
            return lambda entry: folders.matches(fold(entry.name), fold(value))
        if word == "-type":
            return lambda entry: entry.kind.value in value.split(",")
        return lambda _: None

    def _is_empty(self, entry: _Entry) -> bool:
        if entry.kind is EntryKind.FOLDER:
            return not self._call.disk.list_entries(entry.path)
        return self._call.disk.is_empty(entry.path)

    def _act(self, word: str, entry: _Entry) -> bool:
        if word == "-prune":
            self._pruned.add(entry.path)
        elif word == "-delete":
            self._actions.append(partial(self._delete, entry))
        else:
            self._output.append(entry.name + _ENDS[word])
        return True

    def _delete(self, entry: _Entry) -> None:
        if entry.kind is not EntryKind.FOLDER or (entry.name != "." and self._is_empty(entry)):
            self._call.disk.remove(entry.path)

    def _runner(self, in_folder: bool) -> _Test:
        argv: list[str] = []
        while (word := self._next()) != ";" and (word != "+" or argv[-1:] != ["{}"]):
            argv.append(word)
        is_filter = bool(self._rest) and self._rest[-1] not in ("-o", "-or", ")")

        def run(entry: _Entry) -> Truth:
            call, name = self._call._replace(stdin=UNKNOWN, needs_output=is_filter), entry.name
            if in_folder:
                call, name = call.enter(os.path.dirname(entry.path)), os.path.basename(entry.path)
            call.disk.budget.spend_chars(
                sum(len(arg) + arg.count("{}") * len(name) for arg in argv)
            )
            start = partial(call.start, [arg.replace("{}", name) for arg in argv])
            self._output.append(UNKNOWN + "\n")
            if is_filter:
                with call.disk.sweep():
                    return start().ok
            self._actions.append(start)
            return True

        return run


def _chain(tests: list[_Test], goes_on: bool, entry: _Entry) -> Truth:
    """Tries each test while the answer is `goes_on`. One that cannot be told ends the chain."""
    for test in tests:
        if (truth := test(entry)) is not goes_on:
            return truth
    return goes_on
