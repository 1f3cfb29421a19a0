"""Root-anchored, gitignore-style patterns.

pathspec turns each into a regular expression at the freeze. The lock stores those, so it means
the same under any version of pathspec, and a check needs only the standard library.
"""

import re
import warnings
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath

from .. import limits
from ..errors import Refusal

_WILDCARD = re.compile(r"[*?\[\\]")
_ESCAPE = re.compile(r"\\(.)")
_WINDOWS_SEPARATOR = re.compile(r"(\\[?\[\]!# \\])|\\")
_NOT_AN_ESCAPE = re.compile(r"(\\[^\w.])|\\")
_UNWRITABLE = re.compile("[\0-\x1f\x7f\ud800-\udfff]")  # controls, and bytes that are not UTF-8


def normalise(text: str) -> str:
    """Return the standard spelling of a pattern. Raises ValueError for one that we refuse."""
    if len(text) > limits.PATTERN_CHARS:
        raise ValueError(f"is longer than {limits.PATTERN_CHARS} characters")
    if _UNWRITABLE.search(text):  # such as the tab in "tests\test_a.py"
        raise ValueError("holds a control character; write a path with /, not \\")
    body = text.removeprefix("!")
    # Where a slash shows how the writer separates folders, \* is a literal star.
    separator = _NOT_AN_ESCAPE if "/" in body else _WINDOWS_SEPARATOR
    body = separator.sub(lambda match: match[1] or "/", body)
    parts = [_collapse_stars(part) for part in body.split("/") if part not in ("", ".")]
    if ".." in parts or body.startswith("~/") or re.match(r"[A-Za-z]:/", body):
        raise ValueError("leaves the project")
    if not parts:
        raise ValueError("names no file; write ** for everything")
    stars = [len(re.findall(r"\*+", _ESCAPE.sub("x", part))) for part in parts]
    if sum(stars) > limits.PATTERN_WILDCARDS or max(stars) > limits.NAME_WILDCARDS:
        raise ValueError("has too many wildcards")
    pattern = "/".join(parts)
    if body.endswith("/"):
        pattern += "/"
    if _needs_leading_slash(pattern):
        pattern = "/" + pattern
    if text.startswith("!"):
        pattern = "!" + pattern
    return pattern


def _needs_leading_slash(pattern: str) -> bool:
    """Tell whether `normalise` would take this pattern for something else a second time."""
    looks_like_windows_path = "\\" in pattern and "/" not in pattern
    return looks_like_windows_path or bool(re.match(r"[!\s]|~/|[A-Za-z]:/", pattern))


def _collapse_stars(part: str) -> str:
    """Turn ** within a name into *, which means the same there and is far quicker to match."""
    if part == "**":
        return part
    return re.sub(r"(\\.)|\*+", lambda match: match[1] or "*", part)


def escape_path(path: str) -> str:
    """Return the pattern that matches this path. `?` stands for what TOML cannot hold."""
    escaped = _UNWRITABLE.sub("?", re.sub(r"[*?\[\]\\#]|^!", r"\\\g<0>", path))
    escaped = re.sub(r"^[\s~]|\s$|(?<=^[A-Za-z]):", r"[\g<0>]", escaped)
    if "\\" in escaped and "/" not in escaped:
        return "/" + escaped  # or its backslashes would be taken for Windows separators
    return escaped


def find_fixed_start(pattern: str) -> str:
    """Return the part of a pattern before its first wildcard: "tests" for "tests/**"."""
    parts = []
    for part in pattern.strip("/").split("/"):
        if _has_wildcard(part):
            break
        parts.append(_ESCAPE.sub(r"\1", part))
    return "/".join(parts)


def _has_wildcard(text: str) -> bool:
    return bool(_WILDCARD.search(_ESCAPE.sub("", text)))


def _leads_into(pattern: str, folder: str) -> bool:
    for part, name in zip(pattern.strip("/").split("/"), PurePosixPath(folder).parts, strict=False):
        if part == "**" or "\\" in part or "[" in part:  # fnmatch reads the last two otherwise
            return True
        if not fnmatchcase(name.lower(), part.lower()):
            return False
    return True


def _copy_case(pattern: str, path: str) -> str:
    """Return the path with the pattern's spelling of each word that the two share."""
    for word in re.findall(r"[\w.-]+", re.sub(r"\[.*?\]", "*", pattern)):
        path = re.sub(re.escape(word), word, path, flags=re.IGNORECASE)
    return path


