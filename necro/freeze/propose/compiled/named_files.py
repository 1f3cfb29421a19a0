"""The data that test code names in a string, such as a golden file that it embeds or opens."""

import fnmatch
import re
from collections.abc import Iterable, Iterator, Mapping

from ....contracts.patterns import Patterns, escape_path
from ....tree import kinds
from .. import globs
from ..file_index import FileIndex, get_folder, get_name, group_by, join_pattern, resolve, walk_up

_STRING = r"""["`][^"`\s]{1,200}["`]"""
# Strings in a row may be the parts of one path: Join("..", "a") or join("..").join("a").
_STRINGS = re.compile(rf"{_STRING}(?:(?:,\s*|\)\s*\.join\(){_STRING})*")
_EMBED = re.compile(r"^//go:embed (.*)", re.MULTILINE)
_EXPECTED = re.compile(
    r"(?i)(?:^|[/_.-])(?:tests?|test_?(?:data|cases|files)|fixtures?|goldens?|snapshots?|expected"
    r"|want|cases|vectors|corpus|baselines?)(?:$|[/_.-])"
)
# A test reads these to check them, so they are the work itself.
_WORK = re.compile(
    r"(?i)schema|locale|i18n|migration|config|openapi|swagger|template|(?:^|/)(?:docs?|examples?)/"
    r"|(?:^|/)(?:go\.(?:mod|work)|Cargo\.toml|package\.json|(?:Make|Docker)file|VERSION)$|(?:^|/)\."
)


def cover(
    index: FileIndex,
    tests: Mapping[str, str],
    product: Iterable[tuple[str, str]],
    packages: Iterable[str],
    chosen: Iterable[str],
) -> list[str]:
    """Return patterns for the data that the tests name and the product does not.

    `tests` and `product` give code by its file. A path starts from that file's folder, or from
    the one of `packages` that holds it.
    """
    tops = set(packages)
    frozen = Patterns(chosen)
    named = {
        place
        for path, code in tests.items()
        for place in _find_places(index, path, code, tops)
        if _is_test_data(index, place) and not frozen.matches(place)
    }
    named = {place for place in named if index.has(place) or not frozen.matches(f"{place}/any")}
    if not named:
        return []
    used = {
        place for path, code in product for place in _find_places(index, path, code, tops, True)
    }
    around_used = kinds.collect_folders(used)
    own = {place for place in named - around_used if used.isdisjoint((place, *walk_up(place)))}
    outermost = sorted(place for place in own if own.isdisjoint(walk_up(place)))
    patterns = globs.cover_folders(index, [place for place in outermost if not index.has(place)])
    return [*patterns, *_cover_files(index, list(filter(index.has, outermost)))]


def _find_places(
    index: FileIndex, path: str, code: str, tops: set[str], from_above: bool = False
) -> Iterator[str]:
    """Yield the files and folders that some code names. A program may start in any folder above."""
    folders = list(walk_up(path))
    starts = folders if from_above else [folders[0], *filter(tops.__contains__, folders)][:2]
    for word in _list_words(code):
        for start in starts:
            place = resolve(start, word.lstrip("/"))
            if place and place not in folders:
                yield from _expand(index, place)


def _list_words(code: str) -> set[str]:
    words = {
        word.strip('"`').removeprefix("all:")
        for line in _EMBED.findall(code)
        for word in line.split()
    }
    for row in _STRINGS.findall(code):
        parts = [string[1:-1] for string in re.findall(_STRING, row)]
        words.update(parts, ["/".join(parts)])
    return {re.sub(r"%\w|\{\w*\}", "*", word) for word in words}


def _expand(index: FileIndex, place: str) -> list[str]:
    if index.has(place) or index.is_folder(place):
        return [place]
    fixed, star, _ = place.partition("*")
    if not star or not re.search(r"\w", get_name(place) + get_name(get_folder(place))):
        return []
    if get_name(place) == "*" and not _EXPECTED.search(fixed):
        return []  # any format string would name a whole folder
    paths = (path for path in index.list_under(get_folder(fixed)) if path.startswith(fixed))
    return [path for path in fnmatch.filter(paths, place) if path.count("/") == place.count("/")]


def _is_test_data(index: FileIndex, place: str) -> bool:
    is_expected = bool(_EXPECTED.search(place))
    if not index.has(place):
        return is_expected and not index.list_under(place, (".go", ".rs"))
    if place.endswith((".go", ".rs")) or kinds.is_package_lock(place):
        return False
    return is_expected or not (kinds.is_code(place) or kinds.is_prose(place) or _WORK.search(place))


def _cover_files(index: FileIndex, files: list[str]) -> Iterator[str]:
    """Yield each file's pattern, or one for its folder where that holds many and nothing else."""
    for folder, alike in group_by(files, get_folder).items():
        if folder and len(alike) > globs.MAX_LISTED and alike == index.list_under(folder):
            yield join_pattern(folder, "**")
        else:
            yield from map(escape_path, alike)
