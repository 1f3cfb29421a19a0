"""Says what a lock asks for: each contract's command, and what is frozen with it."""

import re
from collections.abc import Iterator

from ..contracts.config import Contract
from ..contracts.lock import Lock, LockedContract
from ..freeze.baseline import FreezeRun
from ..runners.base import get_test_file
from ..runners.execute import Run
from . import phrases, text

_MOST_NAMES = 12
# The last line that pytest, unittest, jest, vitest, mocha, cargo and Go print.
_RUNNER_SUMMARY = re.compile(
    r"\d+ (passed|failed).* in [\d.]+s|^Ran \d+ tests? in |^ *Tests:? +\d+ (passed|failed)"
    r"|^ +\d+ passing \(|^test result: |^ok +\t",
    re.MULTILINE,
)


def format_contracts(lock: Lock) -> Iterator[str]:
    """Yield the lines that describe a lock's contracts and waivers."""
    for locked in lock.contracts:
        yield from format_contract(lock, locked)
    for waiver in lock.config.waivers:
        line = f"Waived: {text.join_names(waiver.tests, 20)}"
        if waiver.why:
            line += f" ({text.format_prose(waiver.why)})"
        yield f"{line}."


def describe_command(contract: Contract) -> str:
    """Name a contract, as in "C1: `pytest` in api"."""
    name, command = text.format_name(contract.id), text.format_code(contract.run)
    if not contract.run:
        command = f"the start of {phrases.describe_services(contract.services)}"
    return f"{name}: {command}{phrases.describe_place(contract.cwd)}"


def format_contract(
    lock: Lock, locked: LockedContract, baseline: FreezeRun | None = None
) -> Iterator[str]:
    contract = locked.contract
    virtualenv = baseline.virtualenv if baseline else None
    run = baseline.run if baseline else None
    title = f"{describe_command(contract)} must pass"
    uses_python = run is not None and "python" in run.usage.languages
    if virtualenv and (uses_python or not locked.baseline.runners):
        title += f", with {text.format_name(virtualenv.rpartition('/')[2])}"
    if contract.says:
        title += f" ({text.format_prose(contract.says)})"
    yield f"{title}."
    if contract.build:
        steps = [text.format_code(step) for step in contract.build]
        yield f"  Built first by {', then '.join(steps)}."
    for service in lock.config.list_services(contract):
        name, start = text.format_name(service.id), text.format_code(service.start)
        yield f"  Service {name}: {start}, ready at {text.format_name(service.ready)}."
    if not contract.run:
        return

    locked_line = f"  Locked: {_describe_frozen_files(locked)}."
    if contract.allow_new:
        locked_line += " New tests may be added."
    yield locked_line

    yield from _format_support(locked)
    if not locked.baseline.runners:
        yield f"  {_explain_no_evidence(run)}, so no test is seen ({phrases.EXIT_CODE_ONLY})."
    elif outside := _count_tests_outside_frozen_files(locked):
        yield f"  {text.format_count(outside, 'test')} outside the locked files: held by name only."
    if variables := (*contract.env, *locked.baseline.variables):
        yield f"  Variables passed: {text.join_names(variables, 12)}."
    if outputs := (*contract.outputs, *locked.baseline.outputs):
        yield f"  A run may write: {text.join_patterns(outputs, 6)}."
    if rewritten := locked.baseline.rewritten:
        yield (
            f"  Each run writes {text.join_patterns(rewritten, 6)} again, and must leave the same "
            "content. If it may differ, add it to outputs in necro.toml."
        )


def _format_support(locked: LockedContract) -> Iterator[str]:
    if support := sorted(locked.baseline.support.intersection(locked.frozen.files)):
        yield (
            f"  Also frozen, as the tests rest on it: {text.join_names(support, _MOST_NAMES)}. "
            'To leave one free, add "!its/path" to files in necro.toml.'
        )
    if watched := sorted(locked.baseline.watched):
        names = text.join_names(watched, _MOST_NAMES)
        yield f"  Free to change, with a note on the stamp if the tests read it: {names}."


def _explain_no_evidence(run: Run | None) -> str:
    if run and run.probe_errors:
        runner, cause = min(run.probe_errors.items())
        return f"We could not watch {runner} ({text.format_name(cause, 300)})"
    if run and _RUNNER_SUMMARY.search(text.make_inert(run.process.tail)):
        return (
            "Tests ran where our probe does not reach, as under tox, `python -I`, a container "
            "or a cleared environment"
        )
    return "No runner that we know started"


def _describe_frozen_files(locked: LockedContract) -> str:
    contract = locked.contract
    parts = []
    if contract.files:
        files = text.format_count(len(locked.frozen.files), "file")
        parts.append(f"{files} ({text.join_patterns(contract.files, 4)})")
    if pins := (*contract.pins, *locked.baseline.linter_pins):
        parts.append(f"{text.format_count(len(pins), 'pin')} on settings")
    return " and ".join(parts) or "no file"


def _count_tests_outside_frozen_files(locked: LockedContract) -> int:
    full_files = locked.frozen.full_files
    # Some runners name a test's package or folder, and not its file.
    folders = {path.rpartition("/")[0] or "." for path in full_files}
    outside = 0
    for test, cases in locked.baseline.tests.items():
        file = get_test_file(test)
        if file and file not in full_files and file not in folders:
            outside += cases
    return outside
