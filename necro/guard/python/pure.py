"""Functions and methods that touch no file. They are worked out for real, on known values only."""

import json
import posixpath
import re
import shlex
import textwrap
from collections.abc import Callable
from pathlib import PurePosixPath

from ..folders import matches
from ..regexes import Regex, Unsupported
from ..spelling import word_set
from ..unknown import UNKNOWN, Budget
from .values import Compiled, Value, is_plain

RANGE_ITEMS = 2000
SPLIT_CHARS = 2000  # shlex is slow
ERRORS = (
    ArithmeticError,
    AttributeError,
    LookupError,
    TypeError,
    ValueError,
    re.error,
    Unsupported,
)

CONSTANTS: dict[str, Value] = {
    "__name__": "__main__",
    "os.devnull": "/dev/null",
    "os.sep": "/",
    "sys.executable": "python",
    **{f"re.{name}": int(re.RegexFlag[name]) for name in ("I", "M", "S")},
    **{f"re.{name}": int(re.RegexFlag[name]) for name in ("IGNORECASE", "MULTILINE", "DOTALL")},
}
PATH_FIELDS = ("name", "parent", "parts", "stem", "suffix")
CHANGERS = (
    "__delitem__",
    "__setitem__",
    "extend",
    "insert",
    "pop",
    "remove",
    "setdefault",
    "update",
)

_METHODS = word_set(
    """
    as_posix copy count endswith find format get index is_absolute items join joinpath keys lower
    lstrip partition relative_to removeprefix removesuffix replace rfind rsplit rstrip split
    splitlines startswith strip upper values with_name with_stem with_suffix
    """
)
_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{each.__name__: each for each in (all, any, bool, dict, len, list, sorted, str, tuple)},
    **{
        f"os.path.{name}": getattr(posixpath, name)
        for name in ("basename", "dirname", "expanduser", "join", "normpath", "splitext")
    },
    **dict.fromkeys(("pathlib.Path", "pathlib.PosixPath", "pathlib.PurePath"), PurePosixPath),
    "enumerate": lambda *args, **named: list(enumerate(*args, **named)),
    "fnmatch.fnmatch": matches,
    "json.loads": json.loads,
    "os.fspath": str,
    "range": lambda *args: list(each) if len(each := range(*args)) < RANGE_ITEMS else UNKNOWN,
    "re.compile": Compiled,
    "re.escape": re.escape,
    "reversed": lambda items: list(reversed(items)),
    "shlex.split": lambda text: shlex.split(text) if len(text) < SPLIT_CHARS else UNKNOWN,
    "textwrap.dedent": textwrap.dedent,
}
_PLAIN_FIELDS = re.compile(r"(?:[^{]++|\{\{|\{\w*\})*+")


def knows(name: str) -> bool:
    return name in _FUNCTIONS or name in ("json.dumps", "re.sub", "re.search")


def is_method(name: str) -> bool:
    return name in _METHODS


def function(name: str, args: list[Value], named: dict[str, Value], budget: Budget) -> Value:
    if not is_plain([args, named], budget):
        return UNKNOWN
    try:
        if name == "re.sub":
            return _sub(budget, *args, **named)
        if name == "re.search":
            return UNKNOWN if Regex(args[0], budget, *args[2:], **named).search(args[1]) else None
        return _paid(
            _dumps(*args, **named) if name == "json.dumps" else _FUNCTIONS[name](*args, **named),
            budget,
        )
    except ERRORS:
        return UNKNOWN


def method(
    owner: Value, name: str, args: list[Value], named: dict[str, Value], budget: Budget
) -> Value:
    if name in ("encode", "decode") and isinstance(owner, str):
        return owner if args in ([], ["utf-8"]) and not named else UNKNOWN
    if isinstance(owner, Compiled) and name in ("sub", "search"):
        flags = {"flags": owner.flags}
        return function(f"re.{name}", [owner.pattern, *args], named | flags, budget)
    if name not in _METHODS or not is_plain([owner, args, named], budget):
        return UNKNOWN
    try:
        if isinstance(owner, str):
            budget.spend_chars(_growth(owner, name, [*args, *named.values()]))
        result = getattr(owner, name)(*args, **named)
    except ERRORS:
        return UNKNOWN
    return _paid(list(result) if name in ("items", "keys", "values") else result, budget)


def _paid(value: Value, budget: Budget) -> Value:
    budget.spend(len(value) / 10 if isinstance(value, list | tuple | dict) else 0)
    return value


def _growth(text: str, name: str, args: list[Value]) -> int:
    """The most that a method of str can add, which is paid for before it runs."""
    if name == "format":
        if not _PLAIN_FIELDS.fullmatch(text):
            raise Unsupported
        return text.count("{") * len(str(args))
    if name == "replace":
        return text.count(args[0]) * len(args[1])
    return len(text) * len(args[0]) if name == "join" else 0


def _dumps(value: Value, indent: Value = None, **named: Value) -> str:
    if indent not in (None, 0, 1, 2, 3, 4, 8, "\t") or named.keys() - {"sort_keys", "ensure_ascii"}:
        raise Unsupported
    return json.dumps(value, indent=indent, **named)


def _sub(
    budget: Budget, pattern: str, repl: str, string: str, count: int = 0, flags: int = 0
) -> str:
    return Regex(pattern, budget, flags).sub(re.Match.expand, repl, string, count)
