"""Drives the whole product on a folder, as a user does in chat and in a terminal."""

import json
import os
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from contract_necromancer.necro.cli import dispatch
from contract_necromancer.necro.commands.context import Context
from contract_necromancer.necro.state import history, trust
from support.tools import write_files

GIT_IDENTITY = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")

TAX = "def tax(amount):\n    return amount // 10\n"
BROKEN_TAX = TAX.replace("10", "20")
TEST_TAX = """\
import unittest

from tax import tax


class Tax(unittest.TestCase):
    def test_tenth(self):
        self.assertEqual(tax(100), 10)

    def test_zero(self):
        self.assertEqual(tax(0), 0)
"""
UNITTEST_FILES = {"tax.py": TAX, "tests/__init__.py": "", "tests/test_tax.py": TEST_TAX}


def config(run="sh tests/run.sh", files=("tests/**",), **keys):
    """A necro.toml with one contract."""
    values = {"id": "C1", "run": run, "files": files, **keys}
    return "[[contract]]\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in values.items())


# The quickest project there is, for tests that are not about a runner.
SHELL_FILES = {"answer": "42\n", "tests/run.sh": "grep -qx 42 answer\n", "necro.toml": config()}


def holds(actual, expected):
    """Whether JSON output has all that is expected. It may have gained fields."""
    if isinstance(expected, dict):
        return all(key in actual and holds(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(holds, actual, expected))
    return type(actual) is type(expected) and actual == expected


class Answer(NamedTuple):
    code: int
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Project:
    def __init__(self, root, files=None):
        self.root = Path(os.path.realpath(root))
        self.root.mkdir(parents=True, exist_ok=True)
        self.write(files or {})

    def write(self, files):
        write_files(self.root, files)
        return self

    def read(self, path):
        return (self.root / path).read_text()

    def remove(self, path):
        (self.root / path).unlink()
        return self

    def link(self, path, target):
        (self.root / path).unlink(missing_ok=True)
        (self.root / path).symlink_to(target)
        return self

    @property
    def core(self):
        """The product's own record of this project."""
        return Context(self.root).project

    def agent_wrote(self, files):
        """Edit files, and note it as the hooks do at the end of a turn."""
        self.write(files)
        noted = {"agent_changes": tuple(files), "agent_worked": True}
        history.update(self.core, lambda old: replace(old, **noted))
        return self

    def git(self, *args):
        command = ["git", *GIT_IDENTITY, "-c", "commit.gpgsign=false", *map(str, args)]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def git_init(self):
        self.git("init", "-q", "-b", "main")
        return self.commit()

    def commit(self, message="work"):
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self

    def clone(self, target, *flags):
        self.git("clone", "-q", *flags, self.root.as_uri(), target)
        return Project(target)

    def chat(self, typed):
        return dispatch.run_in_chat(typed, Context(self.root)).text

    def freeze(self, typed=""):
        message = self.chat(f"freeze {typed}")
        assert "Frozen" in message and "/necro unfreeze" in message, message
        return self

    def cli(self, *words):
        reply = dispatch.run_in_terminal(words, Context(self.root))
        return Answer(reply.code, reply.text)

    def check(self, *flags):
        return self.cli("check", "--json", *flags).json

    def status(self):
        return self.cli("status", "--json").json

    def verify(self, *words):
        return self.cli("verify", "--json", *words).json

    def receipts(self):
        return sorted((self.root / ".necro/receipts").glob("*.json"))

    def guard(self, tool, /, **args):
        """The message that blocks this call, or None."""
        from contract_necromancer.hooks.hermes.tool_names import translate_call
        from contract_necromancer.necro.guard import policy, predict
        from contract_necromancer.necro.report import agent

        project = Context(self.root).project
        effects = predict.predict_effects(translate_call(tool, args, self.root))
        block = policy.find_block(project, trust.load_approved(project).lock, effects)
        return agent.format_block(block) if block else None
