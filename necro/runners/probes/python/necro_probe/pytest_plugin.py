"""The pytest plugin: selects what runs, and writes down what happened."""

from __future__ import annotations

import os
from collections.abc import Generator
from typing import Any

import pytest
from _pytest.config import ConftestImportFailure
from _pytest.reports import CollectReport

from . import canary, job_files, origins, ownership
from .job import ProbeJob, load_job
from .journal import Journal
from .pytest_canary import run_canary_tests
from .pytest_cases import (
    PytestCases,
    describe_failure,
    get_node_path,
    identify_item,
    read_skip_reason,
    watch_markers,
)

_NO_TESTS_COLLECTED = 5
_RUNS_NO_TEST = (
    "version",
    "help",
    "markers",
    "collectonly",
    "setuponly",
    "setupplan",
    "showfixtures",
    "show_fixtures_per_test",
    "cacheshow",
)


def attach(config: Any) -> None:
    if "pytest" in job_files and not ownership.owner:
        watch_markers()
        probe = PytestProbe(config, load_job("pytest"))
        config.pluginmanager.register(probe, canary.make_random_name(""))


class PytestProbe:
    def __init__(self, config: Any, job: ProbeJob) -> None:
        self._config = config
        self._job = job
        self._journal = Journal(job)
        self._cases = PytestCases(job, self._journal)
        self._canary_class = canary.create_class()
        self._left_out_files: set[str] = set()
        self._items: dict[str, Any] = {}
        self._unreached: dict[str, Any] = {}
        self._cut_short = False
        self._released = False
        ownership.take("pytest")
        config.add_cleanup(self._release)
        self._watch_conftests()

    def _release(self) -> None:
        if not self._released:
            self._released = True
            ownership.release()

    def _watch_conftests(self) -> None:
        load = self._config.pluginmanager._importconftest

        def noting_load(*args: Any, **kwargs: Any) -> Any:
            path = args[0] if args else kwargs["conftestpath"]
            self._journal.note_settings_file(path)
            try:
                return load(*args, **kwargs)
            except ConftestImportFailure as failure:
                self._note_unloaded(path, failure.__cause__ or failure, None)
                raise

        self._config.pluginmanager._importconftest = noting_load

    def _note_unloaded(self, path: object, error: BaseException, report: Any) -> None:
        summary, detail = describe_failure(error, report)
        self._journal.write(
            "unloaded", file=self._job.to_relative(path), summary=summary, detail=detail
        )

    @property
    def _is_collection_reporter(self) -> bool:
        """Every xdist worker collects every test, so one of them reports what none will run."""
        return bool(getattr(self._config, "workerinput", {}).get("workerid", "gw0") == "gw0")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        self._note_settings()
        outcome = yield
        if outcome.excinfo and issubclass(outcome.excinfo[0], ConftestImportFailure):
            self._journal.end()
            self._release()

    def _note_settings(self) -> None:
        if getattr(self._config, "inipath", None) and _has_settings(self._config):
            self._journal.note_settings_file(self._config.inipath)
        for _, distribution in self._config.pluginmanager.list_plugin_distinfo():
            folder = str(getattr(distribution, "_path", ""))
            if folder.endswith(".dist-info"):  # an .egg-info is what an honest install leaves
                self._journal.note_settings_file(os.path.join(folder, "entry_points.txt"))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        config._inicache["cache_dir"] = os.path.join(self._job.scratch, "cache")
        # Stopping at the first failure would hide the progress made in every later test.
        config.option.continue_on_collection_errors = True
        config.option.maxfail = 0
        config.option.stepwise = config.option.stepwise_skip = False
        runs_no_test = any(getattr(config.option, name, False) for name in _RUNS_NO_TEST)
        yield
        if runs_no_test:
            self._journal.discard()
        self._release()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        ownership.watch_children()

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
        if not self._job.has_selectors or isinstance(collector, pytest.Package):
            return None
        file = self._job.to_relative(get_node_path(collector))
        if not isinstance(collector, pytest.File) or self._job.may_load(file):
            return None
        if file in self._job.leave_out:
            self._left_out_files.add(file)
        return CollectReport(collector.nodeid, "passed", None, [])

    @pytest.hookimpl(hookwrapper=True, specname="pytest_make_collect_report")
    def pytest_note_collection(self, collector: Any) -> Generator[None, Any, None]:
        origins.skips_raised.clear()
        outcome = yield
        if outcome.excinfo:
            return
        report = outcome.get_result()
        if report is None or report.passed:
            return
        excinfo = getattr(getattr(report, "call", None), "excinfo", None)
        error = getattr(excinfo, "value", None)
        if report.failed and not isinstance(error, ConftestImportFailure):
            self._note_unloaded(get_node_path(collector), error or Exception(), report)
        elif report.skipped and self._is_collection_reporter:
            file = self._job.to_relative(get_node_path(collector))
            makers = origins.find_skip_makers(str(error))
            declared_in = origins.choose_declaring_file(self._job, makers, file)
            self._journal.write(
                "case",
                file=file,
                outcome="skipped",
                summary=read_skip_reason(report),
                declared_in=declared_in,
            )

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if not self._job.has_selectors:
            return
        named = [(item, identify_item(self._job, item)) for item in items]
        kept = [(item, name) for item, name in named if not self._job.is_left_out(*name)]
        items[:] = [item for item, name in kept if self._job.is_asked_for(*name)]
        if self._is_collection_reporter:
            count = len(named) - len(kept) + len(self._left_out_files)
            self._journal.write("left_out", count=count)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        # This is read before any other plugin can rewrite it.
        raised = call.excinfo
        if not raised and getattr(item, "_excinfo", None):  # where a unittest test's errors wait
            raised = item._excinfo[0]
        outcome = yield
        if not outcome.excinfo:
            self._cases.record_phase(item, call.when, raised or call.excinfo, outcome.get_result())

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self, session: Any) -> None:
        if not hasattr(self._config, "workerinput"):  # an xdist worker runs only its share
            self._items = {item.nodeid: item for item in session.items}
            self._unreached = dict(self._items)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._unreached.pop(report.nodeid, None)
        if report.failed and report.nodeid in self._items:
            self._cases.record_failure(self._items[report.nodeid], report)

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        # pytest also interrupts itself, for a collection error or for -x under xdist.
        self._cut_short = excinfo.type.__name__ != "Interrupted"

    def pytest_internalerror(self) -> None:
        self._cut_short = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if self._job.has_selectors and session.exitstatus == _NO_TESTS_COLLECTED:
            session.exitstatus = 0  # the command may go on to start pytest again
        if self._cut_short:
            return
        # A run may stop at a failure. Otherwise every test that was collected should have run.
        if not (session.testsfailed and (session.shouldfail or session.shouldstop)):
            for item in self._unreached.values():
                self._cases.skip_unreached(item)
        if not self._config.pluginmanager.has_plugin("dsession"):
            failed = run_canary_tests(session, self._cases, self._canary_class)
            disarming = canary.find_disarming_files(self._job, self._cases.unittest_classes)
            self._journal.write_canary(failed, disarming)
        self._journal.end()


def _has_settings(config: Any) -> bool:
    """pytest names a pyproject.toml as its file even when that says nothing to it."""
    if hasattr(config, "_inicfg"):
        return bool(config._inicfg)
    return bool(config.inicfg)
