"""The reader for Python."""

from .modules import read_module

__all__ = ["read_module"]
