"""Rust: one run for each crate or workspace that has tests."""

import re
from collections.abc import Iterator

from ....contracts.patterns import Patterns, escape_path
from .. import globs
from ..file_index import (
    MAX_SOURCE_READS,
    FileIndex,
    get_folder,
    get_name,
    join,
    join_pattern,
    make_relative,
    resolve,
    to_strings,
    walk_up,
)
from ..language import Proposal, is_own_project
from . import named_files, rust_modules

MANIFEST = "Cargo.toml"
_FIELDS = ("test", "lib.test", "lib.doctest", "lib.harness", "package.autotests")
_CONFIGS = (".cargo/config.toml", ".cargo/config")
_HAS_TESTS = re.compile(r"#\[(?:\w+::)*(?:rs)?test\b|#\[cfg\(test\)\]|//[/!] ```")
_TEST_MODULE_PATH = re.compile(r"(^|/)tests?(\.rs$|/)|_tests?\.rs$")
_USES_INSTA = re.compile(r"\binsta\b")
_TEST_MODULE_NAMES = ("tests.rs", "test.rs", "*_tests.rs", "*_test.rs")


def propose(index: FileIndex) -> Iterator[Proposal]:
    for folder in sorted(filter(is_own_project, index.find_folders_with(MANIFEST))):
        is_workspace = _is_workspace(index, folder)
        is_crate = index.read_field(join(folder, MANIFEST), "package") is not None
        stands_alone = is_crate and _find_workspace(index, folder) is None
        if (is_workspace or stands_alone) and _has_tests(index, folder):
            run = "cargo test --workspace" if is_workspace else "cargo test"
            yield Proposal("cargo test", folder, (run,))


def choose_files(index: FileIndex, cwd: str) -> list[str]:
    crates = _list_crates(index, cwd)
    folders = [join(crate, name) for crate in crates for name in ("tests", "testdata")]
    patterns = globs.cover_folders(index, list(filter(index.is_folder, folders)))
    for crate in crates:
        patterns += map(escape_path, _find_declared_tests(index, crate))
    patterns += _cover_test_modules(index, crates, set(folders))
    patterns += _cover_snapshots(index, cwd, crates)
    return [*patterns, *_cover_named_files(index, crates, patterns)]


def list_pins(index: FileIndex, cwd: str) -> list[str]:
    pins = [join_pattern(folder, name) for folder in (cwd, *walk_up(cwd)) for name in _CONFIGS]
    pins.append(join_pattern(cwd, "Cargo.toml#profile.test"))
    crates = [""]  # globs, from `cwd`
    if _is_workspace(index, cwd):
        crates += _read_member_globs(index, cwd)
        pins.append(join_pattern(cwd, "Cargo.toml#workspace.default-members"))
    if len(crates) > globs.MAX_LISTED:
        crates = ["**"]
    for crate in crates:
        pins += [join_pattern(cwd, join(crate, f"{MANIFEST}#{key}")) for key in _FIELDS]
    return pins


def _cover_test_modules(index: FileIndex, crates: list[str], frozen_folders: set[str]) -> list[str]:
    """Return patterns for the files among the source that only the tests are built from."""
    places: set[str] = set()
    for crate in crates:
        for path in index.list_under(join(crate, "src"), ".rs")[:MAX_SOURCE_READS]:
            places.update(rust_modules.find_test_modules(index, path))
            # With tests written first, nothing may declare the module yet.
            is_named_for_tests = _TEST_MODULE_PATH.search(make_relative(path, crate))
            if is_named_for_tests and _is_test_module(index.read_text(path)):
                places.add(path)
    outermost = sorted(place for place in places if places.isdisjoint(walk_up(place)))
    folders = [place for place in outermost if not index.has(place)]
    files = list(filter(index.has, outermost))
    loose = globs.cover_loose_tests(index, files, _TEST_MODULE_NAMES, {*frozen_folders, *folders})
    return [*(join_pattern(folder, "**") for folder in folders), *loose]


def _cover_snapshots(index: FileIndex, cwd: str, crates: list[str]) -> list[str]:
    """Return patterns for insta's snapshots, written or not, and for trybuild's cases."""
    patterns = []
    manifests = "".join(index.read_text(join(crate, MANIFEST)) for crate in crates)
    has_snapshots = any(index.list_under(join(crate, "src"), ".snap") for crate in crates)
    if has_snapshots or _USES_INSTA.search(manifests):
        patterns.append(join_pattern(cwd, "**/*.snap"))
    for path in index.list_under(cwd, ".stderr"):
        case = path.removesuffix(".stderr") + ".rs"
        if index.has(case) and "tests" not in make_relative(path, cwd).split("/"):
            patterns += [escape_path(path), escape_path(case)]
    return patterns


def _cover_named_files(index: FileIndex, crates: list[str], chosen: list[str]) -> list[str]:
    frozen = Patterns(chosen)
    tests, product = {}, {}
    sources = sorted({path for crate in crates for path in index.list_under(crate, ".rs")})
    for path in sources[:MAX_SOURCE_READS]:
        text = index.read_text(path)
        if frozen.matches(path):
            tests[path] = text
        else:
            product[path], tests[path] = rust_modules.split_off_tests(text)
    return named_files.cover(index, tests, product.items(), crates, chosen)


def _find_declared_tests(index: FileIndex, crate: str) -> Iterator[str]:
    """Yield the files outside tests/ that a crate's [[test]] tables name."""
    targets = index.read_field(join(crate, MANIFEST), "test")
    if not isinstance(targets, list):
        return
    for target in targets:
        if isinstance(target, dict):
            path = resolve(crate, str(target.get("path")))
            if path and index.has(path) and not path.startswith(join(crate, "tests/")):
                yield path


def _is_test_module(text: str) -> bool:
    return "test]" in text and "#[cfg(test)]" not in text and "\npub fn " not in text


def _is_workspace(index: FileIndex, folder: str) -> bool:
    return index.read_field(join(folder, MANIFEST), "workspace") is not None


def _read_member_globs(index: FileIndex, folder: str) -> list[str]:
    members = to_strings(index.read_field(join(folder, MANIFEST), "workspace", "members"))
    return list(filter(None, (resolve("", member) for member in members)))


def _find_workspace(index: FileIndex, crate: str) -> str | None:
    for folder in walk_up(crate):
        if _is_workspace(index, folder):
            names = to_strings(index.read_field(join(folder, MANIFEST), "workspace", "exclude"))
            excluded = {resolve(folder, name) for name in names}
            return folder if excluded.isdisjoint((crate, *walk_up(crate))) else None
    return None


def _list_crates(index: FileIndex, cwd: str) -> list[str]:
    """Return `cwd` and the members of its workspace."""
    crates = [cwd]
    for folder in map(get_folder, index.list_under(cwd, "/" + MANIFEST)):
        if is_own_project(folder) and _find_workspace(index, folder) == cwd:
            crates.append(folder)
    return crates


def _has_tests(index: FileIndex, crate: str) -> bool:
    if index.is_folder(join(crate, "tests")):
        return True
    sources = sorted(index.list_under(crate, ".rs"), key=lambda path: "test" not in get_name(path))
    return any(_HAS_TESTS.search(index.read_text(path)) for path in sources[:MAX_SOURCE_READS])
