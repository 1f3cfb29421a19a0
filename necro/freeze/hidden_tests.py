"""Finds the tests that a new freeze would lose though their files still ask for them."""

from collections.abc import Collection, Iterator

from ..contracts.changes import Change
from ..contracts.entries import BaselineRun
from ..contracts.lock import Lock
from ..runners.base import get_test_file
from ..syntax.base import SourceTree
from ..syntax.table import find_reader
from .refreeze import report_removal, report_skip


def find_hidden_tests(tree: SourceTree, old: Lock, new: Lock) -> list[Change]:
    """Return the losses that an edit to their file seems to explain, and does not."""
    hidden: list[Change] = []
    earlier = {locked.contract.id: locked for locked in old.contracts}
    for after in new.contracts:
        before = earlier.get(after.contract.id)
        if before is None or before.contract != after.contract or old.config != new.config:
            continue
        if before.frozen.pins == after.frozen.pins and after.baseline.finished:
            hidden += _find_in_contract(tree, before.baseline, after.baseline)
    return hidden


def _find_in_contract(tree: SourceTree, old: BaselineRun, new: BaselineRun) -> Iterator[Change]:
    absent = old.tests.keys() - new.tests.keys()
    skipped = {test for test in new.skipped.keys() & old.tests.keys() if test not in old.skipped}
    files = {get_test_file(test) for test in absent | skipped}.difference(new.unloaded)
    for test in sorted(_list_unconditional_tests(tree, files) & (absent | skipped)):
        yield report_removal(test) if test in absent else report_skip(test)


def _list_unconditional_tests(tree: SourceTree, files: Collection[str]) -> set[str]:
    tests: set[str] = set()
    for path in files:
        if reader := find_reader(path):
            defined = reader.read_tests(path, tree.read_text(path)) or ()
            tests.update(f"{path}::{test.name}" for test in defined if not test.may_skip)
    return tests
