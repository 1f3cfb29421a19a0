"""The replies to freeze, accept, approve, waive and unfreeze."""

import shlex
from collections.abc import Iterator, Sequence

from ..commands.approve import Approved
from ..commands.unfreeze import Unfrozen
from ..commands.waive import WaiverOffer
from ..contracts.changes import Change
from ..contracts.config import CONFIG_FILE
from ..contracts.lock import Lock
from ..contracts.results import Verdict
from ..freeze.build import FreezeResult
from ..freeze.choose_command import ChosenCommands
from . import advice, check, phrases, text
from .contracts import format_contract, format_contracts
from .standing import WAIVABLE, format_standing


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
        lines += format_contract(freeze.lock, locked, baseline)
        lines += format_standing(result, baseline.run)
        lines += advice.format_builds(baseline)
    if suspect := [remark for remark in freeze.suspects if remark.blocks]:
        lines.append(f"Taken as it is, though {phrases.describe_suspect_code(suspect)}.")
    if freeze.chosen:
        lines += _format_left_out(freeze.chosen)
    elif withheld := sorted({name for baseline in freeze.baselines for name in baseline.withheld}):
        lines.append(
            f"Set here, but not passed: {text.join_names(withheld, 6)}. "
            "If the tests need one, add it to env in necro.toml."
        )
    lines += advice.format_services(freeze)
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
    failures = [finding for finding in result.findings if finding.kind in WAIVABLE]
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


def _format_lock_differences(changes: Sequence[Change]) -> list[str]:
    if not changes:
        return []
    return ["Different from the old lock:", *phrases.format_change_list(changes)]


def _format_left_out(chosen: ChosenCommands) -> Iterator[str]:
    """Yield the lines on what a first freeze found and did not use."""
    for dropped in chosen.dropped_steps:
        yield text.format_message(str(dropped), 900)
    yield from advice.format_tests_not_run(chosen.tests_not_run)
    for error in chosen.passed_over:
        yield f"Tried first: {text.format_message(str(error), 400)}"
    for label, error in chosen.left_out:
        yield f"Not frozen: {text.format_message(f'{label}. {error}', 600)}"
    for note in chosen.proposal.notes:
        yield text.format_message(note, 600)
    if chosen.left_out or chosen.hints:
        again = "To add it later, delete necro.toml and" if chosen.left_out else "After that,"
        sentences = text.join_sentences(*chosen.hints, f"{again} type /necro freeze.")
        yield text.format_message(sentences, 900)
    if names := chosen.proposal.suggested_env:
        yield (
            f"Not passed, as they may be secret or local: {text.join_names(names, 6)}. "
            "If the tests need one, add it to env in necro.toml."
        )
