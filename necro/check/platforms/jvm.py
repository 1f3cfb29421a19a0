"""Reads JUnit's annotations for systems, Java versions and variables in a frozen file."""

import os
import re
import sys
from functools import cached_property

from .inquiry import Forecast, Inquiry
from .items import split_items

_STRING = r'"(?:\\.|[^"\\])*"'
_ANNOTATION = re.compile(rf'@(?:\w+\.)*(\w+)(?:\s*\(((?:{_STRING}|[^()"])*)\))?')
_CONDITION = re.compile(r"(Enabled|Disabled)(OnOs|OnJre|ForJreRange|IfEnvironmentVariable)")
_REASON = re.compile(rf"disabledReason\s*=\s*{_STRING}")
_SYSTEMS = {"darwin": "MAC", "linux": "LINUX"}


def forecast_tests(inquiry: Inquiry) -> dict[str, Forecast]:
    machine = _JavaMachine(inquiry)
    forecasts = {}
    for test in inquiry.tests:
        file, _, name = test.partition("::")
        outer_class = os.path.splitext(os.path.basename(file))[0]
        # A class that is disabled as a whole may be reported under its own name.
        path = [outer_class] if name == outer_class else [outer_class, *name.split(".")]
        forecasts[test] = Forecast(nothing_runs=machine.is_off(inquiry.read_frozen(file), path))
    return forecasts


class _JavaMachine:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry

    def is_off(self, text: str, path: list[str]) -> bool:
        """Tell whether an annotation turns off the method at a path, or a class around it."""
        name, *rest = path
        declaration = re.compile(rf"\bclass {re.escape(name)}\b|[\s`]{re.escape(name)}`?\s*\(")
        verdicts = []
        for head, body in split_items(text):
            if body is None or not declaration.search(_ANNOTATION.sub("", head)):
                continue
            # Kotlin needs no semicolons, so earlier declarations may be part of the head.
            own = re.split(r"\b(?:va[lr]|fun .*=)\s", re.sub(r"`.*`", "", head))[-1]
            is_off = any(self._turns_off(*annotation) for annotation in _ANNOTATION.findall(own))
            verdicts.append(is_off or (bool(rest) and self.is_off(body, rest)))
        return bool(verdicts) and all(verdicts)

    def _turns_off(self, name: str, arguments: str) -> bool:
        condition = _CONDITION.fullmatch(name)
        if not condition:
            return name in ("Disabled", "Ignore")
        holds = self._evaluate(condition[2], _REASON.sub("", arguments))
        return holds == (condition[1] == "Disabled")

    def _evaluate(self, kind: str, arguments: str) -> bool | None:
        if kind == "OnOs":
            if '"' in arguments or sys.platform not in _SYSTEMS:  # it names an architecture
                return None
            return _SYSTEMS[sys.platform] in re.findall(r"\w+", arguments)
        if kind == "IfEnvironmentVariable":
            given = dict(re.findall(r'(\w+)\s*=\s*"([\w|.*+]*)"', arguments))
            value = self._inquiry.get_variable(given.get("named", ""))
            pattern = given.get("matches", "")
            if value is None or not re.fullmatch(r"(\w|\||\.[*+]?)+", pattern):
                return None
            return bool(value and re.fullmatch(pattern, value))
        versions = {int(number) for number in re.findall(r"JAVA_(\d+)", arguments)}
        if not versions or not self._version or "OTHER" in arguments:
            return None
        if kind == "OnJre":
            return self._version in versions
        bounds = dict(re.findall(r"(min|max)\s*=\s*[\w.]*JAVA_(\d+)", arguments))
        return int(bounds.get("min", 0)) <= self._version <= int(bounds.get("max", self._version))

    @cached_property
    def _version(self) -> int:
        home = self._inquiry.launch.env.get("JAVA_HOME")
        output = self._inquiry.ask(f"{home}/bin/java" if home else "java", "-version")
        version = re.search(r'version "(?:1\.)?(\d+)', output)
        return int(version[1]) if version else 0
