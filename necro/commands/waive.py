"""waive: leave tests that are always red, or flaky, out of the run."""

import difflib
from collections.abc import Collection
from dataclasses import dataclass

from ..check.run import CheckOptions, run_check
from ..contracts.lock import LockedContract
from ..contracts.results import CheckResult
from ..errors import Refusal
from ..freeze.build import FreezeRequest, FreezeResult
from ..integrity import drift
from ..runners import execute
from ..state import trust
from . import freeze
from .context import Context
from .refusals import FilesDiffer

_NAMES_COMPARED = 5000
_LIST_THEM = "/necro waive alone lists those that fail."


@dataclass(frozen=True)
class Failing:
    result: CheckResult


def run(context: Context, names: tuple[str, ...]) -> FreezeResult | Failing:
    project = context.project
    trusted = trust.load_approved(project)
    if found := drift.find(project.root, trusted, context.deadline).changes:
        raise FilesDiffer(found, "Type /necro restore or /necro freeze first.")
    if not names:
        plan = CheckOptions(progress=context.progress)
        return Failing(run_check(project, trusted, context.deadline, plan).result)
    owners = {name: frozen for frozen in trusted.lock.contracts for name in _names(frozen)}
    already = trusted.lock.config.waived
    known = {*owners, *already}
    tests = dict(_resolved(known, name) for name in _rejoined(known, names))
    wanted = {test: base for test, base in tests.items() if not {test, base} & {*already}}
    if not wanted:
        raise Refusal("that is waived already. To undo it, edit necro.toml and type /necro freeze.")
    for test, base in wanted.items():
        _require_selection(owners[base], test)
    return freeze.run(context, FreezeRequest(waive=tuple(wanted)))


def _rejoined(known: Collection[str], words: tuple[str, ...]) -> list[str]:
    """A title, or parameters with a space in them, may have been typed without quotes."""
    if _fitting(known, " ".join(words)):
        return [" ".join(words)]
    names: list[str] = []
    for word in words:
        inside = names and "[" in names[-1] and "]" not in names[-1] and names[-1] not in known
        names.append(f"{names.pop()} {word}" if inside else word)
    return names


def _resolved(known: Collection[str], name: str) -> tuple[str, str]:
    """The full name of a test or file, with and without the parameters that were typed."""
    name = name.removeprefix("./")
    # pytest's parameters start at a bracket, and a Go subtest's name at a slash.
    for cut in (len(name), name.find("["), name.find("/", name.find("::") + 1)):
        matches = _fitting(known, name[:cut]) if cut > 0 else []
        if len(matches) > 1:
            raise Refusal(f"{name} fits {matches[0]} and {matches[1]}. Give the whole name.")
        if matches:
            return matches[0] + name[cut:], matches[0]
    spellings = {
        end: test for test in sorted(known)[:_NAMES_COMPARED] for end in (test, _last_part(test))
    }
    near = difflib.get_close_matches(name, spellings, 1)
    hint = f"Did you mean {spellings[near[0]]}?" if near else _LIST_THEM
    raise Refusal(f"no frozen test or file is named {name}. {hint}")


def _fitting(known: Collection[str], name: str) -> list[str]:
    """Those that have this name, or end in it, as we print it or as unittest does."""
    if name in known:
        return [name]
    endings = tuple(separator + name for separator in ("::", "/", ".", " > "))
    return sorted(t for t in known if t.endswith(endings) or _dotted(t).endswith(f".{name}"))


def _dotted(test: str) -> str:
    file, _, name = test.partition("::")
    if not file.endswith(".py"):
        return ""
    return ".".join(["", *file.removesuffix(".py").split("/"), *filter(None, name.split("::"))])


def _last_part(test: str) -> str:
    return test.rpartition("::")[2]


def _require_selection(locked: LockedContract, name: str) -> None:
    runners = execute.load_runners(locked.baseline.runners)
    if not runners or not all(runner.selects for runner in runners):
        raise Refusal(
            f"`{locked.contract.run}` cannot leave tests out. Skip {name} in its own file, "
            "then type /necro freeze."
        )


def _names(locked: LockedContract) -> set[str]:
    files = {test.partition("::")[0] for test in locked.baseline.tests}
    return {*locked.baseline.tests, *files, *locked.baseline.unloaded, *locked.frozen.files} - {""}
