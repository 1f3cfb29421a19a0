import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from contract_necromancer.hooks.hermes.tool_names import translate_call
from contract_necromancer.necro.guard.effects import Action
from contract_necromancer.necro.guard.predict import predict_effects

FILES = {
    "app.py": "def gross(net):\n    return net\n",
    "conf.toml": '[project]\nname = "tax"\nversion = "1"\n\n[tool]\nopts = "-q"\n',
    "package.json": '{"name": "tax", "scripts": {"test": "node --test"}}\n',
    "empty.txt": "",
    "my notes.txt": "one\ntwo\nthree",
    ".hidden": "h\n",
    "tests/test_a.py": "import app\n\ndef test_a():\n    assert app.gross(250) == 300\n",
    "tests/test_b.py": "def test_b():\n    assert True\n",
    "tests/deep/data.json": '{"n": 1}\n',
    "tests/deep/old.pyc": "stale\n",
}


class Tree:
    """A small project in which a call can be both predicted and really run."""

    def __init__(self, root):
        self.root = root
        for name, text in FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)

    def predict_changes(self, tool="terminal", **args):
        """Map each changed path to its content, to None where that is unknown, or to "removed"."""
        changes = {}
        for effect in predict_effects(translate_call(tool, args, self.root)):
            name = os.path.relpath(effect.path, self.root)
            changes[name] = "removed" if effect.action is Action.REMOVE else effect.content
        return changes

    def read_files(self):
        return {
            str(path.relative_to(self.root)): path.read_bytes().decode(errors="replace")
            for path in self.root.rglob("*")
            if ".git" not in path.parts and path.is_file()
        }

    def predict_files(self, tool, **args):
        files = self.read_files()
        for name, change in self.predict_changes(tool, **args).items():
            if change == "removed":
                files = {
                    path: text
                    for path, text in files.items()
                    if not Path(path).is_relative_to(name)
                }
            else:
                files[name] = change
        return files

    def run(self, *argv):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = {**os.environ, "PATH": path, "LC_ALL": "C", "PWD": str(self.root)}
        subprocess.run(
            argv, cwd=self.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
        return self.read_files()

    def skip_without(self, program):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")

    def assert_agrees_with_bash(self, command):
        """The files that the guard predicts are those that bash leaves, byte for byte."""
        predicted = self.predict_files("terminal", command=command)
        assert predicted == self.run("bash", "-c", command)


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "project")
