"""Every runner that gives per-test evidence. A check imports only those that its lock names."""

from importlib import import_module

from .base import Runner

RUNNERS = {
    "pytest": "python.pytest:Pytest",
    "unittest": "python.unittest:Unittest",
    "node-test": "node.node_test:NodeTest",
    "jest": "node.jest:Jest",
    "vitest": "node.vitest:Vitest",
    "mocha": "node.mocha:Mocha",
    "playwright": "node.playwright:Playwright",
    "tape": "node.tape:Tape",
    "go": "go.runner:Go",
    "cargo": "cargo.runner:Cargo",
    "junit": "junit.runner:JUnit",
}


def load_runner(name: str) -> type[Runner]:
    module, _, class_name = RUNNERS[name].partition(":")
    runner: type[Runner] = getattr(import_module(f".{module}", __package__), class_name)
    return runner
