"""Every runner that gives per-test evidence. A check imports only those that its lock names."""

from importlib import import_module

from .base import Runner

RUNNERS = {
    "pytest": "pytest:Pytest",
    "unittest": "unittest:Unittest",
    "node-test": "node_test:NodeTest",
    "jest": "jest:Jest",
    "vitest": "vitest:Vitest",
    "mocha": "mocha:Mocha",
    "tape": "tape:Tape",
    "go": "go:Go",
    "cargo": "cargo:Cargo",
    "junit": "junit:JUnit",
}


def load(name: str) -> type[Runner]:
    module, _, kind = RUNNERS[name].partition(":")
    runner: type[Runner] = getattr(import_module(f".{module}", __package__), kind)
    return runner
