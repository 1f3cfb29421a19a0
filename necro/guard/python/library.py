"""What open, pathlib, os, shutil, subprocess and the tools of a host do to files."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .. import folders, patches
from ..calls import FileCall, ScriptTool, Shell
from ..disk import EntryKind
from ..programs.program import ProgramCall
from ..spelling import split_keeping_ends
from ..unknown import UNKNOWN, is_known
from . import pure
from .values import BoundMethod, OpenFile, Value, forget_contents, to_name, to_text


class Library:
    """Simulates the functions that touch files. `_FUNCTIONS` below says which method does which."""

    def __init__(self, call: ProgramCall) -> None:
        self.call = call
        self.disk = call.disk
        self.in_doubt = False  # inside code that may or may not run
        # Files opened with "w" in a sweep. Emptying them at once would count as a sure change,
        # though what is then written is often what they held.
        self._unwritten: set[OpenFile] = set()

    def has_function(self, name: str) -> bool:
        return name in _FUNCTIONS or name in self.disk.script_tools

    def call_function(self, name: str, args: list[Value], named: dict[str, Value]) -> Value:
        parameters, simulate = self._find_function(name)
        positional = parameters.partition("*")[0].split()
        given = dict(zip(positional, args, strict=False)) | named
        if given.keys() & {"dir_fd", "src_dir_fd", "dst_dir_fd", UNKNOWN}:
            return UNKNOWN
        if name.startswith("Path.") and not isinstance(given.get(positional[0]), PurePosixPath):
            return UNKNOWN  # a method that was called by its name, on something that is no path
        values = [given.get(parameter) for parameter in _list_parameters(parameters)]
        if self.in_doubt:
            with self.disk.doubt():
                result = simulate(self, *values)
        else:
            result = simulate(self, *values)
        return UNKNOWN if result is None else result

    def call_file_method(self, file: OpenFile, method: str, args: list[Value]) -> Value:
        if method in ("read", "readlines") and not args:
            text = self.disk.read(file.path) if "b" in file.mode else self.read_text(file.path)
            if method == "read":
                return text
            self.disk.budget.spend(text.count("\n") / 10)
            return split_keeping_ends(text) if is_known(text) else UNKNOWN
        if method == "write" and args:
            self.write_to(file, to_name(args[0]))
        elif method == "writelines" and args and isinstance(args[0], list):
            lines = [self.disk.budget.pay_for(to_name(line)) for line in args[0]]
            self.write_to(file, "".join(lines))
        elif method in ("truncate", "writelines"):
            self.write_to(file, UNKNOWN)
        return UNKNOWN

    def write_to(self, file: Value, text: str) -> None:
        """Add the text to a file that is open for writing. Any other value is left alone."""
        if not isinstance(file, OpenFile) or not file.is_writable:
            return
        if self.in_doubt or "r" in file.mode:
            text = UNKNOWN
        if file in self._unwritten:
            self._unwritten.remove(file)
            self.disk.write(file.path, text)
        else:
            self.disk.append(file.path, text)

    def hand_over(self, value: Value) -> None:
        """Note that code which is not simulated was given the value, and may change it."""
        if isinstance(value, BoundMethod):
            value = value.owner
        self.write_to(value, UNKNOWN)
        forget_contents(value)

    def empty_unwritten_files(self) -> None:
        for path in sorted(file.path for file in self._unwritten):
            self.disk.write(path, "")

    def _find_function(self, name: str) -> "_LibraryFunction":
        if name in _FUNCTIONS:
            return _FUNCTIONS[name]
        tool = self.disk.script_tools[name]
        return _LibraryFunction(tool.parameters, lambda _, *values: self._call_tool(tool, values))

    def _call_tool(self, tool: ScriptTool, values: tuple[Value, ...]) -> None:
        """Simulate a call that the code makes to one of the host's own tools."""
        arguments = {}
        for name, value in zip(_list_parameters(tool.parameters), values, strict=True):
            arguments[name] = str(value) if isinstance(value, PurePosixPath) else value
        call = tool.translate(arguments, Path(self.call.cwd))
        if isinstance(call, Shell):
            self.run_in_shell(call.command, call.workdir or None)
        elif isinstance(call, FileCall):
            patches.apply_file_call(self.disk, self.call.cwd, call)

    # Each of the methods below stands for functions that the code may call.

    def resolve(self, value: Value) -> str:
        return self.call.resolve(to_name(value))

    def open(self, file: Value, mode: Value) -> Value:
        path = self.resolve(file)
        mode = "r" if mode is None else to_name(mode)
        if not is_known(path + mode) or ("x" in mode and self.disk.exists(path)):
            return UNKNOWN
        opened = OpenFile(path, mode)
        may_create = "a" in mode or "x" in mode
        if "w" in mode and self.disk.sweeping and not self.in_doubt:
            self._unwritten.add(opened)
        elif "w" in mode or (may_create and not self.disk.exists(path)):
            text = UNKNOWN if self.in_doubt else ""
            self.disk.write(path, text)
        return opened

    def print(self, values: list[Value], named: dict[str, Value]) -> None:
        file = named.get("file")
        if not isinstance(file, OpenFile):
            return
        text = " ".join(self.disk.budget.pay_for(to_text(value)) for value in values)
        if "sep" in named:
            self.write_to(file, UNKNOWN)
        else:
            self.write_to(file, text + to_text(named.get("end", "\n")))

    def read_bytes(self, file: Value) -> str:
        return self.disk.read(self.resolve(file))

    def read_text(self, file: Value) -> str:
        return self.read_bytes(file).replace("\r\n", "\n")

    def write_text(self, file: Value, text: Value) -> None:
        self.disk.write(self.resolve(file), to_name(text))

    def edit_in_place(self, files: Value, inplace: Value) -> None:
        if inplace is not True:
            return
        names = files if isinstance(files, list | tuple) else [files]
        with self.disk.sweep(len(names) > 1):
            for name in names:
                self.write_text(name, UNKNOWN)

    def touch(self, file: Value) -> None:
        self.open(file, "a")

    def truncate(self, file: Value, length: Value) -> None:
        text = "" if length == 0 else UNKNOWN
        self.write_text(file, text)

    def make_folder(self, folder: Value) -> None:
        self.disk.make_folder(self.resolve(folder))

    def unlink(self, file: Value) -> None:
        path = self.resolve(file)
        if not self.disk.is_folder(path, follow=False):
            self.disk.remove(path)

    def remove_tree(self, folder: Value) -> None:
        self.disk.remove(self.resolve(folder))

    def link(self, file: Value) -> None:
        path = self.resolve(file)
        if not self.disk.exists(path, follow=False):
            self.disk.write(path, UNKNOWN)

    def rename(self, source: Value, target: Value) -> None:
        folders.move(self.disk, self.resolve(source), self.resolve(target))

    def move(self, source: Value, target: Value) -> None:
        target = folders.find_destination(self.disk, self.resolve(source), self.resolve(target))
        self.rename(source, target)

    def copy(self, source: Value, target: Value) -> None:
        target = folders.find_destination(self.disk, self.resolve(source), self.resolve(target))
        self.copy_tree(source, target, ignore=None)

    def copy_tree(self, source: Value, target: Value, ignore: Value) -> None:
        if ignore is None:
            folders.copy(self.disk, self.resolve(source), self.resolve(target))

    def change_folder(self, folder: Value) -> None:
        name = UNKNOWN if self.in_doubt else to_name(folder)
        self.call = self.call.enter(name)

    def expand_user(self, path: Value) -> Value:
        return _to_path(patches.resolve_with_home(self.call.cwd, str(path)))

    def exists(self, file: Value, kinds: tuple[EntryKind, ...] = tuple(EntryKind)) -> Value:
        path = self.resolve(file)
        if not is_known(path):
            return UNKNOWN
        return self.disk.find_kind(path) in kinds

    def is_file(self, file: Value) -> Value:
        return self.exists(file, (EntryKind.FILE,))

    def is_folder(self, file: Value) -> Value:
        return self.exists(file, (EntryKind.FOLDER,))

    def glob(self, pattern: Value, folder: Value, deep: Value, hidden: bool = False) -> list[str]:
        start = self.resolve(folder or ".")
        return folders.glob(self.disk, start, to_name(pattern), deep is True, hidden)

    def list_names(self, folder: Value) -> list[str]:
        return self.glob("*", folder, deep=False, hidden=True)

    def glob_paths(self, folder: Value, pattern: Value) -> list[Value]:
        paths = []
        for name in self.glob(pattern, folder, deep=True, hidden=True):
            path = folder / name if is_known(name) else UNKNOWN
            paths.append(path)
        return paths

    def glob_paths_below(self, folder: Value, pattern: Value) -> list[Value]:
        return self.glob_paths(folder, "**/" + to_name(pattern))

    def scan_folder(self, folder: Value) -> list[Value]:
        return self.glob_paths(PurePosixPath(to_name(folder)), "*")

    def walk(self, top: Value) -> Iterator[Value]:
        """Yield as os.walk does. It is lazy, as the loop may take names out of `subfolders`."""
        waiting = [to_name(top)]
        for folder in waiting:
            entries = self.disk.list_entries(self.resolve(folder))
            subfolders = [name for name, kind in entries.items() if kind is EntryKind.FOLDER]
            files = [name for name, kind in entries.items() if kind is EntryKind.FILE]
            yield folder, subfolders, files
            kept = set(map(to_name, subfolders)) - folders.NOT_ENTERED
            waiting += [os.path.join(folder, name) for name in entries if name in kept]

    def load_json(self, file: Value) -> Value:
        text = UNKNOWN
        if isinstance(file, OpenFile):
            text = self.call_file_method(file, "read", [])
        return pure.call_function("json.loads", [text], {}, self.disk.budget)

    def dump_json(self, value: Value, file: Value, indent: Value) -> None:
        self.write_to(file, pure.call_function("json.dumps", [value, indent], {}, self.disk.budget))

    def run(self, command: Value, shell: Value, cwd: Value, stdin: Value) -> None:
        call = self.call._replace(stdin=to_name(stdin))
        if cwd is not None:
            call = call.enter(to_name(cwd))
        if isinstance(command, str) and shell is True:
            call.start(["sh", "-c", command])
        elif isinstance(command, list | tuple) and not shell:
            call.start([to_text(arg) for arg in command])

    def run_in_shell(self, command: Value, cwd: Value) -> None:
        self.run(command, shell=True, cwd=cwd, stdin=None)


