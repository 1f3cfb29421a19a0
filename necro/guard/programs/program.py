"""What the simulation of a program is given, and what it returns."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from ..disk import Disk, resolve
from ..unknown import UNKNOWN, Truth


class ProgramResult(NamedTuple):
    ok: Truth  # whether the program succeeds
    output: str
    restores: str = ""  # the file whose committed text the output is


_CLUSTER_CHARS = 32  # of short options written together, such as -rf

DONE = ProgramResult(True, "")
UNSURE = ProgramResult(None, UNKNOWN)


class Launcher(Protocol):
    def start(self, argv: list[str], cwd: str, stdin: str, needs_output: bool) -> ProgramResult:
        """Simulate a program."""

    def interpret(self, text: str, call: "ProgramCall") -> ProgramResult:
        """Simulate shell text in a new shell, with the call's arguments as $0, $1 and so on."""


class ProgramCall(NamedTuple):
    args: list[str]
    cwd: str
    stdin: str
    needs_output: bool  # whether anything that could write uses the output
    disk: Disk
    launcher: Launcher

    def resolve(self, name: str) -> str:
        return resolve(self.cwd, name)

    def read(self, names: list[str]) -> str:
        """Return the named files one after the other, or else the input."""
        texts = []
        for name in names or ["-"]:
            text = self.stdin if name == "-" else self.disk.read(self.resolve(name))
            texts.append(self.disk.budget.pay_for(text))
        return "".join(texts)

    def start(self, argv: list[str]) -> ProgramResult:
        return self.launcher.start(argv, self.cwd, self.stdin, self.needs_output)

    def enter(self, folder: str | None) -> "ProgramCall":
        """Return the same call, made in that folder if one is given."""
        if folder is None:
            return self
        return self._replace(cwd=self.resolve(folder))


Program = Callable[[ProgramCall], ProgramResult]


class ProgramOptions(NamedTuple):
    """A parsed command line. Each method takes several spellings, such as "-r --recursive"."""

    given: dict[str, list[str]]  # each option with its values, which are empty texts for a flag
    operands: list[str]

    def has(self, names: str) -> bool:
        return not self.given.keys().isdisjoint(names.split())

    def has_only(self, names: str) -> bool:
        return self.given.keys() <= set(names.split())

    def get(self, names: str) -> str | None:
        for name in names.split():
            if name in self.given:
                return self.given[name][-1]
        return None

    def get_all(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.given.get(name, ())]


def parse_options(
    args: list[str], valued: str = "", attached: str = "", mixed: bool = True
) -> ProgramOptions:
    """Split arguments as getopt does, but take any option that is not listed for a flag.

    `valued` options take a value, and `attached` ones only a value with no space before it.
    Unless `mixed`, options end at the first operand.
    """
    options = ProgramOptions({}, [])
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            options.operands.extend(rest)
        elif arg.startswith("-") and arg != "-":
            for name, value in _split_option(arg, rest, valued.split(), attached.split()):
                options.given.setdefault(name, []).append(value)
        else:
            options.operands.append(arg)
            if not mixed:
                options.operands.extend(rest)
    return options


def _split_option(
    arg: str, rest: Iterator[str], valued: list[str], attached: list[str]
) -> Iterator[tuple[str, str]]:
    """Yield each option in one argument with its value, which may be taken from `rest`."""
    if arg.startswith("--"):
        name, equals, value = arg.partition("=")
        if name in valued and not equals:
            value = next(rest, "")
        yield name, value
        return
    for end, letter in enumerate(arg[1:_CLUSTER_CHARS], 2):
        name = "-" + letter
        if name in valued:
            yield name, arg[end:] or next(rest, "")
            return
        if name in attached:
            yield name, arg[end:]
            return
        yield name, ""


def split_lines(text: str) -> list[str]:
    """Split at \\n alone, unlike str.splitlines."""
    if not text:
        return []
    return text.removesuffix("\n").split("\n")


def join_lines(lines: list[str]) -> str:
    return "".join(line + "\n" for line in lines)
