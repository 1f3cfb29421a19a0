"""Sorts what the tests use into support, which is frozen, and data that is only watched."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...check.remarks import is_test_code
from ...contracts.entries import FrozenFiles
from ...contracts.lock import Scope
from ...runners.execute import Run
from ...runners.usage import Usage
from ...system.deadline import Deadline
from . import data, modules
from .project_code import ProjectCode


@dataclass(frozen=True)
class TestSupport:
    frozen: frozenset[str]
    watched: Mapping[str, str]  # path -> digest


def find_support(
    root: Path,
    digests: Mapping[str, str],
    scope: Scope,
    frozen: FrozenFiles,
    run: Run | None,
    deadline: Deadline,
) -> TestSupport:
    """Return what the tests use beyond `frozen`. With no run, only their text is gone by."""
    tests = {path for path in frozen.full_files if is_test_code(path, frozen.full_files)}
    code = ProjectCode(root, digests, tests, deadline)
    usage = run.usage if run else Usage()
    helpers = modules.find_helpers(code, usage.loaded)
    code.tests.update(helpers)
    expected, watched = data.sort_data_files(code, run)

    def is_free(path: str) -> bool:
        return path not in frozen.full_files and not scope.outputs.matches(path)

    support = frozenset(filter(is_free, helpers | expected))
    return TestSupport(support, {path: digests[path] for path in filter(is_free, watched)})
