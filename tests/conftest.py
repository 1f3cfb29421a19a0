import os

import pytest
from hypothesis import settings

from support.clones import FILES, Shop
from support.project import SHELL_FILES, UNITTEST_FILES, Project, config
from support.tools import tool_path

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reaches the real Hermes home, or inherits what would hide a bug."""
    home = tmp_path_factory.mktemp("hermes-home")
    monkeypatch.setenv("HERMES_HOME", str(home))
    for name in list(os.environ):
        if name.startswith(("NECRO_", "GITHUB_", "TERMINAL_", "HERMES_SESSION")):
            monkeypatch.delenv(name)
    for name in ("PYTHONDONTWRITEBYTECODE", "CI", "FORCE_COLOR", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("PATH", tool_path())
    return home


@pytest.fixture
def shell_project(tmp_path):
    """Not yet frozen. Its one contract is judged by its exit code."""
    return Project(tmp_path / "project", SHELL_FILES)


@pytest.fixture
def tax_project(tmp_path):
    """Not yet frozen. It has two unittest tests, which pass."""
    return Project(
        tmp_path / "tax", {**UNITTEST_FILES, "necro.toml": config("python3 -m unittest")}
    )


@pytest.fixture
def shop(tmp_path):
    """Not yet frozen, and not in git."""
    return Shop(tmp_path / "shop", FILES)


@pytest.fixture(scope="session")
def shipped(tmp_path_factory):
    """Shared between tests: clone it, and leave it as it is."""
    folder = tmp_path_factory.mktemp("shipped")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HERMES_HOME", str(folder / "home"))
        patch.setenv("PATH", tool_path())
        for name in [name for name in os.environ if name.startswith("NECRO_") or name == "CI"]:
            patch.delenv(name)
        return Shop(folder / "shop", FILES).ship()


@pytest.fixture
def clone(shipped, tmp_path):
    return shipped.clone(tmp_path / "clone")
