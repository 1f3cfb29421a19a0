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
from ..spelling import to_word_set
from ..unknown import UNKNOWN, Budget
from .values import CompiledPattern, Value, is_plain

RANGE_ITEMS = 2000
SPLIT_CHARS = 2000  # shlex is slow
# What a real operation may raise when the code gives it the wrong values.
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
MUTATING_METHODS = (
    "__delitem__",
    "__setitem__",
    "extend",
    "insert",
    "pop",
    "remove",
    "setdefault",
    "update",
)

_METHODS = to_word_set(
    """
    as_posix copy count endswith find format get index is_absolute items join joinpath keys lower
    lstrip partition relative_to removeprefix removesuffix replace rfind rsplit rstrip split
    splitlines startswith strip upper values with_name with_stem with_suffix
    """
)
_PLAIN_FIELDS = re.compile(r"(?:[^{]++|\{\{|\{\w*\})*+")


def _list_range(*args: int) -> Value:
    numbers = range(*args)
    return list(numbers) if len(numbers) < RANGE_ITEMS else UNKNOWN


def _split_command(text: str) -> Value:
    return shlex.split(text) if len(text) < SPLIT_CHARS else UNKNOWN


def _dump_json(value: Value, indent: Value = None, **named: Value) -> str:
    if indent not in (None, 0, 1, 2, 3, 4, 8, "\t") or named.keys() - {"sort_keys", "ensure_ascii"}:
        raise Unsupported
    return json.dumps(value, indent=indent, **named)


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{
        builtin.__name__: builtin
        for builtin in (all, any, bool, dict, len, list, sorted, str, tuple)
    },
    **{
        f"os.path.{name}": getattr(posixpath, name)
        for name in ("basename", "dirname", "expanduser", "join", "normpath", "splitext")
    },
    **dict.fromkeys(("pathlib.Path", "pathlib.PosixPath", "pathlib.PurePath"), PurePosixPath),
    "enumerate": lambda *args, **named: list(enumerate(*args, **named)),
    "fnmatch.fnmatch": matches,
    "json.dumps": _dump_json,
    "json.loads": json.loads,
    "os.fspath": str,
    "range": _list_range,
    "re.compile": CompiledPattern,
    "re.escape": re.escape,
    "reversed": lambda items: list(reversed(items)),
    "shlex.split": _split_command,
    "textwrap.dedent": textwrap.dedent,
}


def has_function(name: str) -> bool:
    return name in _FUNCTIONS or name in ("re.sub", "re.search")


def has_method(name: str) -> bool:
    return name in _METHODS


def call_function(name: str, args: list[Value], named: dict[str, Value], budget: Budget) -> Value:
    if not is_plain([args, named], budget):
        return UNKNOWN
    try:
        if name == "re.sub":
            return _substitute(budget, *args, **named)
        if name == "re.search":
            regex = Regex(args[0], budget, *args[2:], **named)
            return UNKNOWN if regex.search(args[1]) else None  # no value stands for a match
        result = _FUNCTIONS[name](*args, **named)
    except ERRORS:
        return UNKNOWN
    return _pay_for_items(result, budget)


def call_method(
    owner: Value, name: str, args: list[Value], named: dict[str, Value], budget: Budget
) -> Value:
    if name in ("encode", "decode") and isinstance(owner, str):  # bytes are kept as text
        is_utf8 = args in ([], ["utf-8"]) and not named
        return owner if is_utf8 else UNKNOWN
    if isinstance(owner, CompiledPattern) and name in ("sub", "search"):
        flags = {"flags": owner.flags}
        return call_function(f"re.{name}", [owner.pattern, *args], named | flags, budget)
    if name not in _METHODS or not is_plain([owner, args, named], budget):
        return UNKNOWN
    try:
        if isinstance(owner, str):
            budget.spend_chars(_estimate_growth(owner, name, [*args, *named.values()]))
        result = getattr(owner, name)(*args, **named)
    except ERRORS:
        return UNKNOWN
    if name in ("items", "keys", "values"):
        result = list(result)
    return _pay_for_items(result, budget)


def _pay_for_items(value: Value, budget: Budget) -> Value:
    if isinstance(value, list | tuple | dict):
        budget.spend(len(value) / 10)
    return value


def _estimate_growth(text: str, method: str, args: list[Value]) -> int:
    """Return the most that a method of str can add, so that it is paid for before it runs."""
    if method == "format":
        if not _PLAIN_FIELDS.fullmatch(text):
            raise Unsupported
        return text.count("{") * len(str(args))
    if method == "replace":
        return text.count(args[0]) * len(args[1])
    if method == "join":
        return len(text) * len(args[0])
    return 0


def _substitute(
    budget: Budget, pattern: str, repl: str, string: str, count: int = 0, flags: int = 0
) -> str:
    """Stand in for re.sub, whose names the parameters keep."""
    return Regex(pattern, budget, flags).sub(re.Match.expand, repl, string, count)
