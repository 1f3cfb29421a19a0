"""Finds the tests that did not run for a reason outside the project's source."""

from ...contracts.lock import LockedContract
from ...runners.execute import Run
from ...system.deadline import Deadline
from ..launch import ContractCommand


def find_excused_tests(
    command: ContractCommand,
    locked: LockedContract,
    run: Run,
    deadline: Deadline,
    *,
    same_platform: bool,
) -> frozenset[str]:
    """Return the tests that may be skipped or absent in this run, though the lock expects them."""
    return frozenset()
