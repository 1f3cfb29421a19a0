"""A cache that drops its oldest entry when it is full, for a process that lives for days."""

import threading
from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")
D = TypeVar("D")


class BoundedCache(Generic[K, V]):
    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: dict[K, V] = {}
        self._mutex = threading.Lock()

    def get(self, key: K, default: D) -> V | D:
        return self._entries.get(key, default)

    def put(self, key: K, value: V) -> None:
        with self._mutex:
            self._entries.pop(key, None)
            self._entries[key] = value
            if len(self._entries) > self._size:
                del self._entries[next(iter(self._entries))]
