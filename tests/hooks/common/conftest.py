import os

import pytest

from support.hooks import HookedSession


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test reaches the real settings of a host."""
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "CODEX_", "AI_AGENT")):
            monkeypatch.delenv(name)
    return folder


@pytest.fixture
def project(shell_project):
    return shell_project.git_init().freeze().commit()


@pytest.fixture(params=["claude-code", "codex"])
def session(request, project):
    return HookedSession(request.param, project.root).begin()


@pytest.fixture
def claude(project):
    return HookedSession("claude-code", project.root).begin()
