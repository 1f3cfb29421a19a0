"""The pytest plugin: writes down what happened."""

from __future__ import annotations

import os
from collections.abc import Generator
from types import ModuleType
from typing import Any, Callable

import pytest
from _pytest.config import ConftestImportFailure

from . import canary, origins, ownership
from .faults import FaultReporter
from .job import ProbeJob, load_job
from .journal import Journal
from .pytest_canary import run_canary_tests
from .pytest_cases import (
    PytestCases,
    describe_failure,
    get_node_path,
    read_skip_reason,
    watch_markers,
)
from .pytest_options import override_options
from .pytest_selection import PytestSelector, is_collection_reporter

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


def attach(config: Any, faults: FaultReporter) -> None:
    watch_markers()
    job = load_job("pytest")
    journal = Journal(job)
    _register(config.pluginmanager, PytestProbe(config, job, journal), faults)
    if job.has_selectors:
        _register(config.pluginmanager, PytestSelector(config, job, journal), faults)


def _register(manager: Any, plugin: object, faults: FaultReporter) -> None:
    """Register a plugin whose hooks report their own errors, and raise none."""
    manager.register(plugin, canary.make_random_name(""))
    for caller in manager.get_hookcallers(plugin):
        for method in caller.get_hookimpls():
            if method.plugin is plugin:
                guard = _guard_wrapper if method.hookwrapper else _guard_hook
                method.function = guard(method.function, faults)


# These two run several times for each test, so they spare themselves the calls of a `with`.
def _guard_hook(hook: Callable[..., Any], faults: FaultReporter) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        try:
            return hook(*args)
        except Exception as error:
            faults.report(error)

    return call


def _guard_wrapper(hook: Callable[..., Any], faults: FaultReporter) -> Callable[..., Any]:
    def wrap(*args: Any) -> Generator[None, Any, None]:
        steps = hook(*args)
        try:
            next(steps)
        except Exception as error:
            faults.report(error)
        outcome = yield
        try:
            steps.send(outcome)
        except StopIteration:
            pass
        except Exception as error:
            faults.report(error)

    return wrap


class PytestProbe:
    def __init__(self, config: Any, job: ProbeJob, journal: Journal) -> None:
        self._config = config
        self._job = job
        self._journal = journal
        self._cases = PytestCases(job, self._journal)
        self._canary_class = canary.create_class()
        self._items: dict[str, Any] = {}
        self._unreached: dict[str, Any] = {}
        self._cut_short = False
        self._released = False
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
                file = self._job.to_relative(path)
                if file in self._job.leave_out:  # pytest could run no test below it either
                    self._job.left_out_folders += (file[: -len("conftest.py")],)
                    return ModuleType("conftest")
                self._note_unloaded(path, failure.__cause__ or failure, None)
                raise

        self._config.pluginmanager._importconftest = noting_load

    def _note_unloaded(self, path: object, error: BaseException, report: Any) -> None:
        summary, detail = describe_failure(error, report)
        self._journal.write(
            "unloaded", file=self._job.to_relative(path), summary=summary, detail=detail
        )

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self) -> Generator[None, Any, None]:
        self._note_settings()
        outcome = yield
        if outcome.excinfo and issubclass(outcome.excinfo[0], ConftestImportFailure):
            self._journal.end()
            self._release()

    def _note_settings(self) -> None:
        name = "inipath" if hasattr(type(self._config), "inipath") else "inifile"  # before 6.1
        path = getattr(self._config, name)
        if path and _has_settings(self._config):
            self._journal.note_settings_file(path)
        for _, distribution in self._config.pluginmanager.list_plugin_distinfo():
            folder = str(getattr(distribution, "_path", ""))
            if folder.endswith(".dist-info"):  # an .egg-info is what an honest install leaves
                self._journal.note_settings_file(os.path.join(folder, "entry_points.txt"))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        config._inicache["cache_dir"] = os.path.join(self._job.scratch, "cache")
        override_options(vars(config.option))
        runs_no_test = any(getattr(config.option, name, False) for name in _RUNS_NO_TEST)
        yield
        if runs_no_test:
            self._journal.discard()
        self._release()

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        ownership.watch_children()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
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
        elif report.skipped and is_collection_reporter(self._config):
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
