"""Reads JSON, TOML and INI as people save them, within stated limits."""

import codecs
import configparser
import json
import os
import stat
import tomllib
from pathlib import Path
from typing import Any

from . import limits
from .errors import BadFile

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_TOO_DEEP = f"is nested more than {limits.NESTING} levels deep."


def read_bytes(path: Path, name: str, limit: int = limits.SETTINGS_BYTES) -> bytes | None:
    """A regular file's bytes, or None if it is absent. A link is not followed."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        if path.is_symlink():
            raise BadFile(name, "is a link. Put the file itself there.") from error
        raise BadFile(name, f"cannot be read ({error.strerror}).") from error
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise BadFile(name, "is not a regular file.")
        if status.st_size > limit:
            raise BadFile(name, f"is larger than the limit of {limit // limits.MIB} MiB.")
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(status.st_size + 1)
    finally:
        os.close(descriptor)


def read_text(path: Path, name: str) -> str | None:
    data = read_bytes(path, name)
    return None if data is None else decode(data, name)


def decode(data: bytes, name: str) -> str:
    """Text with \\n line endings, whatever byte-order mark it was saved with."""
    encoding = next((e for mark, e in _MARKS if data.startswith(mark)), "utf-8-sig")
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
        raise BadFile(name, f"is not valid JSON ({error}).") from error


def parse_toml(text: str, name: str) -> dict[str, Any]:
    _refuse_long_keys(text, name)
    try:
        document: dict[str, Any] = _shallow(tomllib.loads(text), name)
    except RecursionError as error:
        raise BadFile(name, _TOO_DEEP) from error
    except ValueError as error:
        hint = " In double quotes, write a path with /." if "\\" in str(error) else ""
        raise BadFile(name, f"is not valid TOML ({error}).{hint}") from error
    return document


def parse_ini(text: str, name: str) -> dict[str, dict[str, str]]:
    parser = configparser.RawConfigParser(strict=False, allow_no_value=True, default_section="\0")
    parser.optionxform = str  # type: ignore[assignment,method-assign]
    try:
        parser.read_string(text, name)
    except (configparser.Error, AttributeError) as error:
        raise BadFile(name, f"is not valid INI ({' '.join(str(error).split())[:200]}).") from error
    return {
        section: {key: value or "" for key, value in parser.items(section)}
        for section in parser.sections()
    }


def _refuse_long_keys(text: str, name: str) -> None:
    """tomllib takes quadratic time and memory over the parts of one dotted key."""
    for line in text.split("\n"):
        key = line.partition("=")[0]
        if key.count(".") > 10 * limits.NESTING and not key.lstrip().startswith("#"):
            raise BadFile(name, _TOO_DEEP)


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
