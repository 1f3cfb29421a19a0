"""The replies to freeze, accept, approve, waive and unfreeze."""

import re
import shlex
from collections.abc import Iterator, Sequence

from ..commands.approve import Approved
from ..commands.unfreeze import Unfrozen
from ..commands.waive import WaiverOffer
from ..contracts.changes import Change
from ..contracts.config import CONFIG_FILE, Contract
from ..contracts.lock import Lock, LockedContract
from ..contracts.results import ContractResult, FindingKind, Verdict
from ..freeze.baseline import FreezeRun
from ..freeze.build import FreezeResult
from ..freeze.choose_command import ChosenCommands
from ..runners.base import get_test_file
from ..runners.execute import Run
from . import check, phrases, text

_WAIVABLE = (FindingKind.FAILED, FindingKind.UNLOADED)
_OUTPUT_BYTES = 600
_OUTPUT_LINES = 4
_MOST_NAMES = 12
# The last line that pytest, unittest, jest, vitest, mocha, cargo and Go print.
_RUNNER_SUMMARY = re.compile(
    r"\d+ (passed|failed).* in [\d.]+s|^Ran \d+ tests? in |^ *Tests:? +\d+ (passed|failed)"
    r"|^ +\d+ passing \(|^test result: |^ok +\t",
    re.MULTILINE,
)


def format_freeze_result(freeze: FreezeResult) -> str:
    lines = []
    differences = list(freeze.differences)
    if freeze.waived:
        lines.append(f"Waived {text.join_names(freeze.waived)}.")
        differences = [change for change in differences if change.path != CONFIG_FILE]
    lines += _format_lock_differences(differences)
    if freeze.kept:
        lines.append("Frozen, with the same lock as before.")
    else:
        lines.append("Frozen.")
    if freeze.previous and freeze.previous.format < freeze.lock.format:
        lines.append(
            f"The lock now has format {freeze.lock.format}, which supersedes earlier receipts."
        )
    contracts = zip(freeze.lock.contracts, freeze.result.contracts, freeze.baselines, strict=True)
    for locked, result, baseline in contracts:
        lines += _format_contract(freeze.lock, locked, baseline)
        lines += _format_standing(result, baseline.run)
    if freeze.chosen:
        lines += _format_left_out(freeze.chosen)
    elif withheld := sorted({name for baseline in freeze.baselines for name in baseline.withheld}):
        lines.append(
            f"Set here, but not passed: {text.join_names(withheld, 6)}. "
            "If the tests need one, add it to env in necro.toml."
        )
    lines.append(
        "Commit necro.toml and .necro/. To change this, edit necro.toml and type /necro freeze; "
        "to undo it, /necro unfreeze."
    )
    return text.join_lines(*lines)


def format_accepted(accepted: FreezeResult) -> str:
    lines = ["Nothing was waiting, and the lock is the same as before."]
    if not accepted.kept:
        lines = ["Accepted and frozen.", *phrases.format_change_list(accepted.differences)]
    old = accepted.previous
    if old is None or _describe_terms(old) != _describe_terms(accepted.lock):
        lines += format_contracts(accepted.lock)
    lines.append(check.format_check_result(accepted.result))
    if not accepted.kept:
        lines.append("Commit .necro/ with the changes.")
    return text.join_lines(*lines)


def _describe_terms(lock: Lock) -> list[object]:
    """Return what the user is told again if it has changed: all but the tests themselves."""
    terms: list[object] = [lock.config]
    for locked in lock.contracts:
        baseline = locked.baseline
        support = baseline.support.intersection(locked.frozen.files)
        terms.append((baseline.runners, baseline.outputs, support, baseline.watched.keys()))
    return terms


def format_approved(approved: Approved) -> str:
    return text.join_lines(
        *_format_lock_differences(approved.differences),
        "Approved. These commands will run on this machine:",
        *format_contracts(approved.lock),
        *(f"Using the virtualenv {text.format_name(folder)}." for folder in approved.virtualenvs),
        *phrases.format_notes(approved.notes),
        "To undo it, type /necro unfreeze.",
    )


def format_waiver_offer(offer: WaiverOffer) -> str:
    result = offer.result
    failures = [finding for finding in result.findings if finding.kind in _WAIVABLE]
    failing = {failure.test for failure in failures}
    flaky = [test for test in offer.flaky if test not in failing]
    if not failures and not flaky:
        if result.verdict is Verdict.PASS:
            return "No test fails, so there is nothing to waive."
        return text.join_lines(
            check.format_headline(result), "That names no failing test to waive."
        )
    subjects = [*(failure.subject for failure in failures[:30]), *flaky[:30]]
    names = [text.format_line(subject, 400) for subject in subjects]
    command = f"/necro waive {shlex.join(names)}"
    if text.has_markup(command) and "`" not in command:  # a code span could not hold it as it is
        command = f"`{command}`"
    lines = []
    if failures:
        described = [phrases.describe_finding(failure) for failure in failures]
        lines += ["These fail now:", *text.format_bullets(described, 30)]
    if flaky:
        lines += ["These are flaky:", *text.format_bullets(list(map(text.format_name, flaky)), 30)]
    return text.join_lines(*lines, "To leave them out, type:", command)


