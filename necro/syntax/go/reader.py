"""The reader for Go."""

from ..base import SourceModule, SourceTree


def read_module(tree: SourceTree, path: str) -> SourceModule:
    return SourceModule()
