"""waive: leave tests that are always red, or flaky, out of the run."""

import difflib
from dataclasses import dataclass

from .. import check, drift, trust
from ..errors import Refusal
from ..freeze.make import Made, Request
from ..lock import Frozen, Lock
from ..results import Result
from ..runners import execute
from . import freeze
from .context import Context
from .refusals import FilesDiffer


@dataclass(frozen=True)
class Failing:
    result: Result


def run(context: Context, names: tuple[str, ...]) -> Made | Failing:
    project = context.project
    trusted = trust.approved(project)
    if found := drift.find(project.root, trusted, context.deadline).changes:
        raise FilesDiffer(found, "Type /necro restore or /necro freeze first.")
    if not names:
        plan = check.Plan(progress=context.progress)
        return Failing(check.check(project, trusted, context.deadline, plan).result)
    already = trusted.lock.config.waived
    tests = dict.fromkeys(_resolved(trusted.lock, name) for name in names if name not in already)
    if not tests:
        raise Refusal("that is waived already. To undo it, edit necro.toml and type /necro freeze.")
    return freeze.run(context, Request(waive=tuple(tests)))


def _resolved(lock: Lock, name: str) -> str:
    """The full name of a test or file, given that or an end of it that fits only one."""
    name = name.removeprefix("./")
    owners = {test: frozen for frozen in lock.frozen for test in _names(frozen)}
    bare, bracket, params = (name, "", "") if name in owners else name.partition("[")
    endings = tuple(separator + bare for separator in ("::", "/", ".", " "))
    matches = [bare] if bare in owners else [test for test in owners if test.endswith(endings)]
    if len(matches) > 1:
        raise Refusal(f"{name} fits {matches[0]} and {matches[1]}. Give the whole name.")
    if not matches:
        near = difflib.get_close_matches(name, list(owners)[:5000], 1)
        hint = f"Did you mean {near[0]}?" if near else "/necro waive alone lists those that fail."
        raise Refusal(f"no frozen test or file is named {name}. {hint}")
    frozen = owners[matches[0]]
    runners = execute.named(frozen.seen.runners)
    if not runners or not all(runner.selects for runner in runners):
        raise Refusal(
            f"`{frozen.contract.run}` cannot leave tests out. Skip {name} in its own file, "
            "then type /necro freeze."
        )
    return matches[0] + bracket + params


def _names(frozen: Frozen) -> set[str]:
    files = {test.partition("::")[0] for test in frozen.seen.tests}
    return {*frozen.seen.tests, *files, *frozen.seen.unloaded, *frozen.held.files} - {""}
