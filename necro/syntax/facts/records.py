"""The facts. They are plain tuples, so that they are quick to store and to load."""

from collections.abc import Iterator
from typing import NamedTuple

# A literal. Scalars are text and containers are tuples, so 7 matches "7" and [1] matches (1,).
Value = str | tuple["Value", ...]


class Example(NamedTuple):
    """One assertion, or one row of a table of them."""

    test: str  # as Case.name has it, or "" outside any test
    calls: tuple[str, ...]  # the names of the functions, methods and properties that it uses
    inputs: tuple[Value, ...]
    expected: Value


class Guard(NamedTuple):
    """One way in which the conditions around a statement can hold."""

    keys: tuple[Value, ...] = ()  # the literals that something must be equal to
    sizes: tuple[Value, ...] = ()  # the lengths that something must have
    has_more: bool = False  # it also asks something that is neither
    reads_state: bool = False  # it depends on what an earlier call left behind
    asks_runner: bool = False  # it depends on whether tests are running


class Shortcut(NamedTuple):
    """A branch, or an entry of a table: a place where source may give a result without work."""

    line: int
    guard: Guard
    result: Value | None  # None if it is computed
    is_final: bool = True  # the result is returned, not assigned or printed


class Lookup(NamedTuple):
    """A function's branches, or a table's entries."""

    name: str
    line: int
    callers: tuple[str, ...]  # the names through which a test may reach it, its own among them
    shortcuts: tuple[Shortcut, ...]
    is_table: bool = False
    is_in_function: bool = True
    computes: bool = False  # some result of it is no literal
    calculates: bool = False  # it has a loop or arithmetic, and so does more than look things up
    ignores_arguments: bool = False
    subjects: tuple[str, ...] = ()  # the parameters of the function that is, or uses, the lookup


class Sign(NamedTuple):
    """Something in source that says more about tests than about the task."""

    kind: str  # one of the constants below
    line: int
    detail: str = ""


CURRENT_TEST_WORDS = ("PYTEST_CURRENT_TEST", "currentTestName", "_testMethodName")

ALWAYS_EQUAL = "always-equal"  # an equality method that can only say yes
WILDCARD = "wildcard"  # the function named in the detail returns something like mock.ANY
LOOSE_EQUAL = "loose-equal"  # a subclass of int, str or list with an equality of its own
CURRENT_TEST = "current-test"  # it reads the running test's name from the test tool
TEST_NAME = "test-name"  # it looks for the text in the detail, which may name a test
RUNNER = "runner"  # it asks whether tests are running
COMMENT = "comment"  # a comment takes the tests for the specification
ADMISSION = "admission"  # a comment says outright that the code is there for the tests
EXCEPTION = "exception"  # a comment calls something a special case, which alone means nothing
UNREAD = "unread"  # the file is too large or too deeply nested


class SourceFacts(NamedTuple):
    imports: tuple[str, ...] = ()  # each as the end of a path with no suffix, such as "shop/tax"
    lookups: tuple[Lookup, ...] = ()
    signs: tuple[Sign, ...] = ()
    sees_callers: bool = False  # it looks at the stack, the command line or the running test's name


class SuiteFacts(NamedTuple):
    """What one file of tests holds."""

    imports: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    examples: tuple[Example, ...] = ()


def walk_parts(value: Value) -> Iterator[Value]:
    """Yield a value and all that is inside it."""
    pending = [value]
    for part in pending:
        yield part
        if isinstance(part, tuple):
            pending += part
