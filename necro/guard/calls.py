"""A tool call, in terms that are the same for every host. Each host translates its own into these.

Text that the host did not get, or that is not text, is `unknown.UNKNOWN`. These are no dataclasses,
since a host may start Python for each call, and importing `dataclasses` takes as long again.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple


class ScriptTool(NamedTuple):
    """A host's tool that the agent's Python code can import and call as a function."""

    parameters: str  # their names, in order; those after "*" are given by keyword only
    translate: Callable[[Mapping[str, object], Path], "ToolCall"]  # from arguments and a folder


class _AnyCall:
    def __init__(self, *, folder: Path) -> None:
        self.folder = folder  # where its relative paths start
        # A host fills in the rest, where it has them.
        self.named_paths: tuple[str, ...] = ()  # the arguments that name a file or a folder
        self.in_background = False  # it may go on writing after it has returned
        self.script_tools: Mapping[str, ScriptTool] = {}  # by dotted name
        self.host_variables: tuple[str, ...] = ()  # its shell shares these with this process


class Read(_AnyCall):
    """A call that is sure to write nothing."""


class WriteFile(_AnyCall):
    def __init__(self, path: str, content: str, *, folder: Path) -> None:
        super().__init__(folder=folder)
        self.path, self.content = path, content


class EditFile(_AnyCall):
    """Replaces some text in a file."""

    def __init__(
        self, path: str, old: str, new: str, everywhere: bool = False, *, folder: Path
    ) -> None:
        super().__init__(folder=folder)
        self.path, self.old, self.new, self.everywhere = path, old, new, everywhere


class Patch(_AnyCall):
    """Changes any number of files, in the format that starts with `*** Begin Patch`."""

    def __init__(self, text: str, *, folder: Path) -> None:
        super().__init__(folder=folder)
        self.text = text


class Shell(_AnyCall):
    def __init__(self, command: str, workdir: str = "", *, folder: Path) -> None:
        super().__init__(folder=folder)
        self.command = command
        self.workdir = workdir  # where it runs, if that is not `folder`


class Python(_AnyCall):
    def __init__(self, code: str, *, folder: Path) -> None:
        super().__init__(folder=folder)
        self.code = code


class Other(_AnyCall):
    """Any other call. It may write, in ways that cannot be known beforehand."""

    def __init__(self, source: str = "", typed_input: str = "", *, folder: Path) -> None:
        super().__init__(folder=folder)
        self.source = source  # a command or code that it was given, read only for the paths in it
        self.typed_input = typed_input  # what it types into a running program, such as a shell


FileCall = WriteFile | EditFile | Patch
ToolCall = Read | FileCall | Shell | Python | Other
