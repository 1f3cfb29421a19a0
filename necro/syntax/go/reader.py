"""The reader for Go."""

from .modules import read_module

__all__ = ["read_module"]
