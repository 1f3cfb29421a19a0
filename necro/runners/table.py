"""Every runner that gives per-test evidence."""

from .base import Runner
from .cargo import Cargo
from .go import Go
from .jest import Jest
from .junit import JUnit
from .mocha import Mocha
from .node_test import NodeTest
from .pytest import Pytest
from .tape import Tape
from .unittest import Unittest
from .vitest import Vitest

RUNNERS: tuple[type[Runner], ...] = (
    Pytest,
    Unittest,
    NodeTest,
    Jest,
    Vitest,
    Mocha,
    Tape,
    Go,
    Cargo,
    JUnit,
)
