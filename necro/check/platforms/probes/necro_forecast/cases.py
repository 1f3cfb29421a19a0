"""Counts the cases of one test, and the skips among them, as pytest or unittest would."""

from __future__ import annotations

import ast
import fnmatch
import itertools
import posixpath
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .expressions import to_marker
from .outside import External, Unsure
from .statements import Statements, list_folders_above
from .values import LEFT_OUT, UNKNOWN, Marker, Modelled, NameTable, Routine, SkipReached, to_list

_MODULE_SET_UP = ("setUpModule", "setup_module", "setup_function")
_CLASS_SET_UP = ("setUpClass", "setup_class", "setUp", "asyncSetUp", "setup_method")
_PYTESTS_FIXTURES = "self request tmp_path tmpdir monkeypatch capsys capfd caplog recwarn"
_NOTHING_RUNS = {"nothing_runs": True}


class _Namespace(Modelled):
    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)


class _PytestItem(Modelled):
    """What the hooks and fixtures of a conftest.py see of one case."""

    def __init__(self, marks: list[Marker], config: _Namespace) -> None:
        self.own_markers = marks
        self.keywords = {mark.name: True for mark in marks}
        self.config = config

    def iter_markers(self, name: str | None = None) -> list[Marker]:
        return [mark for mark in self.own_markers if name in (None, mark.name)]

    def get_closest_marker(self, name: str) -> Marker | None:
        return next(iter(self.iter_markers(name)), None)

    def add_marker(self, marker: Any) -> None:
        self.own_markers.extend(_list_markers(marker))


