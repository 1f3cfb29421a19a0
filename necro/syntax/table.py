"""The reader for each language. One is imported only when a file needs it."""

from importlib import import_module
from typing import cast

from .base import Reader

_SUFFIXES = {
    "python": (".py",),
    "javascript": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    "go": (".go",),
}


def find_reader(path: str) -> Reader | None:
    for language, suffixes in _SUFFIXES.items():
        if path.endswith(suffixes):
            return cast(Reader, import_module(f".{language}.reader", __package__))
    return None