def format_unfrozen(unfrozen: Unfrozen) -> str:
    gone = "The lock and its approval are" if unfrozen.had_lock else "The approval is"
    return (
        f"Unfrozen. {gone} gone; necro.toml and the receipts stay. "
        "/necro freeze will list what changed meanwhile."
    )


def format_contracts(lock: Lock) -> Iterator[str]:
    """Yield the lines that describe a lock's contracts and waivers."""
    for locked in lock.contracts:
        yield from _format_contract(lock, locked)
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


def _format_lock_differences(changes: Sequence[Change]) -> list[str]:
    if not changes:
        return []
    return ["Different from the old lock:", *phrases.format_change_list(changes)]


def _format_contract(
    lock: Lock, locked: LockedContract, baseline: FreezeRun | None = None
) -> Iterator[str]:
    contract = locked.contract
    virtualenv = baseline.virtualenv if baseline else None
    run = baseline.run if baseline else None
    title = f"{describe_command(contract)} must pass"
    if virtualenv:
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
    if contract.pins:
        parts.append(f"{text.format_count(len(contract.pins), 'pin')} on settings")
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


def _format_standing(result: ContractResult, run: Run) -> Iterator[str]:
    """Yield the lines that say how a contract's run went at the freeze."""
    if not result.run:
        causes = [phrases.describe_finding(finding) for finding in result.findings]
        yield f"  Now: {text.join_few(causes) or 'ready'}."
        return
    has_test_evidence = result.evidence == "tests"
    failures = [finding for finding in result.findings if finding.kind in _WAIVABLE]
    others = [finding for finding in result.findings if finding.kind not in _WAIVABLE]
    if has_test_evidence:
        yield f"  Now: {phrases.describe_standing(result.counts, result.findings)}."
    else:
        yield f"  Now: it exits {run.process.code}."
    if len(failures) > 1:
        yield f"  {phrases.describe_finding(failures[0])}, and {len(failures) - 1} more."
    elif failures:
        yield f"  {phrases.describe_finding(failures[0])}."
    if result.counts.failed and result.counts.passed:
        yield "  If a test is red for reasons outside the work, /necro waive leaves it out."

    for finding in others[:3]:
        repeats_exit_code = finding.kind is FindingKind.EXIT_CODE and not has_test_evidence
        if finding.kind is FindingKind.PROBE_FAILED:
            if has_test_evidence:  # otherwise the line on evidence gives the cause
                yield f"  But {phrases.describe_finding(finding)}."
        elif not repeats_exit_code:
            objection = f"  But {phrases.describe_finding(finding)}."
            yield text.join_sentences(objection, phrases.advise_on_finding(finding))
        if finding.kind in (FindingKind.EXIT_CODE, FindingKind.UNFINISHED):
            output = text.quote_output(run.process.tail, _OUTPUT_BYTES)
            yield from output.splitlines()[-_OUTPUT_LINES:]

    if has_test_evidence and run.probe_errors:
        yield "  The tests of that runner are judged by the exit code alone."
    if not all(report.finished for report in run.reports.values()):
        yield "  The lock lists only the tests that ran. Freeze again once the run gets to its end."
    elif run.process.code and not run.reports:
        yield "  If it stopped before the tests, freeze again once they start."


def _format_left_out(chosen: ChosenCommands) -> Iterator[str]:
    """Yield the lines on what a first freeze found and did not use."""
    for error in chosen.passed_over:
        yield f"Tried first: {text.format_message(str(error), 400)}"
    for label, error in chosen.left_out:
        yield f"Not frozen: {text.format_message(f'{label}. {error}', 600)}"
    for note in chosen.proposal.notes:
        yield text.format_message(note, 600)
    if chosen.left_out or chosen.hints:
        again = "To add it later, delete necro.toml and" if chosen.left_out else "After that,"
        advice = text.join_sentences(*chosen.hints, f"{again} type /necro freeze.")
        yield text.format_message(advice, 900)
    if names := chosen.proposal.suggested_env:
        yield (
            f"Not passed, as they may be secret or local: {text.join_names(names, 6)}. "
            "If the tests need one, add it to env in necro.toml."
        )
