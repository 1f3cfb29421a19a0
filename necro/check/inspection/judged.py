"""What is known of each source file, kept so that an edit to a few need not load it all."""

from collections.abc import Mapping
from itertools import compress, repeat
from operator import ne
from typing import Any, NamedTuple

from .cache import InspectionCache

_MOST_RECENT_FILES = 300  # more than this move to a part of their own


class JudgedFile(NamedTuple):
    digest: str
    namesakes: int | None  # set if it mattered which tests are about this file, and not a namesake
    imports: str  # one to a line
    asked: bytes  # FrozenSuite.asked


class JudgedFiles:
    """Call `list_all` first if the source files are not those that `to_record` was given."""

    def __init__(self, cache: InspectionCache, record: Any) -> None:
        part, recent, digests, matches = record or ("", {}, "", {})
        self.part: str = part  # the cache's part with the older files, or "" once it is loaded
        self.matches: dict[str, list[tuple[Any, ...]]] = matches  # of the files that have any
        self._cache = cache
        self._loaded = {path: JudgedFile._make(each) for path, each in recent.items()}
        self._saved_digests: list[str] = digests.split("\n")  # in the order of the source files

    def list_all(self) -> list[tuple[str, JudgedFile]]:
        """Raises LostPart."""
        if self.part:
            older = self._cache.require(self.part)
            self._loaded = {path: JudgedFile._make(older[path]) for path in older} | self._loaded
            self.part = ""
        return list(self._loaded.items())

    def add(self, path: str, judged: JudgedFile, matches: list[tuple[Any, ...]]) -> None:
        self._loaded[path] = judged
        self.matches.pop(path, None)
        if matches:
            self.matches[path] = matches

    def forget(self, path: str) -> None:
        """Drop one of the files that `list_all` gave."""
        del self._loaded[path]
        self.matches.pop(path, None)

    def find_stale(self, sources: Mapping[str, str]) -> set[str]:
        """Return the files that were never judged, or with other content."""
        return set(compress(sources, map(ne, sources.values(), self._list_digests(sources))))

    def to_record(self, sources: Mapping[str, str]) -> Any:
        digests = "\n".join(self._list_digests(sources))
        if len(self._loaded) > _MOST_RECENT_FILES:
            self.part = self._cache.put({path: tuple(each) for path, each in self.list_all()})
            self._loaded, self._saved_digests = {}, digests.split("\n")
        recent = {path: tuple(each) for path, each in self._loaded.items()}
        return self.part, recent, digests, self.matches

    def _list_digests(self, sources: Mapping[str, str]) -> list[str]:
        """Return the digest with which each source file was judged, or ""."""
        loaded = {path: judged.digest for path, judged in self._loaded.items()}
        return list(map(loaded.get, sources, self._saved_digests if self.part else repeat("")))
