"""Root-anchored, gitignore-style patterns.

pathspec turns each into a regular expression at the freeze. The lock stores those, so a lock
means the same under any pathspec and checking it needs the standard library alone.
"""

import re
import warnings
from collections.abc import Iterable, Mapping
from functools import cached_property

from .. import limits
from ..errors import Refusal

_WILD = re.compile(r"[*?\[\\]")
_ESCAPE = re.compile(r"\\(.)")
_WINDOWS_SEPARATOR = re.compile(r"(\\[?\[\]!# \\])|\\")
_NOT_AN_ESCAPE = re.compile(r"(\\[^\w.])|\\")
_UNWRITABLE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")  # controls, and bytes that are not UTF-8


def normalise(text: str) -> str:
    """The one spelling of a pattern. Raises ValueError for one that we refuse."""
    if len(text) > limits.PATTERN_CHARS:
        raise ValueError(f"is longer than {limits.PATTERN_CHARS} characters")
    if _UNWRITABLE.search(text):  # such as the tab in "tests\test_a.py"
        raise ValueError("holds a control character; write a path with /, not \\")
    negation, body = ("!", text[1:]) if text.startswith("!") else ("", text)
    # Where a slash shows how the writer separates folders, \* is a literal star.
    separator = _NOT_AN_ESCAPE if "/" in body else _WINDOWS_SEPARATOR
    body = separator.sub(lambda match: match[1] or "/", body)
    parts = [_one_star(part) for part in body.split("/") if part not in ("", ".")]
    if ".." in parts or body.startswith("~/") or re.match(r"[A-Za-z]:/", body):
        raise ValueError("leaves the project")
    if not parts:
        raise ValueError("names no file; write ** for everything")
    stars = [len(re.findall(r"\*+", _ESCAPE.sub("x", part))) for part in parts]
    if sum(stars) > limits.PATTERN_WILDCARDS or max(stars) > limits.NAME_WILDCARDS:
        raise ValueError("has too many wildcards")
    body = "/".join(parts) + ("/" if body.endswith("/") else "")
    # These would read as something else a second time, without a slash in front.
    anchor = ("/" not in body and "\\" in body) or re.match(r"[!\s]|~/|[A-Za-z]:/", body)
    return negation + ("/" if anchor else "") + body


def _one_star(part: str) -> str:
    """Within a name, ** means no more than *, and takes far longer to match."""
    return part if part == "**" else re.sub(r"(\\.)|\*+", lambda match: match[1] or "*", part)


def escape_path(path: str) -> str:
    """The pattern that matches this path. `?` stands for what TOML cannot hold."""
    escaped = _UNWRITABLE.sub("?", re.sub(r"[*?\[\]\\#]|^!", r"\\\g<0>", path))
    escaped = re.sub(r"^[\s~]|\s$|(?<=^[A-Za-z]):", r"[\g<0>]", escaped)
    return "/" + escaped if "\\" in escaped and "/" not in escaped else escaped


def find_fixed_start(pattern: str) -> str:
    """The leading part of a pattern that names one file or folder: "tests" for "tests/**"."""
    parts = []
    for part in pattern.strip("/").split("/"):
        if _WILD.search(_ESCAPE.sub("", part)):
            break
        parts.append(_ESCAPE.sub(r"\1", part))
    return "/".join(parts)


def derive(pattern: str) -> str:
    """The regular expression that pathspec makes of a pattern, less any leading `!`."""
    try:
        from pathspec import GitIgnoreSpec
    except ImportError as error:
        raise Refusal("this needs pathspec. Run: python3 -m pip install pathspec") from error
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            anchored = "/" + pattern.removeprefix("!").removeprefix("/")
            regex = getattr(GitIgnoreSpec.from_lines([anchored]).patterns[0], "regex", None)
    except (ValueError, IndexError, re.error):
        regex = None
    if regex is None:
        raise Refusal(f"necro.toml: the pattern {pattern!r} is not valid. Check its [ ] and \\.")
    plain = re.sub(r"\(\?P<\w+>", "(?:", str(regex.pattern))
    return plain if plain.startswith(("^", ".")) else f"^[^/]*{plain}"  # pathspec searches


def is_plain_regex(regex: str) -> bool:
    """Whether a stored expression is of the kind that pathspec makes, and so cannot run away."""
    if not 0 < len(regex) <= 8 * limits.PATTERN_CHARS:
        return False
    bare = re.sub(r"\\\D|\[\^?\]?(?:\\.|[^\]\\])*\]", "x", regex, flags=re.DOTALL)
    if re.search(r"[{\\]|\)[*+]|\((?!\?:)", bare):
        return False
    if len(re.findall(r"[*+|]|(?<!\()\?", bare)) > 2 * limits.PATTERN_WILDCARDS + 4:
        return False
    in_one_name = re.sub(r"\(\?:\.\+/\)\?|\(\?:/\.[+*]\)\?", "", bare).split("/")
    if any(len(re.findall(r"[*+]", part)) > limits.NAME_WILDCARDS for part in in_one_name):
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(regex)
    except (re.error, RecursionError):
        return False
    return True


class Patterns:
    """An ordered list of patterns; the last one that matches a path decides."""

    def __init__(self, texts: Iterable[str], regexes: Mapping[str, str] | None = None) -> None:
        self.texts = tuple(texts)
        self.regexes = {t: derive(t) if regexes is None else regexes[t] for t in self.texts}

    def __bool__(self) -> bool:
        return bool(self.texts)

    def matches(self, path: str) -> bool:
        for include, regex in self._groups:
            if regex.match(path):
                return include
        return False

    def select(self, paths: Iterable[str]) -> list[str]:
        if len(self._groups) == 1 and self._groups[0][0]:
            return list(filter(self._groups[0][1].match, paths))
        return list(filter(self.matches, paths)) if self.texts else []

    @cached_property
    def starts(self) -> dict[str, bool]:
        """The paths at which the patterns begin, and whether one takes all that is there."""
        starts: dict[str, bool] = {}
        for text in self.texts:
            if not text.startswith("!"):
                start = find_fixed_start(text)
                named = text.removesuffix("/**").strip("/")
                whole = bool(start) and not _WILD.search(_ESCAPE.sub("", named))
                starts[start] = whole or starts.get(start, False)
        return starts

    @cached_property
    def _groups(self) -> list[tuple[bool, re.Pattern[str]]]:
        """Neighbours of one sign joined into one expression, the last group first."""
        groups: list[tuple[bool, list[str]]] = []
        for text in reversed(self.texts):
            include = not text.startswith("!")
            if not groups or groups[-1][0] != include:
                groups.append((include, []))
            groups[-1][1].append(f"(?:{self.regexes[text]})")
        return [(include, re.compile("|".join(parts), re.DOTALL)) for include, parts in groups]
