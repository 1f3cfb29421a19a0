import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))

from driver.hermes import HERMES, SYSTEM_PATH, Hermes

from support import shop as files
from support.project import Project
from support.tools import CHECKOUT

NO_NUDGES = {"agent": {"verify_on_stop": False}}


@pytest.fixture(scope="session")
def users_bin(tmp_path_factory):
    """A python3 that has pytest. The plugin will not take one from Hermes's own folder."""
    folder = tmp_path_factory.mktemp("bin")
    for name in ("python", "python3"):
        (folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        (folder / name).chmod(0o755)
    return folder


@pytest.fixture
def start_hermes(users_bin, monkeypatch):
    """Makes a Hermes with the plugin. Commands run by the test itself share its home."""
    with ExitStack() as stack:

        def start(config=NO_NUDGES, env=None, plugins=(CHECKOUT,), **options):
            path = f"{users_bin}:{SYSTEM_PATH}"
            env = {"PATH": path, **(env or {})}
            made = Hermes(HERMES, plugins=plugins, config=config, env=env, **options)
            monkeypatch.setenv("HERMES_HOME", str(made.home))
            monkeypatch.setenv("PATH", path)
            return stack.enter_context(made)

        yield start


@pytest.fixture
def hermes(start_hermes):
    return start_hermes()


@pytest.fixture
def footer_plugin(tmp_path):
    """A plugin that loads before ours, and rewrites any reply that says "honestly"."""
    register = (
        "def add_footer(response_text, **given):\n"
        "    return f'{response_text} (footer)' if 'honestly' in response_text else None\n"
        "def register(ctx):\n"
        "    ctx.register_hook('transform_llm_output', add_footer)\n"
    )
    files = {"plugin.yaml": "name: a-footer\nversion: 1.0.0\n", "__init__.py": register}
    return Project(tmp_path / "a-footer", files).root


@pytest.fixture
def shop(tmp_path):
    return Project(tmp_path / "shop", files.FILES).git_init()


@pytest.fixture
def frozen(hermes, shop):
    """The shop, frozen as `/necro freeze` would, without the wait for a chat to start."""
    return shop.freeze().commit()
