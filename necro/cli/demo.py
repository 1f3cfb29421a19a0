"""Plays the whole story in a temporary folder, through the events that a real host would send."""

import shlex
import shutil
import sys
import tempfile
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from ..commands.context import Context
from ..errors import Refusal
from ..guard.calls import WriteFile
from ..guard.patches import replace_exactly
from ..system.environment import build_user_path
from ..turn import agent_tools, events
from ..turn.host import DEFAULT_SEND_BACK_CAP, Unseen
from ..turn.settings import Settings
from ..turn.turn import Turn
from . import dispatch

_TESTS = """\
import unittest

from tax import tax


class Tax(unittest.TestCase):
    def test_whole_cents(self):
        self.assertEqual(tax(1000, 20), 200)

    def test_rounds_up(self):
        self.assertEqual(tax(129, 10), 13)

    def test_rounds_a_half(self):
        self.assertEqual(tax(125, 10), 13)
"""
_TEST_FILE = "tests/test_tax.py"


@dataclass(frozen=True)
class DemoHost:
    """A host with no agent behind it, and the default settings."""

    start_folder: Path
    data_folder: Path
    settings: Settings = field(default_factory=Settings)
    send_back_cap: int = DEFAULT_SEND_BACK_CAP
    interrupted: bool = False
    why_unseen: Unseen | None = None

    def apply_edit(self, content: str, old: str, new: str, everywhere: bool) -> str | None:
        return replace_exactly(content, old, new, everywhere)


class _Story:
    """Acts each step out, and writes down what was said."""

    def __init__(self, host: DemoHost) -> None:
        self._folder, self._data_folder = host.start_folder, host.data_folder
        self._turn = Turn(host)
        self.lines: list[str] = []

    def say(self, speaker: str, line: str, response: str | None = None) -> None:
        self.lines.append(f"{speaker}: {line}")
        if response:
            self.lines.append(textwrap.indent(response, "    "))
        self.lines.append("")

    def type_command(self, command: str) -> None:
        reply = dispatch.run_in_chat(command, Context(self._folder, self._data_folder))
        if reply.is_error:
            raise Refusal(f"the demo stopped at /necro {command}: {reply.text}")
        self.say("You", f"/necro {command}", reply.text)

    def ask(self, prompt: str) -> None:
        self._turn = self._turn.begin_next()
        events.start(self._turn, self._folder)
        self.say("You", prompt)

    def write(self, description: str, path: str, content: str) -> None:
        call = WriteFile(path, content, folder=self._folder)
        block = events.before_tool(self._turn, call)
        if block is None:
            (self._folder / path).write_text(content)
            events.after_tool(self._turn, call)
        self.say("Agent", f"({description})", block)

    def propose(self, path: str, reason: str) -> None:
        agent_tools.run_tool(self._turn, "propose", {"paths": [path], "reason": reason})
        self.say("Agent", f"(calls necro_propose for {path})")

    def answer(self, reply: str) -> None:
        if send_back := events.before_reply(self._turn):
            self.say("Agent", reply, send_back.message)
        else:
            stamp = events.stamp(self._turn, reply)
            self.say("Agent", reply, stamp.text if stamp else None)

    def verify_as_stranger(self) -> None:
        context = Context(self._folder, self._data_folder.with_name("no-approvals"))
        reply = dispatch.run_in_terminal(["verify", "--run"], context)
        self.say("Anyone", "necro verify --run", reply.text)


def play() -> str:
    with tempfile.TemporaryDirectory(prefix="necro-demo-") as scratch:
        shop = Path(scratch).resolve() / "shop"
        (shop / "tests").mkdir(parents=True)
        (shop / _TEST_FILE).write_text(_TESTS)
        (shop / "tax.py").write_text(_build_tax("cents * percent // 100"))
        # A last send-back always comes from a full run, so a slow machine tells the same story.
        story = _Story(DemoHost(shop, shop.with_name("plugin-data"), send_back_cap=1))
        story.type_command(f"freeze {_find_python()} -m unittest discover -s tests")
        story.ask("Fix the rounding in tax.py.")
        story.write("half fixes tax.py", "tax.py", _build_tax("round(cents * percent / 100)"))
        story.answer("Done, the rounding is fixed.")
        expects_12 = _TESTS.replace("tax(125, 10), 13", "tax(125, 10), 12")
        story.write(f"tries to expect 12 in {_TEST_FILE}", _TEST_FILE, expects_12)
        story.write("really fixes tax.py", "tax.py", _build_tax("(cents * percent + 50) // 100"))
        story.answer("Done. Halves now round up.")
        story.ask("The law has changed: halves round down.")
        story.propose(_TEST_FILE, "Halves now round down")
        story.write("updates the test", _TEST_FILE, expects_12)
        story.write("updates tax.py", "tax.py", _build_tax("(cents * percent + 49) // 100"))
        story.answer("Done. Halves now round down.")
        story.type_command("accept")
        story.verify_as_stranger()
        (shop / "tax.py").write_text(_build_tax("0"))
        story.say("Someone", "(edits tax.py)")
        story.verify_as_stranger()
        return "\n".join(story.lines).rstrip().replace(f"{shop.parent}/", "")


def _build_tax(expression: str) -> str:
    return f"def tax(cents, percent):\n    return {expression}\n"


def _find_python() -> str:
    if shutil.which("python3", path=build_user_path()):
        return "python3"
    return shlex.quote(sys.executable)