class _LibraryFunction(NamedTuple):
    parameters: str  # their names, in order; those after "*" are given by keyword only
    simulate: Callable[..., Value]  # takes the Library and their values, with None for one left out


def _list_parameters(parameters: str) -> list[str]:
    return [name for name in parameters.split() if name != "*"]


def _to_path(text: str) -> Value:
    return PurePosixPath(text) if is_known(text) else UNKNOWN


# Each row gives the names of some functions, then their parameters and what simulates them.
# "Path.x" is a method of a path, which is then the first argument.
_ROWS: list[tuple[str, str, Callable[..., Value]]] = [
    ("open io.open codecs.open Path.open", "file mode", Library.open),
    ("Path.read_text", "self", Library.read_text),
    ("Path.read_bytes", "self", Library.read_bytes),
    ("Path.write_text Path.write_bytes", "self data", Library.write_text),
    ("fileinput.input fileinput.FileInput", "files inplace", Library.edit_in_place),
    ("Path.touch", "self", Library.touch),
    ("os.truncate", "path length", Library.truncate),
    ("os.mkdir os.makedirs Path.mkdir", "name", Library.make_folder),
    ("os.remove os.unlink Path.unlink", "path", Library.unlink),
    ("shutil.rmtree", "path", Library.remove_tree),
    ("os.symlink os.link", "src dst", lambda library, _, file: library.link(file)),
    ("Path.symlink_to Path.hardlink_to", "self", Library.link),
    ("os.rename os.renames os.replace", "src dst", Library.rename),
    ("Path.rename Path.replace", "self target", Library.rename),
    ("shutil.move", "src dst", Library.move),
    ("shutil.copy shutil.copy2 shutil.copyfile", "src dst", Library.copy),
    ("shutil.copytree", "src dst * ignore", Library.copy_tree),
    ("os.chdir contextlib.chdir", "path", Library.change_folder),
    ("os.getcwd", "", lambda library: library.call.cwd),
    ("pathlib.Path.cwd", "", lambda library: _to_path(library.call.cwd)),
    ("pathlib.Path.home", "", lambda _: PurePosixPath(os.path.expanduser("~"))),
    ("os.path.abspath os.path.realpath", "path", Library.resolve),
    ("Path.resolve Path.absolute", "self", lambda library, path: _to_path(library.resolve(path))),
    ("Path.expanduser", "self", Library.expand_user),
    ("os.path.exists Path.exists", "path", Library.exists),
    ("os.path.isfile Path.is_file", "path", Library.is_file),
    ("os.path.isdir Path.is_dir", "s", Library.is_folder),
    ("glob.glob glob.iglob", "pathname root_dir recursive", Library.glob),
    ("os.listdir", "path", Library.list_names),
    ("Path.iterdir", "self", lambda library, folder: library.glob_paths(folder, "*")),
    ("os.scandir", "path", Library.scan_folder),
    ("Path.glob", "self pattern", Library.glob_paths),
    ("Path.rglob", "self pattern", Library.glob_paths_below),
    ("os.walk", "top", Library.walk),
    ("json.load", "fp", Library.load_json),
    ("json.dump", "obj fp indent", Library.dump_json),
    ("subprocess.run subprocess.call subprocess.Popen", "args * shell cwd input", Library.run),
    ("subprocess.check_call subprocess.check_output", "args * shell cwd input", Library.run),
    ("os.system os.popen subprocess.getoutput", "command * workdir", Library.run_in_shell),
]
_FUNCTIONS = {
    name: _LibraryFunction(parameters, simulate)
    for names, parameters, simulate in _ROWS
    for name in names.split()
}
