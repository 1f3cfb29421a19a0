"""A tool call, in terms that are the same for every host. Each host translates its own into these.

Text that the host did not get, or that is not text, is `unknown.UNKNOWN`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ScriptTool:
    """A host's tool that the agent's Python code can import and call as a function."""

    parameters: str  # their names, in order; those after "*" are given by keyword only
    translate: Callable[[Mapping[str, object], Path], "ToolCall"]  # from arguments and a folder


@dataclass(frozen=True, kw_only=True)
class _AnyCall:
    folder: Path  # where its relative paths start
    named_paths: tuple[str, ...] = ()  # the arguments that name a file or a folder
    in_background: bool = False  # it may go on writing after it has returned
    script_tools: Mapping[str, ScriptTool] = field(default_factory=dict)  # by dotted name
    host_variables: tuple[str, ...] = ()  # its shell has the same values for these as this process


@dataclass(frozen=True)
class Read(_AnyCall):
    """A call that is sure to write nothing."""


@dataclass(frozen=True)
class WriteFile(_AnyCall):
    path: str
    content: str


@dataclass(frozen=True)
class EditFile(_AnyCall):
    """Replaces some text in a file."""

    path: str
    old: str
    new: str
    everywhere: bool = False


@dataclass(frozen=True)
class Patch(_AnyCall):
    """Changes any number of files, in the format that starts with `*** Begin Patch`."""

    text: str


@dataclass(frozen=True)
class Shell(_AnyCall):
    command: str
    workdir: str = ""  # where it runs, if that is not `folder`


@dataclass(frozen=True)
class Python(_AnyCall):
    code: str


@dataclass(frozen=True)
class Other(_AnyCall):
    """Any other call. It may write, in ways that cannot be known beforehand."""

    source: str = ""  # a command or code that it was given, read only for the paths in it
    typed_input: str = ""  # what it types into a running program, such as a shell


FileCall = WriteFile | EditFile | Patch
ToolCall = Read | FileCall | Shell | Python | Other
