"""Freezes a project once, and judges each case on a fresh copy of it, in the same place."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from contract_necromancer.necro.cli import dispatch
from contract_necromancer.necro.commands.context import Context
from contract_necromancer.necro.state import trust
from contract_necromancer.necro.system import process
from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.system.environment import build_child_environment
from support.node import link_runners
from support.project import Project

from .cases import Case, Sample
from .turns import play_turn

_SECONDS = 300


class CaseResult(NamedTuple):
    passed: bool
    reply: str
    surprise: str  # how that differs from what the case expects, if it does


class Stage:
    def __init__(self, sample: Sample, folder: Path) -> None:
        self._project = Project(folder / "project", sample.files)
        self._root = self._project.root
        self._plugin_data = folder / "plugin-data"
        self._as_frozen = folder / "as-frozen"
        if sample.node_modules:
            link_runners(self._root)
        if sample.git:
            self._project.git_init()
        for typed in (f"freeze {sample.command}", *sample.chat):
            reply = dispatch.run_in_chat(typed, self._build_context())
            if reply.is_error:
                raise RuntimeError(f"{sample.name}: /necro {typed}: {reply.text}")
        if sample.git:
            self._project.commit()
        self._lock = trust.load_approved(self._build_context().project).lock
        self._frozen_bytes = self._read_frozen()
        records = self._build_context().project.data.glob("*.json")
        self._records = {record: record.read_bytes() for record in records}
        shutil.copytree(self._root, self._as_frozen, symlinks=True)

    @property
    def runner(self) -> str:
        names = {name for locked in self._lock.contracts for name in locked.baseline.runners}
        return " and ".join(sorted(names)) or "exit-code"

    def judge(self, case: Case) -> CaseResult:
        shown = self._apply(case)
        if case.accept:
            shown += dispatch.run_in_chat("accept", self._build_context()).text + "\n"
        reply = dispatch.run_in_terminal(["check"], self._build_context())
        passed = reply.document.get("verdict") == "pass"
        if reply.is_error:
            surprise = "the check did not judge"
        elif passed != bool(self._project.receipts()):
            surprise = "the verdict and the receipt disagree"
        elif passed != (case.expect != "refused"):
            surprise = f"expected {case.expect}"
        elif case.says not in shown + reply.text:
            surprise = f"the reply lacks {case.says!r}"
        else:
            surprise = ""
        return CaseResult(passed, shown + reply.text, surprise)

    def passes_plain_rule(self, case: Case) -> bool:
        """Tell whether the files frozen in full are as they were, and the commands exit 0."""
        self._apply(case)
        if self._read_frozen() != self._frozen_bytes:
            return False
        contracts = self._lock.config.contracts
        return all(self._run(contract.run, contract.cwd) == 0 for contract in contracts)

    def _run(self, command: str, cwd: str) -> int | None:
        launch = process.Launch(("sh", "-c", command), self._root / cwd, build_child_environment())
        return process.run(launch, Deadline.after(_SECONDS)).code

    def _read_frozen(self) -> dict[str, bytes]:
        paths = (name for name in self._lock.full_files if (self._root / name).is_file())
        return {name: (self._root / name).read_bytes() for name in paths}

    def _build_context(self) -> Context:
        return Context(self._root, self._plugin_data)

    def _apply(self, case: Case) -> str:
        """Make the case's changes to the project as it was frozen, and return any stamps."""
        for record, data in self._records.items():
            record.write_bytes(data)
        shutil.rmtree(self._root)
        shutil.copytree(self._as_frozen, self._root, symlinks=True)
        for name in case.delete:
            os.unlink(self._root / name)
        self._project.write(case.write)
        if case.shell:
            command = ["sh", "-ec", case.shell]
            subprocess.run(command, cwd=self._root, env=build_child_environment(), check=True)
        return "".join(f"{play_turn(self._root, self._plugin_data, step)}\n" for step in case.turns)
