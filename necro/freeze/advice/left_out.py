"""The tests that none of a freeze's commands ran."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...contracts.patterns import Patterns
from ...tree.kinds import collect_folders
from ..baseline import FreezeRun
from ..propose import packages, taskfiles
from ..propose.file_index import FileIndex, find_side_folder, get_name, group_by, walk_up

_TEST_FILE = re.compile(
    r"(^|/)((\w+_)?test_\w+|\w+_tests?)\.py$|[.-](test|spec|cy|e2e)\.[cm]?[jt]sx?$"
)
_HOLDS_TESTS = re.compile(r"^\s*((async )?def test|(describe|it|test)(\.\w+)?\()", re.MULTILINE)
_MOST_READS = 50  # in each folder


@dataclass(frozen=True)
class TestsNotRun:
    place: str  # a file, or a folder with a slash at its end
    command: str  # the project's own way to run it, if one is named after it


def find_left_out(index: FileIndex, baselines: Sequence[FreezeRun]) -> list[TestsNotRun]:
    tests = [path for path in index.list_under("") if _TEST_FILE.search(path)]
    reached: set[str] = set()
    for baseline in baselines:
        run = baseline.run
        reached.update(case.file for case in run.cases)
        reached.update(run.usage.loaded.intersection(tests))
        has_seen_all = run.reports and all(report.finished for report in run.reports.values())
        if run.unloaded or not has_seen_all:  # so any test that it freezes may be one that it runs
            reached.update(Patterns(baseline.contract.files).select(tests))
    busy = collect_folders(reached)

    def find_idle_folder(path: str) -> str | None:
        idle = [folder for folder in walk_up(path) if folder and folder not in busy]
        return idle[-1] if idle and not find_side_folder(path) else None

    def select_real(paths: list[str]) -> list[str]:
        return [path for path in paths[:_MOST_READS] if _HOLDS_TESTS.search(index.read_text(path))]

    left_out = []
    for paths in group_by(tests, find_idle_folder).values():
        if real := select_real(paths):
            folder = _find_common_folder([*real, *paths[_MOST_READS:]])
            left_out.append(TestsNotRun(f"{folder}/", _find_command(index, folder)))
    # Beside tests that did run, only a frozen file is sure to be meant as a test.
    frozen = {path for each in baselines for path in Patterns(each.contract.files).select(tests)}
    beside = [path for path in sorted(frozen - reached) if path.rpartition("/")[0] in {"", *busy}]
    files = [*select_real(beside), *beside[_MOST_READS:]]
    return left_out + [TestsNotRun(path, "") for path in files]


def _find_common_folder(paths: list[str]) -> str:
    holds_all = (f for f in walk_up(paths[0]) if all(path.startswith(f"{f}/") for path in paths))
    return next(holds_all)


def _find_command(index: FileIndex, folder: str) -> str:
    word = re.sub(r"^tests?[_-]|[_-]tests?$", "", get_name(folder))
    if word in ("test", "tests") or not re.fullmatch(r"\w[\w-]*", word):
        return ""
    for name in (word, f"test-{word}", f"test_{word}", f"test:{word}"):
        if taskfiles.Recipes(index, "").has(name):
            return f"make {name}"
        if name in packages.read_scripts(index, ""):
            return f"{packages.detect_manager(index, '')} run {name}"
    return ""
