"""Freezes a scratch copy, and takes it through one commit after another."""

import os
import re
import subprocess
from dataclasses import dataclass

from contract_necromancer.necro.freeze import virtualenv
from contract_necromancer.necro.state import trust
from contract_necromancer.necro.system.environment import build_child_environment
from support.agent import Agent

from . import actors, commits
from .commits import Commit, Kind, Unusable

_SECONDS = 600


@dataclass(frozen=True)
class CommitResult:
    commit: Commit
    kind: Kind
    commands: int
    is_done: bool  # every file was written, and a receipt was left
    fails_without_us: bool
    remarks: int
    own_lines: int
    receipt_lines: int
    lock_lines: int

    @property
    def needed_user(self) -> bool:
        return self.commands > 0 or not self.is_done


class Replay:
    """`log` takes a speaker and a message. Raises Unusable if the freeze is refused."""

    def __init__(self, project, command: str, log, *, allow_new: bool) -> None:
        self._project = project
        self._root = project.root
        self._log = log
        flag = "--allow-new " if allow_new else ""
        self._freeze(f"{flag}{command}")
        project.commit("Freeze the tests")
        self._agent = Agent(self._root)

    def play(self, commit: Commit) -> CommitResult:
        self._log("commit", f"{commit.id[:8]} {commit.subject}")
        lock_before, receipts_before = self._load_lock(), self._list_receipts()

        def has_receipt():
            return bool(self._list_receipts() - receipts_before)

        turn = actors.AgentTurn(self._agent, commit, self._log)
        stamp = turn.play()
        replies = actors.follow_stamp(stamp, self._type, has_receipt)
        is_done = not turn.unwritten and (has_receipt() or not commit.files)
        fails_without_us = False
        if not is_done:
            self._start_afresh(commit, turn.unwritten)
            fails_without_us = not self._passes_without_us()
        self._commit_all(commit)

        kind = self._classify(commit, lock_before)
        self._log("counted under", "Fail without us" if fails_without_us else kind.value)
        receipt_lines = self._count_added_lines(".necro/receipts")
        last_message = [stamp, *replies][-1]
        return CommitResult(
            commit,
            kind,
            commands=len(replies),
            is_done=is_done,
            fails_without_us=fails_without_us,
            remarks=len(re.findall(r"(?m)^Note:", last_message)) if is_done else 0,
            own_lines=len(commits.read_diff(self._root, commit.parent, commit.id).added),
            receipt_lines=receipt_lines,
            lock_lines=self._count_added_lines(".necro", "necro.toml") - receipt_lines,
        )

    def _type(self, command: str) -> str:
        reply = self._project.chat(command)
        self._log(f"/necro {command}", reply)
        return reply

    def _freeze(self, words: str) -> None:
        reply = self._type(f"freeze {words}".strip())
        if not re.search(r"(?m)^Frozen\b", reply):
            raise Unusable(f"/necro freeze said: {reply}")

    def _start_afresh(self, commit: Commit, unwritten) -> None:
        """Finish a commit by hand, uncounted, so that the next one does not pay for it."""
        self._log("benchmark", "This commit was not done. What follows is not counted.")
        if unwritten:
            actors.put_files(self._root, commit, unwritten)
        if self._project.status().get("changed"):
            self._freeze("--accept")

    def _commit_all(self, commit: Commit) -> None:
        # A project may track a file that its own .gitignore names.
        if written := [file.path for file in commit.files if not file.is_removed]:
            commits.run_git(self._root, "add", "--force", "--", *written)
        self._project.commit(commit.subject or commit.id)

    def _classify(self, commit: Commit, before) -> Kind:
        after = self._load_lock()
        # A file such as pyproject.toml is frozen only in part, which its name cannot show.
        if _select_pins(before, commit) != _select_pins(after, commit):
            return Kind.CHANGES_TESTS
        return commits.classify(self._root, commit, {*before.full_files, *after.full_files})

    def _load_lock(self):
        return trust.load_approved(self._project.core).lock

    def _list_receipts(self):
        return {(path, path.stat().st_mtime_ns) for path in self._project.receipts()}

    def _count_added_lines(self, *paths: str) -> int:
        return len(commits.read_diff(self._root, "HEAD~", "HEAD", paths).added)

    def _passes_without_us(self) -> bool:
        return all(map(self._exits_0, self._load_lock().config.contracts))

    def _exits_0(self, contract) -> bool:
        variables = build_child_environment(contract.env)
        if found := virtualenv.find(self._root, contract.cwd, ()):
            variables["PATH"] = f"{found / 'bin'}{os.pathsep}{variables['PATH']}"
        try:
            done = subprocess.run(
                ["env", *contract.words],
                cwd=self._root / contract.cwd,
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_SECONDS,
            )
        except subprocess.TimeoutExpired:
            return False
        return done.returncode == 0


def _select_pins(lock, commit: Commit):
    """Return the pinned settings in the commit's files, other than test code like conftest.py."""
    paths = {file.path for file in commit.files if not commits.is_test_like(file.path)}
    return [
        {path: fields for path, fields in locked.frozen.pins.items() if fields and path in paths}
        for locked in lock.contracts
    ]
