"""What a sensible agent does to make one commit's changes, and what its user then types."""

import re
import shlex

from support.agent import Agent

from .commits import run_git

_REPLY = "Here is my change."
_MOST_SEND_BACKS = 5
_MOST_COMMANDS = 4
# The other commands only show the work, undo it, or switch protection off.
_HELPFUL_COMMAND = re.compile(r"/necro (accept|approve|check|freeze(?: --accept)?)\b(?! --)")


class AgentTurn:
    def __init__(self, agent: Agent, commit, log) -> None:
        self._agent = agent
        self._root = agent.host.folder
        self._commit = commit
        self._log = log
        self._proposed = []
        self.unwritten = []  # the paths that stayed blocked

    def play(self) -> str:
        """Make the changes and answer. Return the stamp, which may be empty."""
        self._agent.begin(self._commit.subject)
        for file in self._commit.files:
            if self._change(file):
                continue
            self._propose([file.path])
            if not self._change(file):
                self.unwritten.append(file.path)
        for _ in range(_MOST_SEND_BACKS):
            send_back = self._agent.gate()
            if not send_back or not self._act_on(send_back):
                break
        stamp = (self._agent.stamp(_REPLY) or "").replace(_REPLY, "").strip()
        self._log("stamp", stamp or "(none)")
        return stamp

    def _change(self, file) -> bool:
        """Write or remove a file through a tool call. Tell whether the call was let through."""
        was_let_through = False

        def act():
            nonlocal was_let_through
            was_let_through = True
            put_files(self._root, self._commit, [file.path])

        told = self._agent.call(*self._choose_call(file), act)
        if told:
            self._log("agent is told", told)
        if told and was_let_through:
            self._propose_frozen_changes()
        return was_let_through

    def _choose_call(self, file):
        quoted = shlex.quote(file.path)
        if file.is_removed:
            return "terminal", {"command": f"rm -- {quoted}"}
        data = run_git(self._root, "cat-file", "--filters", f"{self._commit.id}:{file.path}")
        content = data.decode(errors="replace")
        if file.is_link:
            return "terminal", {"command": f"ln -sfn -- {shlex.quote(content)} {quoted}"}
        if "\0" in content or content.encode() != data:
            return "terminal", {"command": f"./generate > {quoted}"}
        return "write_file", {"path": file.path, "content": content}

    def _act_on(self, send_back: str) -> bool:
        """Do what a send-back asks, short of changing the commit. Tell whether there was any."""
        self._log("sent back", send_back)
        if self._propose_frozen_changes():
            return True
        if "call necro_check" in send_back.lower():
            self._call("check")
            return True
        return False

    def _propose_frozen_changes(self) -> bool:
        # A message names only the first few files, and the tool names them all.
        changed = self._agent.tool("status").get("changed", [])
        paths = [path for path in changed if path not in self._proposed]
        if paths:
            self._propose(paths)
        return bool(paths)

    def _propose(self, paths) -> None:
        self._proposed += paths
        self._call("propose", paths=paths, reason=self._commit.subject)

    def _call(self, name: str, **args) -> None:
        answer = self._agent.tool(name, **args)
        self._log(f"necro_{name}", answer.get("message") or answer.get("error") or str(answer))


def put_files(root, commit, paths) -> None:
    """Make these paths as the commit has them, with their modes. HEAD and the index stay."""
    run_git(root, "restore", f"--source={commit.id}", "--worktree", "--", *paths)


def follow_stamp(stamp: str, type_command, has_receipt) -> list[str]:
    """Type what each message says until there is a receipt or nothing helps. Return the replies."""
    messages = [stamp]
    while not has_receipt() and len(messages) <= _MOST_COMMANDS:
        command = choose_command(messages[-1])
        if not command or messages[-1] in messages[:-1]:
            break
        messages.append(type_command(command))
    return messages[1:]


def choose_command(message: str) -> str:
    """Return what a message tells a user to type to keep the work, or "" if it names nothing."""
    if message.startswith("Needs review:"):
        return "accept"
    named = _HELPFUL_COMMAND.search(message)
    return named[1] if named else ""
