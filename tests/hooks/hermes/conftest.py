import sys

import pytest

from support.agent import Agent
from support.project import SHELL_FILES, Project, config


@pytest.fixture
def make_project(tmp_path):
    """Makes a frozen project that is quick to check: it passes while `state` says "good"."""

    def make(name):
        files = {**SHELL_FILES, "state": "good\n", "tests/run.sh": "grep -q good state\n"}
        files["necro.toml"] = config("sh tests/run.sh")
        return Project(tmp_path / name, files).freeze()

    return make


@pytest.fixture
def project(make_project):
    return make_project("project")


@pytest.fixture
def agent(project):
    return Agent(project.root).begin()


@pytest.fixture
def on_a_gateway(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["hermes", "gateway", "run"])
