"""What a tool that writes, edits or patches a file would leave on the disk."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from . import folders
from .calls import EditFile, FileCall, Patch, WriteFile
from .disk import Disk, resolve
from .unknown import UNKNOWN, is_known

Replace = Callable[[str, str, str, bool], str | None]

_HEADER = re.compile(r"\*\*\*\s*(Update|Add|Delete|Move)\s+File:(.+)")
_BEGIN = ("*** Begin Patch", "***Begin Patch")
_END = ("*** End Patch", "***End Patch")


class _Section(NamedTuple):
    verb: str
    name: str
    lines: list[str]


def exact_replace(content: str, old: str, new: str, replace_all: bool) -> str | None:
    """The content with `old` replaced, or None if it is absent or not unique."""
    count = content.count(old) if old else 0
    return content.replace(old, new) if count == 1 or (count and replace_all) else None


def apply_file_call(disk: Disk, cwd: str, call: FileCall, replace: Replace = exact_replace) -> None:
    """Make the change that a file tool was asked for. `replace` matches text as that tool does."""
    match call:
        case WriteFile():
            disk.write(resolve_with_home(cwd, call.path), call.content)
        case Patch():
            apply_patch(disk, cwd, call.text, replace)
        case EditFile():
            path = resolve_with_home(cwd, call.path)
            if disk.find_kind(path):
                before = disk.read(path)
                after = _replaced(disk, before, call.old, call.new, call.everywhere, replace)
                disk.write(path, after)


def apply_patch(disk: Disk, cwd: str, text: str, replace: Replace = exact_replace) -> None:
    for verb, name, lines in _sections(text):
        path = resolve_with_home(cwd, name)
        if verb == "Add":
            disk.write(path, "\n".join(line[1:] for line in lines if line[0] == "+"))
        elif verb == "Delete":
            disk.remove(path)
        elif verb == "Move" and "->" in name:
            source, target = (resolve_with_home(cwd, side.strip()) for side in name.split("->", 1))
            folders.move(disk, source, target)
        elif verb == "Update" and disk.find_kind(path):
            disk.write(path, _updated(disk, disk.read(path), lines, replace))


def resolve_with_home(cwd: str, name: str) -> str:
    return resolve(cwd, os.path.expanduser(name) if name.isprintable() else name)


def _replaced(disk: Disk, text: str, old: str, new: str, everywhere: bool, replace: Replace) -> str:
    if not (old and is_known(text + old)):
        return UNKNOWN
    if old not in text:
        text = text.replace("\r\n", "\n")
    disk.budget.spend_chars(len(text) + (text.count(old) if everywhere else 1) * len(new))
    result = replace(text, old, new, everywhere)
    return UNKNOWN if result is None else result


def _sections(text: str) -> list[_Section]:
    sections: list[_Section] = []
    for line in text.split("\n"):
        if any(mark in line for mark in _BEGIN):
            sections.clear()
        elif any(mark in line for mark in _END):
            break
        elif header := _HEADER.match(line):
            sections.append(_Section(header[1], header[2].strip(), []))
        elif sections and line and line[0] != "\\":
            sections[-1].lines.append(line)
    return sections


def _updated(disk: Disk, text: str, lines: list[str], replace: Replace) -> str:
    for hint, hunk in _hunks(lines):
        old = [line[1:] for line in hunk if line[0] != "+"]
        new = [line[1:] for line in hunk if line[0] != "-"]
        if old and old != new:
            text = _replaced(disk, text, "\n".join(old), "\n".join(new), False, replace)
        elif new and not old:
            text = disk.budget.pay_for(_inserted(text, hint, "\n".join(new)))
    return text


def _hunks(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    hint = ""
    hunk: list[str] = []
    for line in lines:
        if line.startswith("@@"):
            yield hint, hunk
            words, closed, _ = line[2:].partition("@@")
            hint, hunk = words.strip() if closed else "", []
        else:
            hunk.append(line if line[0] in "+- " else " " + line)
    yield hint, hunk


def _inserted(text: str, hint: str, addition: str) -> str:
    """A hunk with no context goes below the line that holds its hint, or else at the end."""
    end = text.find("\n", text.find(hint)) if hint and hint in text else -1
    if end < 0:
        return text.rstrip("\n") + f"\n{addition}\n"
    return f"{text[:end]}\n{addition}{text[end:]}"