class CaseCounter:
    def __init__(self, code: Statements, file: str, options: str) -> None:
        self._code = code
        self._file = file
        self._options = options
        self._config = _Namespace(getoption=self._get_option)
        folders = list_folders_above(file)
        self._conftests = [code.load_file(posixpath.join(up, "conftest.py")) for up in folders]
        self._packages = [code.load_file(posixpath.join(up, "__init__.py")) for up in folders]
        self._module = code.load_file(file)
        self._owners = [*self._conftests, self._module]  # of fixtures, the nearest last
        self._is_exact = True  # whether the test can have no cases but those that are counted

    def forecast(self, name: str) -> dict[str, Any]:
        """Raises Unsure if the test's definition cannot be found."""
        loaded = (*self._conftests, *self._packages, self._module)
        if any(scope.is_skipped for scope in loaded) or self._is_ignored():
            return _NOTHING_RUNS
        found: Any = self._module
        marks = _list_own_markers(found)
        for part in name.split("::"):
            if found is not self._module:
                self._owners.append(found)
            found = self._code.get_attribute(found, part)
            marks = _list_own_markers(found) + marks
            if found is LEFT_OUT or any(map(self._skips, marks)):
                return _NOTHING_RUNS
        if not isinstance(found, Routine):  # a test that is inherited or made may still be set up
            stand_in: Any = ast.parse("def unknown(): pass").body[0]
            found = Routine(stand_in, self._module, [], [UNKNOWN], self._owners[-1])
        return self._count_cases(found, marks)

    def _count_cases(self, test: Routine, marks: list[Marker]) -> dict[str, Any]:
        code = self._code
        tables = [self._read_table(mark) for mark in marks if mark.name == "parametrize"]
        given = {name for table in tables for row in table for name in row[0]}
        fixtures = self._find_fixtures(test, marks, given)
        for name, fixture in fixtures.items():
            params = _get_fixture_settings(fixture).get("params")
            if params is not None:
                tables.append(self._read_table(Marker("", [f"{name}.param", params])))
        code.subtests, code.skipped_subtests, code.lost_subtests = 0, 0, False
        cases = skipped = 0
        for rows in itertools.product(*tables):
            values = {name: value for row in rows for name, value in row[0].items()}
            item = _PytestItem(marks + [mark for row in rows for mark in row[1]], self._config)
            cases += 1
            try:
                self._run_case(test, item, fixtures, values)
            except SkipReached:
                skipped += 1
        is_exact = (
            self._is_exact and not test.wrappers and not any(map(_may_add_cases, self._owners))
        )
        return {
            "nothing_runs": skipped == cases,
            "cases": cases if is_exact and tables else None,
            "skipped": skipped + code.skipped_subtests,
            "subtests": code.subtests if is_exact and not code.lost_subtests else None,
        }

    def _run_case(
        self, test: Routine, item: _PytestItem, fixtures: dict[str, Routine], values: dict[str, Any]
    ) -> None:
        """Raises SkipReached if this case is skipped, or expected to fail."""
        hook_values = {"item": item, "items": [item], "config": self._config}
        for hook in ("pytest_collection_modifyitems", "pytest_runtest_setup"):
            for conftest in self._conftests:
                self._follow(conftest.names.get(hook), hook_values)
        if any(map(self._skips, item.own_markers)):
            raise SkipReached
        for name in _MODULE_SET_UP:
            self._follow(self._module.names.get(name), {})
        instance = NameTable(self._file, self._module, bases=self._owners[-1:])
        if test.receiver:
            test = replace(test, receiver=instance)
            for name in _CLASS_SET_UP:
                self._follow(self._code.get_attribute(instance, name), {})
        for name, fixture in fixtures.items():
            request = _Namespace(
                node=item,
                config=self._config,
                applymarker=item.add_marker,
                param=values.get(f"{name}.param", UNKNOWN),
            )
            values[name] = self._follow(fixture, {**values, "request": request})
        for function in (*test.wrappers, test):
            self._follow(function, values)
        if any(map(self._skips, item.own_markers)):
            raise SkipReached

    def _follow(self, function: Any, values: dict[str, Any]) -> Any:
        if isinstance(function, Routine):
            wanted = {name: values[name] for name in _list_parameters(function) if name in values}
            try:
                return self._code.call_function(function, [], wanted)
            except (Unsure, Exception):
                self._code.lost_subtests = True
        return UNKNOWN

    def _skips(self, mark: Marker) -> bool:
        if mark.name == "skip":
            return True
        if mark.name not in ("skipif", "xfail", "skipIf", "skipUnless"):
            return False
        conditions = mark.args if mark.name.islower() else mark.args[:1]
        if "condition" in mark.kwargs:
            conditions = [mark.kwargs["condition"]]
        for condition in conditions or [True]:
            with suppress(Unsure, Exception):
                value = self._read_condition(condition) if mark.name.islower() else condition
                if self._code.is_true(value) != (mark.name == "skipUnless"):
                    return True
        return False

    def _read_condition(self, condition: Any) -> Any:
        """pytest evaluates a condition that is given as a string."""
        if not isinstance(condition, str):
            return condition
        names = {name: External(name) for name in ("os", "sys", "platform")}
        scope = NameTable(self._file, self._module, {**names, **self._module.names})
        return self._code.evaluate(ast.parse(condition.strip(), mode="eval").body, scope)

    def _read_table(self, mark: Marker) -> list[tuple[dict[str, Any], list[Marker]]]:
        """Return the values and the markers of each row of a parametrize marker."""
        given = dict(zip(("argnames", "argvalues"), mark.args), **mark.kwargs)
        names = given["argnames"]
        if isinstance(names, str):
            names = names.replace(",", " ").split()
        try:
            rows = to_list(self._code.check_unspoiled(given["argvalues"]))
        except Unsure:
            rows, self._is_exact = [UNKNOWN], False
        table = []
        for row in rows or [Marker("param", [], {"marks": Marker("skip")})]:
            values, marks = row if len(names) > 1 else [row], []
            if isinstance(row, Marker):
                values, marks = row.args, _list_markers(row.kwargs.get("marks"))
            fits = isinstance(values, (tuple, list)) and len(values) == len(names)
            if not fits or given.get("indirect"):
                values = [UNKNOWN] * len(names)
            table.append(({name: values[at] for at, name in enumerate(names)}, marks))
        return table

    def _find_fixtures(
        self, test: Routine, marks: list[Marker], given: set[str]
    ) -> dict[str, Routine]:
        """Return the frozen fixtures that a test uses, each after those that it needs."""
        visible = {}
        for owner in self._owners:
            for base in reversed(owner.list_lineage()):
                for name, value in getattr(base, "names", {}).items():
                    if value is UNKNOWN or _get_fixture_settings(value):
                        visible[_get_fixture_settings(value).get("name", name)] = value
        used: dict[str, Routine] = {}
        seen = {*given, *_PYTESTS_FIXTURES.split()}

        def use(names: list[Any]) -> None:
            for name in names:
                if name in seen:
                    continue
                seen.add(name)
                if isinstance(visible.get(name), Routine):
                    use(_list_parameters(visible[name]))
                    used[name] = visible[name]
                else:
                    self._is_exact = False

        use(
            [
                name
                for name in visible
                if _get_fixture_settings(visible[name]).get("autouse") is True
            ]
        )
        use([name for mark in marks if mark.name == "usefixtures" for name in mark.args])
        use(_list_parameters(test))
        return used

    def _is_ignored(self) -> bool:
        for conftest in self._conftests:
            folder = posixpath.dirname(conftest.file)
            for name in ("collect_ignore", "collect_ignore_glob"):
                entries = self._code.evaluate(ast.Name(name), conftest)
                for entry in entries if isinstance(entries, (list, tuple)) else ():
                    if not isinstance(entry, str):
                        continue
                    pattern = posixpath.normpath(posixpath.join(folder, entry))
                    if f"{self._file}/".startswith(f"{pattern}/"):
                        return True
                    if name.endswith("glob") and fnmatch.fnmatch(self._file, pattern):
                        return True
        return False

    def _get_option(self, name: str, default: Any = None) -> Any:
        """Return False for a switch that a conftest.py adds and that nothing turns on."""
        switches = []

        def add_option(flag: str, *others: str, **settings: Any) -> None:
            if (
                settings.get("action") == "store_true"
                and not settings.get("default")
                and not others
            ):
                switches.append(flag)

        parser = _Namespace(addoption=add_option)
        for conftest in self._conftests:
            self._follow(conftest.names.get("pytest_addoption"), {"parser": parser})
        flag = "--" + name.lstrip("-").replace("_", "-")
        return False if flag in switches and flag not in self._options else UNKNOWN


