"""Reads JSON, TOML and INI as people save them, within stated limits."""

import codecs
import configparser
import json
import os
import re
import stat
import tomllib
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
# Python's INI readers disagree on these lines, so one could hide a setting from a pin.
_AMBIGUOUS_INI = re.compile(
    r"^\[(?![^\]#;\n]+\][ \t]*(?:[#;]|$))|[\v\f\x1c-\x1e\x85\u2028\u2029][ \t]*+\S", re.MULTILINE
)


class _IniParser(configparser.RawConfigParser):
    SECTCRE = re.compile(r"\[(?P<header>[^\]]+)\]")  # as pytest reads it: a comment may follow
    # The standard one is quadratic over a run of spaces.
    OPTCRE_NV = re.compile(r"(?P<option>.[^=:]*)(?:(?P<vi>[=:])(?P<value>.*))?$")

    def optionxform(self, optionstr: str) -> str:
        return optionstr


def read_bytes(path: Path, name: str, limit: int = limits.SETTINGS_BYTES) -> bytes | None:
    """A regular file's bytes, or None if it is absent. A link is not followed."""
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
            raise _too_large(name, limit)
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(status.st_size + 1)
    finally:
        os.close(descriptor)


def read_text(path: Path, name: str) -> str | None:
    data = read_bytes(path, name)
    return None if data is None else decode(data, name)


def decode(data: bytes, name: str) -> str:
    """Text with \\n line endings, whatever byte-order mark it was saved with."""
    encoding = next((e for mark, e in _BOMS if data.startswith(mark)), "utf-8-sig")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise BadFile(name, f"line {line} is not UTF-8. Save the file as UTF-8.") from error
    if "\0" in text:
        raise BadFile(name, "holds NUL bytes. Save the file as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str, name: str) -> Any:
    try:
        return _shallow(json.loads(text), name)
    except RecursionError as error:
        raise BadFile(name, _TOO_DEEP) from error
    except ValueError as error:
        raise _invalid(text, name, f"JSON ({error}).") from error


def parse_toml(text: str, name: str) -> dict[str, Any]:
    _refuse_long_text(text, name)
    if _LONG_KEY.search(text):
        raise BadFile(name, _TOO_DEEP)
    try:
        document: dict[str, Any] = _shallow(tomllib.loads(text), name)
    except RecursionError as error:
        raise BadFile(name, _TOO_DEEP) from error
    except ValueError as error:
        raise _invalid(text, name, f"TOML ({error}).{_toml_hint(text, str(error))}") from error
    return document


def _toml_hint(text: str, problem: str) -> str:
    number = re.search(r"at line (\d+)", problem)
    line = text.split("\n")[int(number[1]) - 1] if number else text.rpartition("\n")[2]
    if re.search("[“”„‘’]", line):
        return ' Write straight quotes ("), not curly ones.'
    if "\xa0" in line:
        return " That line holds a no-break space; type a plain one."
    return " In double quotes, write a path with /, not \\." if "\\" in line else ""


def parse_ini(text: str, name: str) -> dict[str, dict[str, str]]:
    _refuse_long_text(text, name)
    if odd := _AMBIGUOUS_INI.search(text):
        line = text.count("\n", 0, odd.start()) + 1
        raise _invalid(text, name, f"INI (line {line} is neither a [section] nor a setting).")
    parser = _IniParser(strict=False, allow_no_value=True, default_section="\0")
    try:
        parser.read_string(text, name)
    except configparser.MissingSectionHeaderError as error:
        raise _invalid(text, name, f"INI (line {error.lineno} is in no [section]).") from error
    except (configparser.Error, AttributeError) as error:
        raise _invalid(text, name, "INI (an indented line follows a key with no value).") from error
    return {
        section: {key: value or "" for key, value in parser.items(section)}
        for section in parser.sections()
    }


def _invalid(text: str, name: str, why: str) -> BadFile:
    if _CONFLICT.search(text):
        return BadFile(name, "has a merge conflict. Resolve it first.")
    if text.startswith("```"):
        return BadFile(name, "was pasted with its ``` lines. Delete them.")
    return BadFile(name, f"is not valid {why}")


def _refuse_long_text(text: str, name: str) -> None:
    if len(text) > limits.TOML_OR_INI_CHARS:
        raise _too_large(name, limits.TOML_OR_INI_CHARS)


def _too_large(name: str, limit: int) -> BadFile:
    return BadFile(name, f"is larger than the limit of {limit // limits.MIB} MiB.")


def _shallow(document: Any, name: str) -> Any:
    level = [document]
    for _ in range(limits.NESTING + 1):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
        if not level:
            return document
    raise BadFile(name, _TOO_DEEP)
