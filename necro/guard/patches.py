"""What a tool that writes, edits or patches a file would leave on the disk."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from . import folders
from .calls import EditFile, FileCall, Patch, WriteFile
from .disk import Disk, resolve
from .unknown import UNKNOWN, is_known

Replace = Callable[[str, str, str, bool], str | None]  # a host's version of replace_exactly

_HEADER = re.compile(r"\*\*\*\s*(Update|Add|Delete|Move)\s+File:(.+)")
_BEGIN_MARKERS = ("*** Begin Patch", "***Begin Patch")
_END_MARKERS = ("*** End Patch", "***End Patch")


class _PatchSection(NamedTuple):
    verb: str
    name: str
    lines: list[str]


def replace_exactly(content: str, old: str, new: str, replace_all: bool) -> str | None:
    """Return the content with `old` replaced, or None if it is absent or not unique."""
    if not old or old not in content:
        return None
    if content.count(old) > 1 and not replace_all:
        return None
    return content.replace(old, new)


def apply_file_call(
    disk: Disk, cwd: str, call: FileCall, replace: Replace = replace_exactly
) -> None:
    """Make the change that a file tool was asked for. `replace` matches text as that tool does."""
    match call:
        case WriteFile():
            disk.write(resolve_with_home(cwd, call.path), call.content)
        case Patch():
            apply_patch(disk, cwd, call.text, replace)
        case EditFile():
            path = resolve_with_home(cwd, call.path)
            if disk.exists(path):
                before = disk.read(path)
                after = _replace_text(disk, before, call.old, call.new, call.everywhere, replace)
                disk.write(path, after)


def apply_patch(disk: Disk, cwd: str, text: str, replace: Replace = replace_exactly) -> None:
    """Apply a patch in the V4A format, which starts with `*** Begin Patch`."""
    for verb, name, lines in _parse_sections(text):
        path = resolve_with_home(cwd, name)
        if verb == "Add":
            disk.write(path, "\n".join(line[1:] for line in lines if line[0] == "+"))
        elif verb == "Delete":
            disk.remove(path)
        elif verb == "Move" and "->" in name:
            source, target = (resolve_with_home(cwd, side.strip()) for side in name.split("->", 1))
            folders.move(disk, source, target)
        elif verb == "Update" and disk.exists(path):
            disk.write(path, _apply_hunks(disk, disk.read(path), lines, replace))


def resolve_with_home(cwd: str, name: str) -> str:
    """Resolve a name in which a leading `~` stands for a home folder."""
    if name.isprintable():
        name = os.path.expanduser(name)
    return resolve(cwd, name)


def _replace_text(
    disk: Disk, text: str, old: str, new: str, everywhere: bool, replace: Replace
) -> str:
    if not old or not is_known(text + old):
        return UNKNOWN
    if old not in text:
        text = text.replace("\r\n", "\n")
    count = text.count(old) if everywhere else 1
    disk.budget.spend_chars(len(text) + count * len(new))
    result = replace(text, old, new, everywhere)
    return UNKNOWN if result is None else result


def _parse_sections(text: str) -> list[_PatchSection]:
    sections: list[_PatchSection] = []
    for line in text.split("\n"):
        if any(marker in line for marker in _BEGIN_MARKERS):
            sections.clear()
        elif any(marker in line for marker in _END_MARKERS):
            break
        elif header := _HEADER.match(line):
            sections.append(_PatchSection(header[1], header[2].strip(), []))
        elif sections and line and line[0] != "\\":
            sections[-1].lines.append(line)
    return sections


def _apply_hunks(disk: Disk, text: str, lines: list[str], replace: Replace) -> str:
    for hint, hunk in _split_hunks(lines):
        old = [line[1:] for line in hunk if line[0] != "+"]
        new = [line[1:] for line in hunk if line[0] != "-"]
        if old and old != new:
            text = _replace_text(disk, text, "\n".join(old), "\n".join(new), False, replace)
        elif new and not old:
            text = disk.budget.pay_for(_insert(text, hint, "\n".join(new)))
    return text


def _split_hunks(lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each hunk's lines, after the hint that its `@@ hint @@` line gives."""
    hint = ""
    hunk: list[str] = []
    for line in lines:
        if line.startswith("@@"):
            yield hint, hunk
            between, closed, _ = line[2:].partition("@@")
            hint = between.strip() if closed else ""
            hunk = []
        elif line[0] in "+- ":
            hunk.append(line)
        else:
            hunk.append(" " + line)
    yield hint, hunk


def _insert(text: str, hint: str, addition: str) -> str:
    """Put a hunk with no context below the line that holds its hint, or else at the end."""
    if hint and hint in text:
        line_end = text.find("\n", text.find(hint))
        if line_end >= 0:
            return f"{text[:line_end]}\n{addition}{text[line_end:]}"
    return text.rstrip("\n") + f"\n{addition}\n"
