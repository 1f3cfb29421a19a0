"""Rust: one run for each crate or workspace that has tests."""

import re
from collections.abc import Iterator, Sequence

from ...contracts.patterns import escape_path
from . import globs as cover
from .file_index import SOURCE_READS, FileIndex, above, join, name_of, resolve, strings, within
from .language import Proposal, is_own_project

MANIFEST = "Cargo.toml"
_FIELDS = ("test", "lib.test", "lib.doctest", "lib.harness", "package.autotests")
_PROFILE_PINS = ("Cargo.toml#profile.test",)
_CONFIGS = (".cargo/config.toml", ".cargo/config")
_HAS_TESTS = re.compile(r"#\[(?:\w+::)*(?:rs)?test\b|#\[cfg\(test\)\]|//[/!] ```")


def plans(layout: FileIndex) -> Iterator[Proposal]:
    crates = set(filter(is_own_project, layout.folders_with(MANIFEST)))
    for crate in sorted(crates):
        is_workspace = _is_workspace(layout, crate)
        is_crate = layout.field(join(crate, MANIFEST), "package") is not None
        alone = is_crate and _workspace_of(layout, crate) is None
        if (is_workspace or alone) and _has_tests(layout, crate):
            flag = " --workspace" if is_workspace else ""
            yield Proposal("cargo test", crate, (f"cargo test{flag}",))


def files(layout: FileIndex, cwd: str) -> list[str]:
    crates = _crates(layout, cwd)
    folders = [join(crate, name) for crate in crates for name in ("tests", "testdata")]
    found = cover.folder_patterns(layout, list(filter(layout.is_folder, folders)))
    for crate in crates:
        targets = layout.field(join(crate, MANIFEST), "test")
        for target in targets if isinstance(targets, list) else ():
            path = resolve(crate, str(target.get("path"))) if isinstance(target, dict) else None
            if path and layout.has(path) and not path.startswith(join(crate, "tests/")):
                found.append(escape_path(path))
    # Modules that hold only tests, and insta's snapshots, lie among the source.
    sources = [path for crate in crates for path in layout.under(join(crate, "src"))]
    modules = [
        path
        for path in sources
        if re.search(r"(^|/)tests?(\.rs$|/)|_tests?\.rs$", path) and path.endswith(".rs")
    ]
    tests = [path for path in modules[:SOURCE_READS] if _is_test_module(layout.text(path))]
    if any(path.endswith(".snap") for path in sources):
        found.append(within(cwd, "**/*.snap"))
    names = ("tests.rs", "test.rs", "*_tests.rs", "*_test.rs")
    return [*found, *cover.loose_patterns(layout, tests, names, set(folders))]


def pins(layout: FileIndex, cwd: str, arguments: Sequence[str] = ()) -> list[str]:
    found = [within(folder, name) for folder in (cwd, *above(cwd)) for name in _CONFIGS]
    found += [within(cwd, pin) for pin in _PROFILE_PINS]
    places = [cwd and escape_path(cwd).removeprefix("/")]
    if _is_workspace(layout, cwd):
        places += [within(cwd, glob) for glob in _member_globs(layout, cwd)]
        found.append(within(cwd, "Cargo.toml#workspace.default-members"))
    if len(places) > cover.LISTED:
        places = [within(cwd, "**")]
    return [*found, *(join(place, f"{MANIFEST}#{key}") for place in places for key in _FIELDS)]


def _is_test_module(text: str) -> bool:
    return "test]" in text and "#[cfg(test)]" not in text and "\npub fn " not in text


def _is_workspace(layout: FileIndex, folder: str) -> bool:
    return layout.field(join(folder, MANIFEST), "workspace") is not None


def _member_globs(layout: FileIndex, folder: str) -> list[str]:
    members = strings(layout.field(join(folder, MANIFEST), "workspace", "members"))
    return [glob for member in members if (glob := resolve("", member))]


def _workspace_of(layout: FileIndex, crate: str) -> str | None:
    for folder in above(crate):
        if _is_workspace(layout, folder):
            excluded = strings(layout.field(join(folder, MANIFEST), "workspace", "exclude"))
            is_excluded = {resolve(folder, name) for name in excluded} & {crate, *above(crate)}
            return None if is_excluded else folder
    return None


def _crates(layout: FileIndex, cwd: str) -> list[str]:
    inside = (path.rpartition("/")[0] for path in layout.under(cwd, "/" + MANIFEST))
    members = (c for c in inside if is_own_project(c) and _workspace_of(layout, c) == cwd)
    return [cwd, *members]


def _has_tests(layout: FileIndex, crate: str) -> bool:
    sources = sorted(layout.under(crate, ".rs"), key=lambda path: "test" not in name_of(path))
    return layout.is_folder(join(crate, "tests")) or any(
        _HAS_TESTS.search(layout.text(path)) for path in sources[:SOURCE_READS]
    )
