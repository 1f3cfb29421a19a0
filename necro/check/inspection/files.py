"""The project's code: which files are tests, which are source, and what imports which."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Set
from functools import cached_property, lru_cache
from pathlib import Path

from ...errors import BadFile
from ...limits import MIB
from ...system import documents
from ...tree.digest import hash_bytes
from ...tree.kinds import collect_folders, get_name

_SUFFIXES = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
_LARGEST_FILE = 1 * MIB  # parsing cannot be interrupted, and a larger one would take seconds
_DIGEST_LENGTH = 64
# What the tests are not about, unless they turn out to import it.
_SIDE_FOLDER = re.compile(
    r"(^|/)_*(vendor(ed)?|third_?party|extern(al)?|node_modules|site-packages|dist|build|generated"
    r"|docs?|examples?|samples?|demos?|bench(marks?)?|tests?|testing|specs?|e2e|fixtures|mocks)_*/"
)
_SIDE_NAME = re.compile(
    r"(test|bench)_|(conftest|tests?|noxfile|setupTests)\.|.*[._-](tests?|spec|bench|setup|stories|min|pb2|generated|d)\."
)


class CodeFiles:
    def __init__(
        self, root: Path, digests: Mapping[str, str], is_frozen: Callable[[str], bool]
    ) -> None:
        self._root = root
        self.tests: dict[str, str] = {}  # the digest of each
        self.sources: dict[str, str] = {}
        for path in sorted(path for path in digests if path.endswith(_SUFFIXES)):
            if len(digests[path]) == _DIGEST_LENGTH:
                (self.tests if is_frozen(path) else self.sources)[path] = digests[path]
        # It changes as files come and go.
        self.layout = hash_bytes("\0".join(self.sources).encode(errors="surrogatepass"))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in self.sources:
            by_name[get_name(name_module(path))].append(path)
        return by_name

    @cached_property
    def _checksums(self) -> dict[str, int]:
        return {name: zlib.crc32(ascii(paths).encode()) for name, paths in self._by_name.items()}

    def read(self, path: str) -> tuple[str | None, str]:
        """Return a file's text, or None if it cannot be read, and the digest of what was read."""
        try:
            data = documents.read_bytes(self._root / path, path, _LARGEST_FILE)
        except (BadFile, OSError):
            return None, ""
        if data is None:
            return "", ""
        return data.decode("utf-8-sig", errors="surrogateescape"), hash_bytes(data)

    def identify_namesakes(self, path: str) -> int:
        """Return a number that changes with the files that an import of this one might mean."""
        namesakes = [self._checksums.get(name) for name in name_module(path).split("/")]
        return zlib.crc32(ascii(namesakes).encode())

    def find_imported(self, importer: str, imports: str, names: Set[str]) -> Iterator[str]:
        """Yield the source files with one of some names that a file imports. The nearest wins."""
        for module in imports.split("\n"):
            if get_name(module) not in names:
                continue
            ending = "/" + module.lstrip("/")
            ranks = {}
            for path in self._by_name.get(get_name(module), ()):
                name = name_module(path)
                if name == module or (module[:1] != "/" and name.endswith(ending)):
                    shared = len(collect_folders([path]) & collect_folders([importer]))
                    ranks[path] = (shared, not is_on_the_side(path))
            best = max(ranks.values(), default=None)
            yield from (path for path in ranks if ranks[path] == best)


def name_module(path: str) -> str:
    """Return "/shop/tax" for shop/tax.py, shop/tax/__init__.py or shop/tax/index.js."""
    return f"/{path.rpartition('.')[0]}".removesuffix("/__init__").removesuffix("/index")


def is_on_the_side(path: str) -> bool:
    """Tell by its name whether a file is vendored, generated, an example or an unfrozen test."""
    folder, slash, name = path.rpartition("/")
    return bool(_SIDE_NAME.match(name)) or _is_side_folder(folder + slash)


@lru_cache(maxsize=1024)
def _is_side_folder(folder: str) -> bool:
    return bool(_SIDE_FOLDER.search(folder))
