"""Sends a host's events to the launcher, as that host does. e2e/ runs the hosts themselves."""

import itertools
import json
import os
import subprocess

from contract_necromancer.necro.commands import setup
from contract_necromancer.necro.state.hosts import PROFILES
from support.tools import write_files


class HookedSession:
    def __init__(self, name, folder, session="s1"):
        self.name, self.folder, self.session = name, folder, session
        self.command = setup.build_hooks(PROFILES[name])["Stop"]["hooks"][0]["command"]
        self.env = {"CLAUDE_PROJECT_DIR": str(folder)} if name == "claude-code" else {}
        self._ids = map(str, itertools.count())

    def detach(self):
        """Make each hook an orphan, in case it is an agent that runs these tests."""
        self.command = f"exec 3<&0; ({self.command}) <&3 &"
        return self

    def run(self, stdin):
        env = {**os.environ, **self.env}
        words = ["sh", "-c", self.command]
        return subprocess.run(words, input=stdin, cwd=self.folder, env=env, capture_output=True)

    def send(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": self.session, "cwd": str(self.folder)}
        done = self.run(json.dumps(payload | fields).encode())
        assert (done.returncode, done.stderr) == (0, b""), done.stderr.decode()
        answer = json.loads(done.stdout or "{}")
        context = answer.get("hookSpecificOutput", {}).get("additionalContext")
        return answer.get("reason") or answer.get("systemMessage") or context

    def begin(self, prompt="Fix it."):
        self.briefing = self.send("UserPromptSubmit", prompt=prompt, turn_id=next(self._ids))
        return self

    def call(self, tool, args, act=lambda: None, **fields):
        """What the agent is told: the block, the warning, or nothing."""
        fields |= {"tool_name": tool, "tool_input": args, "tool_use_id": next(self._ids)}
        if block := self.send("PreToolUse", **fields):
            return block
        act()
        return self.send("PostToolUse", **fields)

    def write(self, path, content, **fields):
        tool, args = "Write", {"file_path": str(self.folder / path), "content": content}
        if self.name == "codex":
            lines = "".join(f"+{line}\n" for line in content.splitlines())
            patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n"
            tool, args = "apply_patch", {"command": patch}
        return self.call(tool, args, lambda: write_files(self.folder, {path: content}), **fields)

    def shell(self, command, act=lambda: None, **fields):
        return self.call("Bash", {"command": command}, act, **fields)

    def stop(self, reply="Here is my change.", **fields):
        return self.send("Stop", last_assistant_message=reply, **fields)
