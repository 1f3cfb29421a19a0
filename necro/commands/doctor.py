"""doctor: whether protection is really on here, and the fix for anything amiss. Runs no test."""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..check.launch import ContractCommand
from ..contracts.config import Config
from ..contracts.lock import LockedContract
from ..errors import NecroError
from ..integrity import drift, reference
from ..state import hosts, trust
from ..state.project import PLUGIN
from ..state.trust import TrustedLock
from ..system import process
from ..system.process import Launch
from . import host_health
from .context import Ability, Context

_NODE_PACKAGES = {"playwright": "@playwright/test"} | {
    name: name for name in ("jest", "vitest", "mocha", "tape")
}
_INSTALL = "Install it, or start from a shell that has it and type /necro freeze."


def run(context: Context) -> list[Ability]:
    return [*_examine_hosts(context), _examine_data_folder(context), *_examine_project(context)]


def _examine_hosts(context: Context) -> list[Ability]:
    others = [
        ability
        for profile in hosts.list_set_up(context.plugin_data)
        for ability in host_health.examine(profile, context.project.root)
    ]
    if context.list_abilities:
        return [*context.list_abilities(), *others]
    if others:
        return others
    if (context.plugin_data.parents[1] / "plugins" / PLUGIN).is_dir():
        advice = "Only Hermes can tell whether it loads the plugin. Run: hermes necro doctor"
    else:
        advice = (
            "In a terminal alone, no agent is guarded. Run `necro setup claude-code` or "
            "`necro setup codex`. To ask Hermes, run: hermes necro doctor"
        )
    return [Ability("The plugin is known to be loaded in an agent", False, advice)]


def _examine_data_folder(context: Context) -> Ability:
    folder = context.plugin_data
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    is_writable = nearest.is_dir() and os.access(nearest, os.W_OK)
    return Ability(f"Approvals can be kept in {folder}", is_writable, f"Make {nearest} writable.")


def _examine_project(context: Context) -> Iterator[Ability]:
    project = context.project
    label = f"The tests are frozen and approved in {project.root}"
    try:
        trusted = _load_lock(context)
    except NecroError as error:
        yield Ability(label, False, str(error))
        return
    yield Ability(label, True)
    changes = drift.find(project.root, trusted, context.deadline).changes
    advice = "/necro diff shows what changed. Type /necro accept or /necro restore."
    yield Ability("The frozen files are as the lock has them", not changes, advice)
    for locked in trusted.lock.contracts:
        command = ContractCommand(project, locked.contract, {}, variables=locked.baseline.variables)
        command = command.as_approved(trusted.approval)
        yield _examine_contract(context, trusted.lock.config, locked, command)


def _load_lock(context: Context) -> TrustedLock:
    project, ref = context.project, context.trusted_ref
    if ref and (at_ref := reference.load(project, ref, context.deadline)):
        return at_ref
    trusted = trust.load_approved(project)
    trust.require_same_file(project, trusted)
    return trusted


def _examine_contract(
    context: Context, config: Config, locked: LockedContract, command: ContractCommand
) -> Ability:
    contract = locked.contract
    launches = [command.build_launch(line) for line in (*contract.build, contract.run) if line]
    for service in config.list_services(contract):
        in_its_folder = replace(command, contract=replace(contract, cwd=service.cwd))
        launches.insert(0, in_its_folder.build_launch(service.start))
    programs = dict(map(_locate_program, launches))
    missing = [name for name, path in programs.items() if path is None]
    if contract.run and not missing:
        runners = locked.baseline.runners
        missing = [name for name in runners if _lacks_runner(context, launches[-1], name)]
    if missing:
        return Ability(f"{contract.id} finds {', '.join(missing)}", False, _INSTALL)
    found = ", ".join([*filter(None, programs.values()), *locked.baseline.runners])
    return Ability(f"{contract.id} finds {found}", True)


def _locate_program(launch: Launch) -> tuple[str, str | None]:
    is_setting = re.compile(r"env$|[A-Za-z_]\w*=").match
    name = next((word for word in launch.argv if not is_setting(word)), launch.argv[0])
    wanted = str(launch.cwd / name) if "/" in name else name
    return name, shutil.which(wanted, path=launch.env["PATH"])


def _lacks_runner(context: Context, launch: Launch, runner: str) -> bool:
    """Tell whether a runner that is a package is missing. Others come with their program."""
    if runner == "pytest" and "-m" in launch.argv[:-1]:
        option = launch.argv.index("-m")
        if launch.argv[option + 1] == "pytest":
            importing = launch._replace(argv=(*launch.argv[:option], "-c", "import pytest"))
            return process.capture(importing, context.deadline) is None
    if package := _NODE_PACKAGES.get(runner):
        folders = (launch.cwd, *launch.cwd.parents)
        return not any(_has_node_packages(folder, package) for folder in folders)
    return False


def _has_node_packages(folder: Path, package: str) -> bool:
    # A workspace's member may be the one that depends on the runner.
    places = (f"node_modules/{package}", "node_modules/.pnpm", ".pnp.cjs")
    return any((folder / place).exists() for place in places)
