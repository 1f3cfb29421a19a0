"""What the model of a program is given, and what it answers."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from ..disk import Disk, resolve
from ..unknown import UNKNOWN, Truth


class ProgramResult(NamedTuple):
    ok: Truth
    output: str
    restores: str = ""  # the file whose committed text the output is


_CLUSTER_CHARS = 32

DONE = ProgramResult(True, "")
UNSURE = ProgramResult(None, UNKNOWN)


class Launcher(Protocol):
    def start(self, argv: list[str], cwd: str, stdin: str, needs_output: bool) -> ProgramResult:
        """Follows a program."""

    def interpret(self, text: str, call: "ProgramCall") -> ProgramResult:
        """Follows shell text in a new shell, whose $0, $1 and so on are the call's arguments."""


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
        """The named files one after the other, or else the input."""
        texts = (
            self.stdin if n == "-" else self.disk.read(self.resolve(n)) for n in names or ["-"]
        )
        return "".join(map(self.disk.budget.pay_for, texts))

    def start(self, argv: list[str]) -> ProgramResult:
        return self.launcher.start(argv, self.cwd, self.stdin, self.needs_output)

    def enter(self, folder: str | None) -> "ProgramCall":
        return self if folder is None else self._replace(cwd=self.resolve(folder))


Program = Callable[[ProgramCall], ProgramResult]


class Options(NamedTuple):
    """Each method takes the spellings of one option, such as "-r --recursive"."""

    given: dict[str, list[str]]
    operands: list[str]

    def has(self, names: str) -> bool:
        return not self.given.keys().isdisjoint(names.split())

    def values(self, names: str) -> list[str]:
        return [value for name in names.split() for value in self.given.get(name, ())]

    def value(self, names: str) -> str | None:
        return next((self.given[name][-1] for name in names.split() if name in self.given), None)

    def only(self, names: str) -> bool:
        return self.given.keys() <= set(names.split())


def parse_options(
    args: list[str], valued: str = "", attached: str = "", mixed: bool = True
) -> Options:
    """Splits arguments as getopt does, but takes any option that it is not told of for a flag.

    `valued` options take a value, and `attached` ones only a value with no space before it.
    Unless `mixed`, options end at the first operand.
    """
    found = Options({}, [])
    rest = iter(args)
    for arg in rest:
        if arg == "--":
            found.operands.extend(rest)
        elif arg.startswith("-") and arg != "-":
            for name, value in _named(arg, rest, valued.split(), attached.split()):
                found.given.setdefault(name, []).append(value)
        else:
            found.operands.append(arg)
            if not mixed:
                found.operands.extend(rest)
    return found


def _named(
    arg: str, rest: Iterator[str], valued: list[str], attached: list[str]
) -> Iterator[tuple[str, str]]:
    if arg.startswith("--"):
        name, equals, value = arg.partition("=")
        yield name, next(rest, "") if name in valued and not equals else value
        return
    for end, letter in enumerate(arg[1:_CLUSTER_CHARS], 2):
        name = "-" + letter
        if name in valued or name in attached:
            yield name, arg[end:] or (next(rest, "") if name in valued else "")
            return
        yield name, ""


def split_lines(text: str) -> list[str]:
    """Unlike str.splitlines, this ends a line at \\n alone."""
    return text.removesuffix("\n").split("\n") if text else []


def join_lines(lines: list[str]) -> str:
    return "".join(line + "\n" for line in lines)
