"""What open, pathlib, os, shutil, subprocess and the tools of a host do to files."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from .. import folders, patches
from ..calls import FileCall, ScriptTool, Shell
from ..disk import EntryKind
from ..programs.program import ProgramCall
from ..spelling import split_keeping_ends
from ..unknown import UNKNOWN, is_known
from . import pure
from .values import Method, OpenFile, Value, as_name, as_text, spoil


class Library:
    """Each public method stands for one kind of function. The tables below say which."""

    def __init__(self, call: ProgramCall) -> None:
        self.call = call
        self.disk = call.disk
        self.unsure = False  # inside code that may or may not run
        # Files opened with "w" in a sweep. Emptying them at once would count as a sure change,
        # though what is then written is often what they held.
        self._unwritten: set[OpenFile] = set()

    def finish(self) -> None:
        for path in sorted(file.path for file in self._unwritten):
            self.disk.write(path, "")

    def path(self, value: Value) -> str:
        return self.call.resolve(as_name(value))

    def open(self, file: Value, mode: Value) -> Value:
        path, mode = self.path(file), "r" if mode is None else as_name(mode)
        if not is_known(path + mode) or ("x" in mode and self.disk.find_kind(path)):
            return UNKNOWN
        opened = OpenFile(path, mode)
        if "w" in mode and self.disk.sweeping and not self.unsure:
            self._unwritten.add(opened)
        elif "w" in mode or (set(mode) & set("ax") and not self.disk.find_kind(path)):
            self.disk.write(path, UNKNOWN if self.unsure else "")
        return opened

    def put(self, file: Value, text: str) -> None:
        if not (isinstance(file, OpenFile) and file.writable):
            return
        text = UNKNOWN if self.unsure or "r" in file.mode else text
        if file in self._unwritten:
            self._unwritten.remove(file)
            self.disk.write(file.path, text)
        else:
            self.disk.append(file.path, text)

    def use(self, file: OpenFile, method: str, args: list[Value]) -> Value:
        if method in ("read", "readlines") and not args:
            text = self.disk.read(file.path) if "b" in file.mode else self.read_text(file.path)
            return text if method == "read" else self.lines(text)
        if method == "write" and args:
            self.put(file, as_name(args[0]))
        elif method == "writelines" and args and isinstance(args[0], list):
            self.put(file, "".join(self.disk.budget.pay_for(as_name(line)) for line in args[0]))
        elif method in ("truncate", "writelines"):
            self.put(file, UNKNOWN)
        return UNKNOWN

    def print(self, values: list[Value], named: dict[str, Value]) -> None:
        if isinstance(file := named.get("file"), OpenFile):
            text = " ".join(self.disk.budget.pay_for(as_text(value)) for value in values)
            self.put(file, UNKNOWN if "sep" in named else text + as_text(named.get("end", "\n")))

    def lines(self, text: str) -> Value:
        self.disk.budget.spend(text.count("\n") / 10)
        return split_keeping_ends(text) if is_known(text) else UNKNOWN

    def read_text(self, file: Value) -> str:
        return self.disk.read(self.path(file)).replace("\r\n", "\n")

    def write_text(self, file: Value, text: Value) -> None:
        self.disk.write(self.path(file), as_name(text))

    def touch(self, file: Value) -> None:
        self.open(file, "a")

    def truncate(self, file: Value, length: Value) -> None:
        self.write_text(file, "" if length == 0 else UNKNOWN)

    def make_folder(self, folder: Value) -> None:
        self.disk.make_folder(self.path(folder))

    def unlink(self, file: Value) -> None:
        if self.disk.find_kind(self.path(file), follow=False) is not EntryKind.FOLDER:
            self.disk.remove(self.path(file))

    def remove_tree(self, folder: Value) -> None:
        self.disk.remove(self.path(folder))

    def link(self, file: Value) -> None:
        if not self.disk.find_kind(self.path(file), follow=False):
            self.disk.write(self.path(file), UNKNOWN)

    def rename(self, source: Value, target: Value) -> None:
        folders.move(self.disk, self.path(source), self.path(target))

    def move(self, source: Value, target: Value) -> None:
        self.rename(
            source, folders.find_destination(self.disk, self.path(source), self.path(target))
        )

    def copy(self, source: Value, target: Value) -> None:
        self.copy_tree(
            source, folders.find_destination(self.disk, self.path(source), self.path(target)), None
        )

    def copy_tree(self, source: Value, target: Value, ignore: Value) -> None:
        if ignore is None:
            folders.copy(self.disk, self.path(source), self.path(target))

    def change_folder(self, folder: Value) -> None:
        self.call = self.call.enter(UNKNOWN if self.unsure else as_name(folder))

    def is_a(self, file: Value, *kinds: EntryKind) -> Value:
        return (
            self.disk.find_kind(self.path(file)) in kinds if is_known(self.path(file)) else UNKNOWN
        )

    def glob(self, folder: Value, pattern: Value, deep: Value, hidden: bool = False) -> list[str]:
        return folders.glob(
            self.disk, self.path(folder or "."), as_name(pattern), deep is True, hidden
        )

    def paths(self, folder: Value, pattern: str) -> list[Value]:
        names = self.glob(folder, pattern, deep=True, hidden=True)
        return [folder / name if is_known(name) else UNKNOWN for name in names]

    def walk(self, top: Value) -> Iterator[Value]:
        """Lazy, as the loop may take names out of each list of folders."""
        waiting = [as_name(top)]
        for folder in waiting:
            entries = self.disk.list_entries(self.path(folder))
            below = [name for name, kind in entries.items() if kind is EntryKind.FOLDER]
            yield folder, below, [name for name, kind in entries.items() if kind is EntryKind.FILE]
            entered = entries.keys() & set(map(as_name, below)) - folders.NOT_ENTERED
            waiting += [os.path.join(folder, name) for name in sorted(entered)]

    def run(self, command: Value, shell: Value, cwd: Value, stdin: Value = None) -> None:
        call = self.call._replace(stdin=as_name(stdin)).enter(None if cwd is None else as_name(cwd))
        if isinstance(command, str) and shell is True:
            call.start(["sh", "-c", command])
        elif isinstance(command, list | tuple) and not shell:
            call.start([as_text(each) for each in command])

    def load_json(self, file: Value) -> Value:
        text = self.use(file, "read", []) if isinstance(file, OpenFile) else UNKNOWN
        return pure.function("json.loads", [text], {}, self.disk.budget)

    def dump_json(self, value: Value, file: Value, indent: Value) -> None:
        self.put(file, pure.function("json.dumps", [value, indent], {}, self.disk.budget))

    def hand_over(self, value: Value) -> None:
        """Code that we cannot follow was given the value, and may change it."""
        value = value.owner if isinstance(value, Method) else value
        self.put(value, UNKNOWN)
        spoil(value)

    def call_tool(self, tool: ScriptTool, values: tuple[Value, ...]) -> None:
        """Follow a call that the code makes to one of the host's own tools."""
        names = [name for name in tool.parameters.split() if name != "*"]
        plain = [str(value) if isinstance(value, PurePosixPath) else value for value in values]
        call = tool.translate(dict(zip(names, plain, strict=True)), Path(self.call.cwd))
        if isinstance(call, Shell):
            self.run(call.command, True, call.workdir or None)
        elif isinstance(call, FileCall):
            patches.apply_file_call(self.disk, self.call.cwd, call)

    def edit_in_place(self, files: Value, inplace: Value) -> None:
        names = files if isinstance(files, list | tuple) else [files]
        with self.disk.sweep(len(names) > 1):
            for name in names if inplace is True else ():
                self.write_text(name, UNKNOWN)


