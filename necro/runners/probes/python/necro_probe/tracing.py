"""Records the project files that this process loads, reads and writes, for necro/runners/usage.py.

Python reports each of these to an audit hook from below anything that a test can patch. A record
is written at once, since the process may end without warning.
"""

from __future__ import annotations

import sys
from os import O_EXCL, O_RDWR, O_TRUNC, O_WRONLY
from stat import S_IFREG

from .project_files import ProjectFiles, decode_path
from .unpatched import Unpatched, append

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, FrameType
    from typing import Any, Callable

_CODE_SUFFIXES = (".py", ".pyw", ".pyc")
_IMPORTERS = ("importlib._bootstrap", "_frozen_importlib", "runpy", "zipimport")
_SOURCE_VIEWERS = ("linecache", "tokenize")
# What these read is their own business, whichever script or test started them. Each is the start
# of a module's name, with or without a function's.
_FRAMEWORKS = (
    "pluggy.",
    "_pytest.config.",
    "unittest.main.",
    "unittest.loader.",
    "unittest.suite.",
    "nose2.",
    "coverage.",
    "django.setup",
    "django.core.management.execute",
    "django.core.handlers.",
    "django.test.runner.",
    "flask.app.wsgi_app",
)
# pytest-regressions gets its expected files from pytest-datadir.
_SNAPSHOT_PACKAGES = frozenset(
    """
    syrupy snapshottest inline_snapshot approvaltests approval_utilities pytest_snapshot
    pytest_regressions pytest_datadir pytest_golden pytest_insta pytest_regtest pytest_mpl
    pytest_arraydiff pytest_textual_snapshot pytest_image_snapshot snappiershot pysnaptest
    """.split()  # noqa: SIM905
)
_SNAPSHOT_SETTINGS = ("pyproject.toml", "approvaltests_config.json")
# The json module is not imported for this: a script may have its own, and start-up time counts.
_JSON_ESCAPES = {code: f"\\u{code:04x}" for code in (*range(32), ord('"'), ord("\\"))}


def start(root: str, folder: str) -> None:
    handlers = _Tracer(root, folder).handlers

    # This runs for every id() and every look at a frame. A plain function is the quickest hook.
    def on_event(event: str, args: tuple[Any, ...]) -> None:
        if event in handlers:
            try:  # noqa: SIM105
                handlers[event](Unpatched.getframe().f_back, *args)
            except Exception:  # it would come out of the test's own call
                pass

    sys.addaudithook(on_event)


