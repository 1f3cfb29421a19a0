"""The pytest plugin that leaves out what the job's selectors do not ask for."""

from __future__ import annotations

import os
from typing import Any

import pytest
from _pytest.reports import CollectReport

from .job import ProbeJob
from .journal import Journal
from .pytest_cases import get_node_path, identify_item

_NO_TESTS_COLLECTED = 5


def is_collection_reporter(config: Any) -> bool:
    """Every xdist worker collects every test, so one of them reports what none will run."""
    return bool(getattr(config, "workerinput", {}).get("workerid", "gw0") == "gw0")


class PytestSelector:
    def __init__(self, config: Any, job: ProbeJob, journal: Journal) -> None:
        self._config = config
        self._job = job
        self._journal = journal
        self._left_out_files: set[str] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        # A test that is named on the command line and then not collected is a usage error.
        self._config.args[:] = [arg for arg in self._config.args if self._may_collect(str(arg))]

    def _may_collect(self, argument: str) -> bool:
        path, names_a_test, _ = argument.partition("::")
        if names_a_test and os.path.isfile(path):
            return self._job.may_load(self._job.to_relative(path))
        return True

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> CollectReport | None:
        if isinstance(collector, pytest.Package):
            return None
        file = self._job.to_relative(get_node_path(collector))
        if not isinstance(collector, pytest.File) or self._job.may_load(file):
            return None
        if file in self._job.leave_out:
            self._left_out_files.add(file)
        return CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        named = [(item, identify_item(self._job, item)) for item in items]
        kept = [(item, name) for item, name in named if not self._job.is_left_out(*name)]
        items[:] = [item for item, name in kept if self._job.is_asked_for(*name)]
        if is_collection_reporter(self._config):
            count = len(named) - len(kept) + len(self._left_out_files)
            self._journal.write("left_out", count=count)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if session.exitstatus == _NO_TESTS_COLLECTED:
            session.exitstatus = 0  # the command may go on to start pytest again