def derive_regex(pattern: str) -> str:
    """Return the regular expression that pathspec makes of a pattern, less any leading `!`."""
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
    plain = re.sub(r"\(\?P<\w+>", "(?:", str(regex.pattern))  # joined, named groups would clash
    if plain.startswith(("^", ".")):
        return plain
    return f"^[^/]*{plain}"  # pathspec searches for it, and we match from the start


def is_plain_regex(regex: str) -> bool:
    """Tell whether a stored expression is like those of pathspec, and so is quick to match."""
    if not 0 < len(regex) <= 8 * limits.PATTERN_CHARS:
        return False
    # Each escape and each [class] becomes one letter, which leaves only the structure.
    bare = re.sub(r"\\\D|\[\^?\]?(?:\\.|[^\]\\])*\]", "x", regex, flags=re.DOTALL)
    if re.search(r"[{\\]|\)[*+]|\((?!\?:)", bare):  # counts, references, and unsafe groups
        return False
    if len(re.findall(r"[*+|]|(?<!\()\?", bare)) > 2 * limits.PATTERN_WILDCARDS + 4:
        return False
    # With the groups that stand for ** taken out, each part matches within one name.
    names = re.sub(r"\(\?:\.\+/\)\?|\(\?:/\.[+*]\)\?", "", bare).split("/")
    if any(len(re.findall(r"[*+]", name)) > limits.NAME_WILDCARDS for name in names):
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(regex)
    except (re.error, RecursionError):
        return False
    return True


class Patterns:
    """An ordered list of patterns; the last one that matches a path decides.

    `paths` match whatever the patterns say.
    """

    def __init__(
        self,
        texts: Iterable[str],
        regexes: Mapping[str, str] | None = None,
        paths: frozenset[str] = frozenset(),
    ) -> None:
        self.texts = tuple(texts)
        self.paths = paths
        if regexes is None:
            self.regexes = {text: derive_regex(text) for text in self.texts}
        else:
            self.regexes = {text: regexes[text] for text in self.texts}

    def __bool__(self) -> bool:
        return bool(self.texts or self.paths)

    def matches(self, path: str) -> bool:
        return path in self.paths or self._decide(path) is True

    def excludes(self, path: str) -> bool:
        """Tell whether the pattern that decides on this path starts with `!`."""
        return self._decide(path) is False

    def _decide(self, path: str) -> bool | None:
        for include, regex in self._groups:
            if regex.match(path):
                return include
        return None

    def select(self, paths: Iterable[str]) -> list[str]:
        if self.paths:
            return list(filter(self.matches, paths))
        if not self.texts:
            return []
        include, regex = self._groups[0]
        if include and len(self._groups) == 1:  # the usual case runs no Python for each path
            return list(filter(regex.match, paths))
        return list(filter(self.matches, paths))

    def may_match_below(self, folder: str) -> bool:
        """Tell whether a pattern could match some file, at any depth, in this folder."""
        return any(_leads_into(text, folder) for text in self.texts if not text.startswith("!"))

    def find_other_spellings(self, paths: Iterable[str]) -> list[str]:
        """Return each path that would match in another case, spelt so that it does."""
        including = [text for text in self.texts if not text.startswith("!")]
        if not including:
            return []
        any_pattern = "|".join(f"(?:{self.regexes[text]})" for text in including)
        spellings = []
        for path in filter(re.compile(any_pattern, re.DOTALL | re.IGNORECASE).match, paths):
            if not self.matches(path):
                candidates = [*(_copy_case(text, path) for text in including), path.lower()]
                spellings += self.select(candidates)[:1]
        return spellings

    @cached_property
    def starts(self) -> dict[str, bool]:
        """The fixed start of each pattern, and whether a pattern takes everything below it."""
        starts: dict[str, bool] = {}
        for text in self.texts:
            if not text.startswith("!"):
                start = find_fixed_start(text)
                takes_all = bool(start) and not _has_wildcard(text.removesuffix("/**").strip("/"))
                starts[start] = takes_all or starts.get(start, False)
        return starts

    @cached_property
    def _groups(self) -> list[tuple[bool, re.Pattern[str]]]:
        """One expression for each run of patterns that include, or exclude. The last is first."""
        groups: list[tuple[bool, list[str]]] = []
        for text in reversed(self.texts):
            include = not text.startswith("!")
            if not groups or groups[-1][0] != include:
                groups.append((include, []))
            groups[-1][1].append(f"(?:{self.regexes[text]})")
        return [(include, re.compile("|".join(parts), re.DOTALL)) for include, parts in groups]