class _Tracer:
    def __init__(self, root: str, folder: str) -> None:
        self._folder = folder
        self._files = ProjectFiles(root, folder.rpartition("/")[0])
        self._bytecode_cache = (f"{sys.pycache_prefix}/",) if sys.pycache_prefix else ()
        self._loaded: dict[str, str] = {}  # a code object's file name -> the project's file
        self._lines: set[str] = set()
        self.handlers: dict[str, Callable[..., None]] = {
            "ctypes.dlopen": self._on_dlopen,
            "exec": self._on_exec,
            "import": self._on_import,
            "open": self._on_open,
            "os.rename": self._on_rename,
            "sqlite3.connect": self._on_connect,
        }

    def _on_exec(self, frame: FrameType | None, code: CodeType) -> None:
        path = code.co_filename
        # A template engine names its code after the template, which is data all the same.
        is_code = path.endswith(_CODE_SUFFIXES) or frame is None or _is_in(frame, _IMPORTERS)
        if not is_code or path.startswith("<"):
            return
        for file in self._note_loaded(path):
            self._loaded[path] = file
            self._note_snapshot_in_code(frame, file)

    def _on_import(self, frame: FrameType | None, name: str, path: str | None, *rest: Any) -> None:
        if path:  # only an extension module has one
            self._note_loaded(path)

    def _on_dlopen(self, frame: FrameType | None, name: Any) -> None:
        if name and "/" in decode_path(name):  # a bare name is looked up among the system's
            self._note_loaded(decode_path(name))

    def _on_open(self, frame: FrameType | None, path: Any, mode: str | None, flags: int) -> None:
        if isinstance(path, int) or frame is None:
            return
        path = decode_path(path)
        if path.endswith(".pyc") and path.startswith(self._bytecode_cache):
            return
        if flags & (O_WRONLY | O_RDWR):
            self._note_written(path)
        if flags & (O_WRONLY | O_TRUNC | O_EXCL):
            return
        if path.endswith(".pyc") and _is_in(frame, _IMPORTERS):
            self._note_loaded(path)
        else:
            # os.open, which has no mode, may take the name from a folder that we are not told.
            self._note_read(frame, path, must_exist=mode is None and not path.startswith("/"))

    def _on_rename(
        self, frame: FrameType | None, old: Any, new: Any, old_folder: int, new_folder: int
    ) -> None:
        if new_folder < 0:
            self._note_written(decode_path(new))

    def _on_connect(self, frame: FrameType | None, database: Any) -> None:
        path = decode_path(database)
        if path.startswith("file:") and "mode=memory" not in path:
            from urllib.parse import unquote, urlsplit

            path = unquote(urlsplit(path).path)
        if path.startswith(("file:", ":memory:")):
            return
        self._note_read(frame, path)
        for file in self._files.find(path):
            if not self._files.read_type(file):  # SQLite is about to create it
                self._write("written", file)

    def _note_loaded(self, path: str) -> list[str]:
        files = [file for file in self._files.find(path) if self._files.read_type(file) == S_IFREG]
        for file in files:
            self._write("loaded", file)
        return files

    def _note_written(self, path: str) -> None:
        for file in self._find_files(path):
            self._write("written", file)

    def _note_read(self, frame: FrameType | None, path: str, must_exist: bool = False) -> None:
        for file in self._find_files(path, must_exist):
            if file.endswith(_CODE_SUFFIXES):
                self._note_snapshot_in_code(frame, file)
            elif path not in self._loaded and not _is_loading_code(frame):
                by, callers = self._find_reader(frame)
                is_snapshot = _has_snapshot_library(callers) and file not in _SNAPSHOT_SETTINGS
                self._write_read(file, by, is_snapshot)

    def _note_snapshot_in_code(self, frame: FrameType | None, file: str) -> None:
        """Some snapshots are Python files. Their libraries also import code, and show its lines."""
        by, callers = self._find_reader(frame)
        if _has_snapshot_library(callers) and not any(map(_wants_source, callers)):
            self._write_read(file, by, is_snapshot=True)

    def _find_files(self, path: str, must_exist: bool = False) -> list[str]:
        types = (S_IFREG,) if must_exist else (S_IFREG, 0)
        return [file for file in self._files.find(path) if self._files.read_type(file) in types]

    def _find_reader(self, frame: FrameType | None) -> tuple[str, list[str]]:
        """Return the project's file that is behind a read, or "", and the calls in between."""
        callers: list[str] = []
        for code, caller in _walk(frame):
            if code.co_filename in self._loaded:
                return self._loaded[code.co_filename], callers
            is_library_import = code.co_name == "<module>" and code.co_filename != "<string>"
            if is_library_import or caller.startswith(_FRAMEWORKS):
                break
            callers.append(caller)
        return "", callers

    def _write_read(self, file: str, by: str, is_snapshot: bool) -> None:
        self._write("read", file, f', "by": {_quote(by)}, "snapshot": {str(is_snapshot).lower()}')

    def _write(self, kind: str, file: str, more_fields: str = "") -> None:
        line = f'{{"kind": "{kind}", "file": {_quote(file)}{more_fields}}}\n'
        if line not in self._lines:
            path = f"{self._folder}/{Unpatched.getpid()}.jsonl"
            append(path, line.encode("utf-8", "surrogatepass"))
            self._lines.add(line)


def _walk(frame: FrameType | None) -> Iterator[tuple[CodeType, str]]:
    """Yield the code of each frame from here outwards, and its name as `module.function`."""
    while frame is not None:
        code = frame.f_code
        yield code, f"{frame.f_globals.get('__name__')}.{code.co_name}"
        frame = frame.f_back


def _is_in(frame: FrameType, modules: tuple[str, ...]) -> bool:
    return str(frame.f_globals.get("__name__")).startswith(modules)


def _is_loading_code(frame: FrameType | None) -> bool:
    """Tell a script that has no suffix from data, which pkgutil also reads through a loader."""
    if frame is None or not _is_in(frame, _IMPORTERS):
        return False
    return frame.f_back is not None and _is_in(frame.f_back, _IMPORTERS)


def _has_snapshot_library(callers: list[str]) -> bool:
    return any(caller.partition(".")[0] in _SNAPSHOT_PACKAGES for caller in callers)


def _wants_source(caller: str) -> bool:
    # inline-snapshot keeps its values in the test's own file, and reads that.
    is_viewer = caller.startswith((*_SOURCE_VIEWERS, "inline_snapshot."))
    return is_viewer or caller.endswith("._find_and_load")


def _quote(text: str) -> str:
    return f'"{text.translate(_JSON_ESCAPES)}"'
