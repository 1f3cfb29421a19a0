"""Where a command's redirections send its input and output."""

from typing import NamedTuple

from ..disk import Disk, is_device, resolve
from ..programs.program import ProgramResult
from ..unknown import UNKNOWN
from .syntax import Pipe, Redirect, get_literal
from .words import Expander


class Streams(NamedTuple):
    stdin: str | None  # the text to read; None where it is not redirected
    stdout: str | None  # the file to add to; empty where the output goes to no file
    before: str  # what that file held


def writes(redirect: Redirect) -> bool:
    """Whether it opens a file for writing."""
    if ">" not in redirect.operator:
        return False
    target = get_literal(redirect.target)
    if target is None:
        return True
    is_descriptor = redirect.operator == ">&" and (target.isdigit() or target == "-")
    return not is_descriptor and (not is_device(target) or ".." in target)


def open_streams(shell: Expander, redirects: list[Redirect]) -> Streams:
    streams = Streams(None, None, UNKNOWN)
    for redirect in redirects:
        descriptor, operator, _ = redirect
        if operator[0] == "<":
            text = _input(shell, redirect)
            streams = streams._replace(stdin=text) if descriptor in ("", "0") else streams
            continue
        path = _path(shell, redirect) if writes(redirect) else ""
        if descriptor in ("", "1"):
            streams = streams._replace(stdout=path, before=_open(shell.disk, path, operator))
        elif path:
            shell.disk.write(path, UNKNOWN)
    return streams


def close_streams(disk: Disk, streams: Streams, result: ProgramResult) -> None:
    if streams.stdout and result.restores != streams.stdout:
        disk.write(streams.stdout, streams.before + result.output)


def _open(disk: Disk, path: str, operator: str) -> str:
    return disk.read(path) if path and operator.endswith(">>") and disk.find_kind(path) else ""


def _path(shell: Expander, redirect: Redirect) -> str:
    names = shell.fields([redirect.target])
    return resolve(shell.cwd, names[0]) if len(names) == 1 else UNKNOWN


def _input(shell: Expander, redirect: Redirect) -> str:
    _, operator, target = redirect
    if operator.startswith("<<"):
        return shell.text(target) + "\n" * (operator == "<<<")
    if isinstance(target[0], Pipe):
        return shell.output_of(target[0].script)
    return shell.disk.read(_path(shell, redirect))
