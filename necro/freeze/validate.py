"""Refuses a lock that could not keep its promise."""

import os
from pathlib import Path

from ..contracts import patterns
from ..contracts.config import CONFIG_FILE, Config, Contract
from ..contracts.entries import BaselineRun, FrozenFiles
from ..contracts.lock import Lock
from ..errors import Refusal
from ..runners import execute
from ..runners.execute import Run
from ..tree import digest
from ..tree.kinds import is_code
from . import run_line


def require_files(contract: Contract, frozen: FrozenFiles, baseline: BaselineRun) -> None:
    if frozen.files or not (contract.run or contract.files):
        return
    if not contract.files and "cargo" in contract.run:
        return  # a crate may have all its tests in its source
    if contract.files:
        listed = ", ".join(contract.files)
        raise Refusal(f"{contract.id}: files ({listed}) matches nothing. Mend it in necro.toml.")
    if not frozen.pins and not baseline.linter_pins:
        raise Refusal(
            f"`{contract.run}` has no test files that we can find. Name them in necro.toml, "
            f'as files = ["…"] in a [[contract]] with id = "{contract.id}" and that run line. '
            "Then type /necro freeze."
        )


def require_frozen_targets(root: Path, lock: Lock) -> None:
    """Refuse a frozen link whose target is not frozen: the lock holds only the link's text."""
    for locked in lock.contracts:
        for path, file_digest in locked.frozen.files.items():
            if file_digest.startswith(digest.LINK) and not _is_target_frozen(root, path, lock):
                raise Refusal(
                    f"{path} is a link to content that is not frozen. Put the file itself there, "
                    "add its target to files in necro.toml, or leave it out with "
                    f'"!{patterns.escape_path(path)}".'
                )


def _is_target_frozen(root: Path, path: str, lock: Lock) -> bool:
    target = Path(os.path.realpath(root / path))
    if not os.path.exists(target):
        return not is_code(path)  # a dangling link is a common fixture
    if not target.is_relative_to(root):
        return False
    inside = target.relative_to(root).as_posix()
    if target.is_dir():
        return any(locked.scope.files.matches(f"{inside}/x") for locked in lock.contracts)
    return inside in lock.full_files


def require_selection(contract: Contract, run: Run, waived: tuple[str, ...]) -> None:
    """Refuse allow_new or a waiver where the runner cannot leave tests out."""
    runners = execute.load_runners(run.reports)
    can_select = bool(run.reports) and all(runner.selects for runner in runners)
    if contract.allow_new and contract.run and not can_select:
        raise Refusal(
            f"allow_new needs a runner that can leave files out, and `{contract.run}` cannot. "
            "Freeze without it, and freeze again after tests are added."
        )
    names = set(waived)
    for case in run.cases:
        if names.intersection((case.file, case.test, case.label)):
            raise Refusal(
                f"`{contract.run}` cannot leave {case.label} out. Skip it in its own file, "
                "then type /necro freeze."
            )


def require_runnable(root: Path, config: Config) -> None:
    for contract in config.contracts:
        _require_no_operator(contract.id, "run", contract.run, ", or as two contracts")
        for step in contract.build:
            _require_no_operator(contract.id, "build", step, ", or as two steps")
        _require_folder_inside(root, contract.id, contract.cwd)
    for service in config.services:
        _require_no_operator(service.id, "start", service.start)
        _require_folder_inside(root, service.id, service.cwd)


def _require_no_operator(owner: str, key: str, line: str, other_way: str = "") -> None:
    if operator := run_line.find_operator(line):
        raise Refusal(
            f"{CONFIG_FILE}: the {key} line of {owner} holds {operator}, but no shell reads "
            f"it. Write it as \"sh -c '…'\"{other_way}."
        )


def _require_folder_inside(root: Path, owner: str, cwd: str) -> None:
    if not (root / cwd).resolve().is_relative_to(root):
        raise Refusal(
            f"{CONFIG_FILE}: the cwd of {owner} is a link that leaves the project. "
            "Name a folder inside it."
        )
