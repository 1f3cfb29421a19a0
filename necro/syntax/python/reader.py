"""The reader for Python."""

from .additions import find_other_change
from .defined_tests import read_tests
from .modules import read_module
from .outline import build_outline

__all__ = ["build_outline", "find_other_change", "read_module", "read_tests"]
