"""waive: leave tests that are always red, or flaky, out of the run."""

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ..check.options import CheckOptions
from ..check.run import run_check
from ..contracts.lock import LockedContract
from ..contracts.results import CheckResult
from ..errors import Refusal
from ..freeze.build import FreezeRequest, FreezeResult
from ..integrity import drift
from ..runners import execute
from ..runners.base import get_test_file
from ..runners.cargo.output import DOCTEST
from ..state import history, trust
from ..tree.kinds import collect_folders
from . import freeze
from .context import Context
from .refusals import FilesDiffer

_NAMES_COMPARED = 5000  # for a suggestion, since difflib is slow
# Such a file may hold tests that the lock does not list: new ones, or those behind a failed import.
_TEST_FILE_NAME = re.compile(r"(?:^|/)test_[^/]*\.py$|_test\.(?:py|go)$|\.(?:test|spec)\.\w+$")


@dataclass(frozen=True)
class WaiverOffer:
    """The answer to a bare `waive`: a check, whose failures the user may want to leave out."""

    result: CheckResult
    flaky: tuple[str, ...]  # tests that have failed and then passed on the same files


def run(context: Context, words: tuple[str, ...]) -> FreezeResult | WaiverOffer:
    """Freeze again with these tests, files or folders waived. With none, show what fails."""
    project = context.project
    trusted = trust.load_approved(project)
    drifted = drift.find(project.root, trusted, context.deadline)
    if drifted.changes:
        raise FilesDiffer(drifted.changes, "Type /necro accept or /necro restore first.")
    if not words:
        options = CheckOptions(progress=context.progress)
        result = run_check(project, trusted, context.deadline, options).result
        frozen = {test for locked in trusted.lock.contracts for test in locked.baseline.tests}
        return WaiverOffer(result, tuple(filter(frozen.__contains__, history.read(project).flaky)))

    owners: dict[str, LockedContract] = {}
    for locked in trusted.lock.contracts:
        new_files = drifted.contracts[locked.contract.id].new_files
        owners |= dict.fromkeys([*_list_waivable_names(locked), *new_files], locked)
    waived = trusted.lock.config.waived
    known = {*owners, *waived}
    folders = {f"{folder}/" for folder in collect_folders(map(get_test_file, known))}
    requested: dict[str, str] = {}
    for name in _join_split_names(known | folders, words):
        if folder := _find_folder(known, folders, name):
            requested |= {below: below for below in _list_tests_below(folder, owners, waived)}
        else:
            requested.update([_resolve_name(known, folders, name)])
    new_waivers = []
    for test, without_parameters in requested.items():
        if test not in waived and without_parameters not in waived:
            _require_selection(owners[without_parameters], test)
            new_waivers.append(test)
    if not new_waivers:
        raise Refusal("that is waived already. To undo it, edit necro.toml and type /necro freeze.")
    return freeze.run(context, FreezeRequest(waive=tuple(new_waivers)))


def _list_waivable_names(locked: LockedContract) -> set[str]:
    files = map(get_test_file, locked.baseline.tests)
    return {*locked.baseline.tests, *files, *locked.baseline.unloaded, *locked.frozen.files} - {""}


def _find_folder(known: Collection[str], folders: Collection[str], name: str) -> str | None:
    """Return the folder, ending in a slash, that was named by its path or by the end of it."""
    name = name.removeprefix("./")
    folder = f"{name.rstrip('/')}/"
    if folder in folders:
        return folder
    if _find_matches(known, name):
        return None
    return _choose_match(name, _find_matches(folders, folder))


def _list_tests_below(
    folder: str, owners: Mapping[str, LockedContract], waived: Collection[str]
) -> list[str]:
    """Return the waivers that leave out a folder's tests. Its helpers stay, for other tests."""
    below = {name: locked for name, locked in owners.items() if name.startswith(folder)}
    names = {name for name in waived if name.startswith(folder)}
    for name, locked in below.items():
        if name in locked.baseline.tests:
            # Cargo runs a file's doctests even if the file is left out.
            names.add(name if f"::{DOCTEST}" in name else get_test_file(name))
        elif name in locked.baseline.unloaded or _TEST_FILE_NAME.search(name):
            names.add(name)
    if not names:
        _require_selection(next(iter(below.values())), folder)
        raise Refusal(f"no test ran in {folder}. /necro waive alone lists those that fail.")
    return sorted(names)


def _join_split_names(known: Collection[str], words: tuple[str, ...]) -> list[str]:
    """Put back together a title, or parameters with a space, that was typed without quotes."""
    as_one_name = " ".join(words)
    if _find_matches(known, as_one_name) or _find_matches(known, f"{as_one_name}/"):
        return [as_one_name]
    names: list[str] = []
    for word in words:
        if names and _has_open_bracket(names[-1]) and names[-1] not in known:
            names[-1] += f" {word}"
        else:
            names.append(word)
    return names


def _has_open_bracket(name: str) -> bool:
    return "[" in name and "]" not in name


def _resolve_name(known: Collection[str], folders: Collection[str], name: str) -> tuple[str, str]:
    """Return the full name of a test or file, with and without the parameters that were typed."""
    name = name.removeprefix("./")
    pytest_parameters_start = name.find("[")
    go_subtest_start = name.find("/", name.find("::") + 1)
    for end in (len(name), pytest_parameters_start, go_subtest_start):
        if end <= 0:
            continue
        if match := _choose_match(name, _find_matches(known, name[:end])):
            return match + name[end:], match
    suggestion = _suggest_name({*known, *folders}, name)
    raise Refusal(f"no frozen test, file or folder is named {name}. {suggestion}")


def _choose_match(name: str, matches: list[str]) -> str | None:
    if len(matches) > 1:
        raise Refusal(f"{name} fits {matches[0]} and {matches[1]}. Give the whole name.")
    return matches[0] if matches else None


def _suggest_name(known: Collection[str], name: str) -> str:
    test_by_spelling = {}
    for test in sorted(known)[:_NAMES_COMPARED]:
        test_by_spelling[test] = test
        test_by_spelling[test.rpartition("::")[2]] = test
    if nearest := difflib.get_close_matches(name, test_by_spelling, 1):
        return f"Did you mean {test_by_spelling[nearest[0]]}?"
    return "/necro waive alone lists those that fail."


def _find_matches(known: Collection[str], name: str) -> list[str]:
    """Return the tests that have this name or end in it, as we print them or as unittest does."""
    if name in known:
        return [name]
    endings = tuple(separator + name for separator in ("::", "/", ".", " > "))
    return sorted(
        test
        for test in known
        if test.endswith(endings) or _to_dotted_name(test).endswith(f".{name}")
    )


def _to_dotted_name(test: str) -> str:
    """Turn "tests/test_a.py::A::test_b" into ".tests.test_a.A.test_b", and other tests into ""."""
    file, _, name = test.partition("::")
    if not file.endswith(".py"):
        return ""
    modules = file.removesuffix(".py").split("/")
    attributes = filter(None, name.split("::"))
    return "." + ".".join([*modules, *attributes])


def _require_selection(locked: LockedContract, name: str) -> None:
    runners = execute.load_runners(locked.baseline.runners)
    if not runners or not all(runner.selects for runner in runners):
        raise Refusal(
            f"`{locked.contract.run}` cannot leave tests out. Skip {name} in its own file, "
            "then type /necro freeze."
        )
