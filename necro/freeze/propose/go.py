"""Go: one run for each module that has tests."""

from collections.abc import Iterator

from . import globs as cover
from .file_index import FileIndex, aside_folder, folder_of, nearest, relative, unique, within
from .language import Proposal, is_own_project


def plans(layout: FileIndex) -> Iterator[Proposal]:
    modules = layout.folders_with("go.mod")
    tests = layout.under("", "_test.go")
    for module in sorted({nearest(test, modules) or "" for test in tests} & modules):
        if is_own_project(module) and _tests(layout, module):
            yield Proposal("go test", module, ("go test ./...",))
    if tests and not modules:
        layout.note(f"{tests[0]} is in no Go module. Run go mod init, then freeze again.")


def files(layout: FileIndex, cwd: str) -> list[str]:
    """A Go package named test is often product code, so whole folders are taken only for data."""
    if not (tests := _tests(layout, cwd)):
        return []
    found = [within(cwd, "**/*_test.go")]
    if any("/testdata/" in "/" + relative(path, cwd) for path in layout.under(cwd)):
        found.append(within(cwd, "**/testdata/**"))
    at_the_top = (cover.folder_for(test, cwd) for test in tests)
    folders = {folder for folder in at_the_top if folder and folder_of(folder) == cwd}
    folders |= {
        folder
        for folder in cover.data_folders(layout, cwd, tests)
        if not folder.endswith("testdata") and not layout.under(folder, ".go")
    }
    return list(unique([*found, *cover.folder_patterns(layout, sorted(folders))]))


def _tests(layout: FileIndex, cwd: str) -> list[str]:
    def is_skipped(path: str) -> bool:
        return (aside_folder(path, cwd) or "").endswith(("vendor", "testdata"))

    return [path for path in layout.under(cwd, "_test.go") if not is_skipped(path)]