# The names of a function's parameters, and what to do with their values. One not given is None.
Model = tuple[str, Callable[..., Value]]


def _each(names: str, parameters: str, action: Callable[..., Value]) -> dict[str, Model]:
    return dict.fromkeys(names.split(), (parameters, action))


def _path_or_unknown(text: str) -> Value:
    return PurePosixPath(text) if is_known(text) else UNKNOWN


# "Path.x" is a method of a path, which is then the first argument.
FUNCTIONS: dict[str, Model] = {
    **_each("open io.open codecs.open Path.open", "file mode", Library.open),
    **_each("Path.read_text", "self", Library.read_text),
    **_each("Path.read_bytes", "self", lambda lib, file: lib.disk.read(lib.path(file))),
    **_each("Path.write_text Path.write_bytes", "self data", Library.write_text),
    **_each("fileinput.input fileinput.FileInput", "files inplace", Library.edit_in_place),
    **_each("Path.touch", "self", Library.touch),
    **_each("os.truncate", "path length", Library.truncate),
    **_each("os.mkdir os.makedirs Path.mkdir", "name", Library.make_folder),
    **_each("os.remove os.unlink Path.unlink", "path", Library.unlink),
    **_each("shutil.rmtree", "path", Library.remove_tree),
    **_each("os.symlink os.link", "src dst", lambda lib, _, file: lib.link(file)),
    **_each("Path.symlink_to Path.hardlink_to", "self", Library.link),
    **_each("os.rename os.renames os.replace", "src dst", Library.rename),
    **_each("Path.rename Path.replace", "self target", Library.rename),
    **_each("shutil.move", "src dst", Library.move),
    **_each("shutil.copy shutil.copy2 shutil.copyfile", "src dst", Library.copy),
    **_each("shutil.copytree", "src dst * ignore", Library.copy_tree),
    **_each("os.chdir contextlib.chdir", "path", Library.change_folder),
    **_each("os.getcwd", "", lambda lib: lib.call.cwd),
    **_each("pathlib.Path.cwd", "", lambda lib: _path_or_unknown(lib.call.cwd)),
    **_each("pathlib.Path.home", "", lambda _: PurePosixPath(os.path.expanduser("~"))),
    **_each("os.path.abspath os.path.realpath", "path", Library.path),
    **_each("Path.resolve Path.absolute", "self", lambda lib, p: _path_or_unknown(lib.path(p))),
    **_each(
        "Path.expanduser",
        "self",
        lambda lib, p: _path_or_unknown(patches.resolve_with_home(lib.call.cwd, str(p))),
    ),
    **_each("os.path.exists Path.exists", "path", lambda lib, file: lib.is_a(file, *EntryKind)),
    **_each(
        "os.path.isfile Path.is_file", "path", lambda lib, file: lib.is_a(file, EntryKind.FILE)
    ),
    **_each("os.path.isdir Path.is_dir", "s", lambda lib, file: lib.is_a(file, EntryKind.FOLDER)),
    **_each(
        "glob.glob glob.iglob",
        "pathname root_dir recursive",
        lambda lib, p, root, deep: lib.glob(root, p, deep),
    ),
    **_each("os.listdir", "path", lambda lib, folder: lib.glob(folder, "*", False, hidden=True)),
    **_each("Path.iterdir", "self", lambda lib, folder: lib.paths(folder, "*")),
    **_each("os.scandir", "path", lambda lib, top: lib.paths(PurePosixPath(as_name(top)), "*")),
    **_each("Path.glob", "self pattern", lambda lib, folder, p: lib.paths(folder, as_name(p))),
    **_each("Path.rglob", "self pattern", lambda lib, top, p: lib.paths(top, "**/" + as_name(p))),
    **_each("os.walk", "top", Library.walk),
    **_each("json.load", "fp", Library.load_json),
    **_each("json.dump", "obj fp indent", Library.dump_json),
    **_each(
        "subprocess.run subprocess.call subprocess.check_call subprocess.check_output"
        " subprocess.Popen",
        "args * shell cwd input",
        Library.run,
    ),
    **_each(
        "os.system os.popen subprocess.getoutput",
        "command * workdir",
        lambda lib, command, workdir: lib.run(command, True, workdir),
    ),
}


def knows(library: Library, name: str) -> bool:
    return name in FUNCTIONS or name in library.disk.script_tools


def _find_model(library: Library, name: str) -> Model:
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    tool = library.disk.script_tools[name]
    return tool.parameters, lambda lib, *values: lib.call_tool(tool, values)


def apply(library: Library, name: str, args: list[Value], named: dict[str, Value]) -> Value:
    parameters, action = _find_model(library, name)
    positional = parameters.partition("*")[0].split()
    given = dict(zip(positional, args, strict=False)) | named
    if given.keys() & {"dir_fd", "src_dir_fd", "dst_dir_fd", UNKNOWN}:
        return UNKNOWN
    values = [given.get(each) for each in parameters.split() if each != "*"]
    if library.unsure:
        with library.disk.doubt():
            result = action(library, *values)
    else:
        result = action(library, *values)
    return UNKNOWN if result is None else result
