"""Where a command's redirections send its input and output."""

from typing import NamedTuple

from ..disk import Disk, is_device, resolve
from ..programs.program import ProgramResult
from ..unknown import UNKNOWN
from .syntax import Pipe, Redirect, get_literal
from .words import Expander


class Streams(NamedTuple):
    stdin: str | None  # the text to read; None where it is not redirected
    stdout: str | None  # the file to write; empty for no file, and None where it is not redirected
    kept_text: str  # what stays in that file, ahead of the output


def is_write(redirect: Redirect) -> bool:
    """Tell whether the redirection opens a file for writing."""
    if ">" not in redirect.operator:
        return False
    target = get_literal(redirect.target)
    if target is None:
        return True
    if redirect.operator == ">&" and (target.isdigit() or target == "-"):
        return False  # it copies or closes a descriptor
    return not is_device(target) or ".." in target


def open_streams(shell: Expander, redirects: list[Redirect]) -> Streams:
    streams = Streams(None, None, UNKNOWN)
    for redirect in redirects:
        descriptor, operator, _ = redirect
        if operator[0] == "<":
            text = _read_input(shell, redirect)
            if descriptor in ("", "0"):
                streams = streams._replace(stdin=text)
            continue
        path = _resolve_file(shell, redirect) if is_write(redirect) else ""
        if descriptor in ("", "1"):
            kept_text = _read_kept_text(shell.disk, path, operator)
            streams = streams._replace(stdout=path, kept_text=kept_text)
        elif path:
            shell.disk.write(path, UNKNOWN)
    return streams


def close_streams(disk: Disk, streams: Streams, result: ProgramResult) -> None:
    if streams.stdout and result.restores != streams.stdout:
        disk.write(streams.stdout, streams.kept_text + result.output)


def _read_kept_text(disk: Disk, path: str, operator: str) -> str:
    if path and operator.endswith(">>") and disk.exists(path):
        return disk.read(path)
    return ""


def _resolve_file(shell: Expander, redirect: Redirect) -> str:
    names = shell.expand_words([redirect.target])
    if len(names) != 1:
        return UNKNOWN
    return resolve(shell.cwd, names[0])


def _read_input(shell: Expander, redirect: Redirect) -> str:
    _, operator, target = redirect
    if operator == "<<<":
        return shell.expand_to_text(target) + "\n"
    if operator == "<<":
        return shell.expand_to_text(target)
    if isinstance(target[0], Pipe):
        return shell.capture_output(target[0].script)
    return shell.disk.read(_resolve_file(shell, redirect))
