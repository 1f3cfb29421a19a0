"""Reads JSON and TOML in whatever form an editor saved them, within the limits.

Each function takes the `name` by which to call the file, and raises BadFile under that name.
"""

import codecs
import json
import os
import re
import stat
from pathlib import Path
from typing import Any

from .. import limits
from ..errors import BadFile

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_TOO_DEEP = f"is nested more than {limits.NESTING} levels deep."
_CONFLICT = re.compile(r"^<<<<<<< ", re.MULTILINE)
# tomllib takes quadratic time and memory over the parts of one dotted key.
_KEY_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(f"(?:{_KEY_PART}){{{limits.NESTING}}}")

_JSON_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_JSON_COMMENT = re.compile(rf"({_JSON_STRING})|//[^\n\u2028\u2029]*|/\*(?s:.*?)(?:\*/|\Z)")
_LAST_COMMA = re.compile(rf"({_JSON_STRING})|,(?=\s*+[\]}}])")


def read_bytes(path: Path, name: str, limit: int = limits.SETTINGS_BYTES) -> bytes | None:
    """Return a regular file's bytes, or None if it is absent. A link is refused."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        if os.path.islink(path):
            raise BadFile(name, "is a link. Put the file itself there.") from error
        raise BadFile(name, f"cannot be read ({error.strerror}).") from error
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise BadFile(name, "is not a regular file.")
        if status.st_size > limit:
            raise _build_size_error(name, limit)
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(status.st_size + 1)
    finally:
        os.close(descriptor)


def read_text(path: Path, name: str) -> str | None:
    data = read_bytes(path, name)
    return None if data is None else decode(data, name)


def decode(data: bytes, name: str) -> str:
    """Return the text with \\n line endings. It must be UTF-8, unless a BOM says otherwise."""
    try:
        text = data.decode(_detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(name, f"line {line} is not UTF-8. Save the file as UTF-8.") from error
    if "\0" in text:
        raise BadFile(name, "holds NUL bytes. Save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _detect_encoding(data: bytes) -> str:
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return encoding
    return "utf-8-sig"


def parse_json(text: str, name: str) -> Any:
    try:
        return _require_shallow(json.loads(text), name)
    except RecursionError as error:
        raise BadFile(name, _TOO_DEEP) from error
    except ValueError as error:
        raise build_syntax_error(text, name, f"JSON ({error}).") from error


def parse_json_with_comments(text: str, name: str) -> Any:
    """Parse JSON as tsc reads it: with comments and trailing commas, and perhaps nothing else."""

    def blank(match: re.Match[str]) -> str:  # an error keeps its line and column
        return match[1] or re.sub(".", " ", match[0])

    plain = _LAST_COMMA.sub(blank, _JSON_COMMENT.sub(blank, text))
    return parse_json(plain, name) if plain.strip() else {}


def parse_toml(text: str, name: str) -> dict[str, Any]:
    import tomllib  # it is slow to load, and most hooks read only JSON

    refuse_long_text(text, name)
    if _LONG_KEY.search(text):
        raise BadFile(name, _TOO_DEEP)
    try:
        document: dict[str, Any] = _require_shallow(tomllib.loads(text), name)
    except RecursionError as error:
        raise BadFile(name, _TOO_DEEP) from error
    except ValueError as error:
        hint = _suggest_toml_fix(text, str(error))
        raise build_syntax_error(text, name, f"TOML ({error}).{hint}") from error
    return document


def _suggest_toml_fix(text: str, problem: str) -> str:
    if number := re.search(r"at line (\d+)", problem):
        line = text.split("\n")[int(number[1]) - 1]
    else:  # the problem is at the end of the document
        line = text.rpartition("\n")[2]
    if re.search("[“”„‘’]", line):
        return ' Write straight quotes ("), not curly ones.'
    if "\xa0" in line:
        return " That line holds a no-break space; type a plain one."
    if "\\" in line:
        return " In double quotes, write a path with /, not \\."
    return ""


def build_syntax_error(text: str, name: str, why: str) -> BadFile:
    if _CONFLICT.search(text):
        return BadFile(name, "has a merge conflict. Resolve it first.")
    if text.startswith("```"):
        return BadFile(name, "was pasted with its code fence, the lines of backticks. Delete them.")
    return BadFile(name, f"is not valid {why}")


def refuse_long_text(text: str, name: str) -> None:
    if len(text) > limits.TOML_OR_INI_CHARS:
        raise _build_size_error(name, limits.TOML_OR_INI_CHARS)


def _build_size_error(name: str, limit: int) -> BadFile:
    return BadFile(name, f"is larger than the limit of {limit // limits.MIB} MiB.")


def _require_shallow(document: Any, name: str) -> Any:
    """Return the document, unless it is nested more deeply than the limit."""
    level = [document]
    for _ in range(limits.NESTING + 1):
        children: list[Any] = []
        for node in level:
            if isinstance(node, dict):
                children.extend(node.values())
            elif isinstance(node, list):
                children.extend(node)
        if not children:
            return document
        level = children
    raise BadFile(name, _TOO_DEEP)
