"""The real Claude Code and Codex, each with a throwaway home and a scripted model."""

import json
import os
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from driver.model import Request, ScriptedModel, Step, ToolCall, call
from isolated import can_isolate, is_isolated

from support.tools import CHECKOUT, write_files

INSTALLED = CHECKOUT / ".tools/hosts/node_modules"
_KEY = "dummy-key-for-a-scripted-model"


class _Model(ScriptedModel):
    def _next_step(self, request: Request) -> Step:
        """Codex offers a tool even when it only asks for a title."""
        wants_title = "format" in request.body.get("text", {})
        return '{"title": "Scripted"}' if wants_title else super()._next_step(request)


class CommandLineHost:
    name: str  # as `necro setup` takes it
    typed_as: str
    program: Path | None
    chat_flags: tuple[str, ...]
    first_questions: tuple[tuple[str, str], ...]  # what it asks, and the answer to choose
    ready: str  # on the screen once it takes a prompt

    def __init__(self, home: Path, path: str) -> None:
        if can_isolate() and not is_isolated():
            raise RuntimeError(
                "A host may only see loopback. Run: python e2e/isolated.py <command>"
            )
        self.home, self.model = home, _Model()
        (home / "tmp").mkdir(parents=True)
        self.env = {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PATH": f"{path}:{Path(shutil.which('node')).parent}",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            **self._configure(),
        }

    def run(self, *words: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
        """Run a program as this host's user."""
        return subprocess.run(
            list(map(str, words)),
            cwd=cwd or self.home,
            env=self.env,
            input="",
            capture_output=True,
            text=True,
            timeout=180,
            check=False,
        )

    def ask(self, prompt: str, folder: Path, steps: Iterable[Step]) -> str:
        """Play one headless turn, and return all that it printed."""
        self.model.load(steps)
        done = self.run(self.program, *self._build_headless_words(prompt), cwd=folder)
        assert done.returncode == 0 and not self.model.remaining, done.stdout + done.stderr
        return done.stdout + done.stderr

    def was_told(self, text: str) -> bool:
        """Whether this text has reached the model."""
        wanted = json.dumps(text)[1:-1]
        return any(wanted in json.dumps(request.body) for request in self.model.requests)

    @contextmanager
    def chat(self, folder: Path) -> Iterator["Terminal"]:
        terminal = Terminal(self)
        command = shlex.join([str(self.program), *self.chat_flags])
        terminal.tmux("new-session", "-d", "-x", 200, "-y", 120, "-c", folder, command)
        try:
            for question, answer in self.first_questions:
                terminal.choose(question, answer)
            terminal.wait_for(self.ready)
            yield terminal
        finally:
            terminal.tmux("kill-server")  # only our own, which has its socket in the throwaway home

    def write(self, path: Path, content: str) -> Step:
        raise NotImplementedError

    def shell(self, command: str) -> ToolCall:
        raise NotImplementedError

    def _configure(self) -> dict[str, str]:
        raise NotImplementedError

    def _build_headless_words(self, prompt: str) -> list[str]:
        raise NotImplementedError


class Terminal:
    """Both hosts draw by moving the cursor, so tmux keeps the screen that a user would see."""

    def __init__(self, host: CommandLineHost) -> None:
        self._host = host

    def tmux(self, *words: object) -> str:
        return self._host.run("tmux", "-f", os.devnull, "-S", "tmux.socket", *words).stdout

    def wait_for(self, text: str) -> str:
        """Return the screen's words on one line, once they hold this text."""
        deadline = time.monotonic() + 90
        while text not in (words := " ".join((screen := self._read_screen()).split())):
            assert time.monotonic() < deadline, f"gave up waiting for {text!r}:\n{screen.strip()}"
            time.sleep(0.2)
        return words

    def choose(self, question: str, answer: str) -> None:
        self.wait_for(question)
        for _ in range(20):
            time.sleep(0.5)  # a host ignores a key that comes at once
            lines = [line.strip() for line in self._read_screen().splitlines() if answer in line]
            if not lines:
                return
            self.tmux("send-keys", "Enter" if lines[0].startswith(("❯", "›")) else "Down")

    def type(self, line: str, *, until: str, steps: Iterable[Step] = ()) -> str:
        self._host.model.load(steps)
        self.tmux("send-keys", "-l", line)
        self.wait_for(line)
        time.sleep(0.5)  # or Enter is taken for part of a paste
        self.tmux("send-keys", "Enter")
        return self.wait_for(until)

    def _read_screen(self) -> str:
        return self.tmux("capture-pane", "-p")


class ClaudeCode(CommandLineHost):
    name, typed_as, ready = "claude-code", "/necro", "accept edits on"
    program = next(INSTALLED.glob("@anthropic-ai/claude-code-*/claude"), None)
    chat_flags = ("--allowedTools", "Bash", "--permission-mode", "acceptEdits")
    first_questions = (("trust this folder", "Yes, I trust"),)

    def write(self, path: Path, content: str) -> Step:
        """It overwrites only a file that has been read."""
        read = call("Read", file_path=str(path))
        return [read, call("Write", file_path=str(path), content=content)]

    def shell(self, command: str) -> ToolCall:
        return call("Bash", command=command)

    def _configure(self) -> dict[str, str]:
        approved = {"approved": [_KEY[-20:]], "rejected": []}
        state = {"hasCompletedOnboarding": True, "customApiKeyResponses": approved}
        write_files(self.home, {".claude.json": json.dumps(state)})
        return {
            "ANTHROPIC_BASE_URL": self.model.url.removesuffix("/v1"),
            "ANTHROPIC_API_KEY": _KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def _build_headless_words(self, prompt: str) -> list[str]:
        return ["-p", prompt, *self.chat_flags, "--output-format", "stream-json", "--verbose"]


class Codex(CommandLineHost):
    name, typed_as, ready = "codex", "necro", "Ask Codex"
    program = next(INSTALLED.glob(".bin/codex"), None)
    chat_flags = ("--no-daemon", "-s", "workspace-write")
    first_questions = (
        ("Trust this folder?", "Trust and continue"),
        ("Hooks need review", "Trust all and continue"),
        ("Try new model", "Use existing model"),
    )

    def write(self, path: Path, content: str) -> Step:
        lines = "".join(f"+{line}\n" for line in content.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
        return self.shell(f"apply_patch <<'END'\n{patch}\nEND")

    def shell(self, command: str) -> ToolCall:
        return call("exec_command", cmd=command, login=False)

    def _configure(self) -> dict[str, str]:
        settings = f"""\
model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"""
        write_files(self.home / ".codex", {"config.toml": settings})
        return {"SCRIPTED_KEY": _KEY}

    def _build_headless_words(self, prompt: str) -> list[str]:
        return ["exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust", prompt]