def _may_add_cases(owner: NameTable) -> bool:
    """Tell whether a module or class has something that can give a test cases that we miss."""
    if {"pytest_generate_tests", "pytest_plugins"}.intersection(owner.names):
        return True
    marks = owner.names.get("pytestmark", [])
    return UNKNOWN in owner.list_lineage() or UNKNOWN in (
        marks if isinstance(marks, list) else [marks]
    )


def _list_parameters(function: Routine) -> list[str]:
    return [arg.arg for arg in function.node.args.args + function.node.args.kwonlyargs]


def _get_fixture_settings(value: Any) -> dict[str, Any]:
    for mark in value.marks if isinstance(value, Routine) else ():
        if mark.name == "fixture":
            return {"scope": "function", **mark.kwargs}
    return {}


def _list_markers(value: Any) -> list[Marker]:
    values = value if isinstance(value, (list, tuple)) else [value]
    return [mark for mark in map(to_marker, values) if isinstance(mark, Marker)]


def _list_own_markers(holder: Any) -> list[Marker]:
    if isinstance(holder, Routine):
        return holder.marks
    lineage = holder.list_lineage() if isinstance(holder, NameTable) else []
    scopes = [scope for scope in lineage if isinstance(scope, NameTable)]
    return [
        mark
        for scope in scopes
        for mark in scope.marks + _list_markers(scope.names.get("pytestmark"))
    ]
