"""What a condition may read from outside the project: the system, the interpreter, its packages.

This is a list of what is allowed. Any other state, such as sys.modules or a registry of codecs,
may have been the source's doing when the test last ran.
"""

from __future__ import annotations

import importlib
import os
import re
import sys
from dataclasses import dataclass
from itertools import islice
from typing import Any

MOST_STEPS = 50_000  # in the loops of one test
_FACT = re.compile(
    r"""sys\.(platform|version|version_info|hexversion|maxsize|maxunicode|byteorder|flags
        |float_info|implementation\.(name|version)|pypy_version_info)
    | os\.(name|sep|linesep|pathsep|path\.sep) | socket\.has_ipv6 | unicodedata\.unidata_version
    | (ssl|sqlite3|zlib)\.\w*(VERSION|version|HAS_)\w* | six\.PY\d+
    | [\w.]+\.(__version__|__version_info__|VERSION|version_info|version_tuple)""",
    re.VERBOSE,
)
_QUERY = re.compile(
    r"""platform\.\w+ | sysconfig\.get_(config_var|platform) | struct\.calcsize
    | sys\.(getfilesystemencoding|getdefaultencoding|_is_gil_enabled) | shutil\.which
    | os\.(uname|cpu_count|gete?[ug]id|path\.(exists|isfile|isdir)) | multiprocessing\.cpu_count
    | locale\.get(preferred)?encoding | getpass\.getuser | ctypes\.util\.find_library
    | re\.(match|search|fullmatch) | packaging\.version\.(parse|Version) | distro\.\w+
    | importlib\.metadata\.version
    | builtins\.(all|any|bool|dict|enumerate|float|frozenset|int|len|list|max|min|range|set|sorted
        |str|tuple|zip)""",
    re.VERBOSE,
)
_TAKES_A_NAME = ("shutil.which", "importlib.metadata.version", "ctypes.util.find_library")


class Unsure(BaseException):
    """The outcome may depend on the project's source. No library's `except` swallows this."""


@dataclass(frozen=True)
class External:
    """A module, class or function that is not the project's. It is imported only when needed."""

    name: str


class Variables:
    """Stands for os.environ. Only the named variables can be taken to be unset."""

    def __init__(self, may_be_unset: list[str] | None) -> None:
        self._values = dict(os.environ)
        self._may_be_unset = may_be_unset
        self._written: set[str] = set()

    def get(self, key: str, default: Any = None) -> Any:
        is_known = key in self._values or self._may_be_unset is None or key in self._may_be_unset
        if not is_known or key in self._written:
            raise Unsure
        return self._values.get(key, default)

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def __getitem__(self, key: str) -> str:
        self.get(key)
        return self._values[key]

    def __setitem__(self, key: str, value: object) -> None:
        self._written.add(key)

    setdefault = __setitem__


class Outside:
    """The world without the project. As an import hook, it keeps the project's modules out."""

    def __init__(self, job: dict[str, Any]) -> None:
        self.standard = {*job["standard_modules"], *getattr(sys, "stdlib_module_names", ())}
        self.project_names = set(job["project_names"]) - self.standard
        self._shadowed = self.standard.intersection(job["project_names"])
        self.variables = Variables(job["may_be_unset"])
        self.absent: set[str] = set()  # the packages and programs that were looked for in vain
        self._root = job["root"]
        self._knows_packages = job["knows_packages"]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        if name.partition(".")[0] in self.project_names:
            raise Unsure

    def load(self, name: str) -> Any:
        """Return the real object of a dotted name. Raises ImportError if there is none."""
        top, *rest = name.split(".")
        if top not in self.standard and not self._knows_packages:
            raise Unsure
        try:
            found = importlib.import_module(top)
            for part in rest:
                if not hasattr(found, part):
                    importlib.import_module(f"{found.__name__}.{part}")
                found = getattr(found, part)
        except ImportError:
            if top in self._shadowed:  # the tests may mean the project's module of this name
                raise Unsure from None
            self.absent.add(top)
            raise
        except Exception as error:  # it may need settings that the project gives it
            raise Unsure from error
        return found

    def has(self, name: str) -> bool:
        if name.startswith(("builtins.", "django.conf.")):  # projects put their own names there
            raise Unsure
        try:
            self.load(name)
        except ImportError:
            return False
        return True

    def read(self, name: str) -> Any:
        """Return the value of a fact about the platform, or else an External."""
        if name == "os.environ":
            return self.variables
        if name == "os.getenv":
            return self.variables.get
        if not _FACT.fullmatch(name):
            return External(name)
        if not self.has(name):
            raise AttributeError(name)
        return self.load(name)

    def ask(self, name: str, args: list[Any], keywords: dict[str, Any]) -> Any:
        """Call a function that reports on the platform, or that only computes."""
        if not _QUERY.fullmatch(name):
            raise Unsure
        if name.startswith("os.path."):
            is_inside = f"{os.path.realpath(args[0])}/".startswith(f"{self._root}/")
            if is_inside or not os.path.isabs(args[0]):
                raise Unsure
        if name in _TAKES_A_NAME:
            if "/" in args[0] or args[0].replace("-", "_") in self.project_names:
                raise Unsure
            self.absent.add(args[0].replace("-", "_"))
        answer = self.load(name)(*args, **keywords)
        if isinstance(answer, (range, zip, enumerate)):
            items = list(islice(answer, MOST_STEPS))
            if len(items) == MOST_STEPS:
                raise Unsure
            return items
        return answer
