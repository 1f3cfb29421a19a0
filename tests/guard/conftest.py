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
    """A small project in which a call can be both foretold and really run."""

    def __init__(self, root):
        self.root = root
        for name, text in FILES.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)

    def changes(self, tool="terminal", **args):
        """Each changed path, with its content, None where that is unknown, or "removed"."""
        return {
            os.path.relpath(each.path, self.root): (
                "removed" if each.action is Action.REMOVE else each.content
            )
            for each in predict_effects(translate_call(tool, args, self.root))
        }

    def files(self):
        paths = [p for p in self.root.rglob("*") if ".git" not in p.parts and p.is_file()]
        return {
            str(p.relative_to(self.root)): p.read_bytes().decode(errors="replace") for p in paths
        }

    def foretell(self, tool, **args):
        files = self.files()
        for name, change in self.changes(tool, **args).items():
            if change == "removed":
                files = {n: text for n, text in files.items() if not Path(n).is_relative_to(name)}
            else:
                files[name] = change
        return files

    def run(self, *argv):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = {**os.environ, "PATH": path, "LC_ALL": "C", "PWD": str(self.root)}
        subprocess.run(
            argv, cwd=self.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
        return self.files()

    def needs(self, program):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")

    def agrees_with_bash(self, command):
        """The files that the guard foretells are those that bash leaves, byte for byte."""
        foretold = self.foretell("terminal", command=command)
        assert foretold == self.run("bash", "-c", command)


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path / "project")
