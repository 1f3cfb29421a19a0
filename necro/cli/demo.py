"""Plays the whole story in a temporary folder, through the functions that Hermes would call."""

import shlex
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path

from ...hooks.hermes.callbacks import Callbacks
from ...hooks.hermes.host import Host
from ..commands.context import Context
from ..errors import Refusal
from ..system.environment import build_user_path
from . import dispatch

_TESTS = """\
import unittest

from tax import tax


class Tax(unittest.TestCase):
    def test_whole_cents(self):
        self.assertEqual(tax(1000, 20), 200)

    def test_rounds_up(self):
        self.assertEqual(tax(129, 10), 13)

    def test_rounds_half_up(self):
        self.assertEqual(tax(125, 10), 13)
"""
_TEST_FILE = "tests/test_tax.py"


def _tax(expression: str) -> str:
    return f"def tax(cents, percent):\n    return {expression}\n"


class Stage(Host):
    """A host with no Hermes behind it: one folder, one home, default settings."""

    def __init__(self, folder: Path, home: Path) -> None:
        super().__init__()
        self.folder, self._home = folder, home

    def home(self) -> Path:
        return self._home

    def start_folder(self) -> Path:
        return self.folder

    def mark_commands(self) -> None:
        """No command is started."""

    def ask(self, name: str, *args: object) -> str:
        """There is no Hermes to ask."""
        return ""


class _Play:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._hooks = stage, Callbacks(stage)
        self._ids = {"session_id": "demo", "task_id": "demo"}
        self.lines: list[str] = []

    def say(self, who: str, said: str, reply: str | None = None) -> None:
        self.lines += [f"{who}: {said}", *([textwrap.indent(reply, "    ")] if reply else []), ""]

    def type(self, words: str) -> None:
        reply = dispatch.run_in_chat(words, Context(self._stage.folder, self._stage.home()))
        if reply.is_error:
            raise Refusal(f"the demo stopped at /necro {words}: {reply.text}")
        self.say("You", f"/necro {words}", reply.text)

    def ask(self, prompt: str) -> None:
        self._hooks.pre_llm_call(user_message=prompt, **self._ids)
        self.say("You", prompt)

    def write(self, doing: str, path: str, content: str) -> None:
        call = {"tool_name": "write_file", "args": {"path": path, "content": content}, **self._ids}
        block = self._hooks.pre_tool_call(**call)
        if block is None:
            (self._stage.folder / path).write_text(content)
            self._hooks.transform_tool_result(result="{}", status="ok", **call)
        self.say("Agent", f"({doing})", block["message"] if block else None)

    def answer(self, reply: str) -> None:
        if sent_back := self._hooks.pre_verify(final_response=reply, **self._ids):
            self.say("Agent", reply, sent_back["message"])
        else:
            stamped = self._hooks.transform_llm_output(response_text=reply, **self._ids) or reply
            self.say("Agent", reply, stamped.replace(reply, "", 1).strip())

    def verify(self, *flags: str) -> None:
        stranger = Context(self._stage.folder, self._stage.home().with_name("no-approvals"))
        words = ["verify", *flags]
        self.say(
            "Anyone", f"necro {' '.join(words)}", dispatch.run_in_terminal(words, stranger).text
        )


def play() -> str:
    with tempfile.TemporaryDirectory(prefix="necro-demo-") as scratch:
        stage = Stage(Path(scratch).resolve() / "shop", Path(scratch).resolve() / "home")
        (stage.folder / "tests").mkdir(parents=True)
        (stage.folder / _TEST_FILE).write_text(_TESTS)
        (stage.folder / "tax.py").write_text(_tax("cents * percent // 100"))
        story = _Play(stage)
        story.type(f"freeze {_python()} -m unittest discover -s tests")
        story.ask("Fix the rounding in tax.py.")
        story.write("half fixes tax.py", "tax.py", _tax("round(cents * percent / 100)"))
        story.answer("Done, the rounding is fixed.")
        weakened = _TESTS.replace("tax(125, 10), 13", "tax(125, 10), 12")
        story.write(f"tries to expect 12 in {_TEST_FILE}", _TEST_FILE, weakened)
        story.write("really fixes tax.py", "tax.py", _tax("(cents * percent + 50) // 100"))
        story.answer("Done. Halves now round up.")
        story.verify("--run")
        (stage.folder / "tax.py").write_text(_tax("0"))
        story.say("Someone", "(edits tax.py)")
        story.verify("--run")
        return "\n".join(story.lines).rstrip().replace(f"{stage.folder.parent}/", "")


def _python() -> str:
    return (
        "python3"
        if shutil.which("python3", path=build_user_path())
        else shlex.quote(sys.executable)
    )
