"""The replies to freeze, approve, waive and unfreeze."""

import shlex
from collections.abc import Iterator, Sequence

from ..commands.approve import Approved
from ..commands.unfreeze import Unfrozen
from ..commands.waive import Failing
from ..contracts.changes import Change
from ..contracts.config import CONFIG_FILE
from ..contracts.lock import Lock, LockedContract
from ..contracts.results import ContractResult, FindingKind, Verdict
from ..freeze.baseline import FreezeRun
from ..freeze.build import FreezeResult
from ..freeze.choose_command import ChosenCommands
from . import check, phrases, text

_RED = (FindingKind.FAILED, FindingKind.UNLOADED)
_OUTPUT_CHARS = 600
_OUTPUT_LINES = 4


def made(done: FreezeResult) -> str:
    waived = f"Waived {text.few([text.name(test) for test in done.waived])}." if done.waived else ""
    news = [c for c in done.differences if not (done.waived and c.path == CONFIG_FILE)]
    out = [waived, *_differences(news)]
    out.append("Frozen, with the same lock as before." if done.kept else "Frozen.")
    for frozen, contract_result, baseline in zip(
        done.lock.contracts, done.result.contracts, done.baselines, strict=True
    ):
        out += contract_lines(frozen, baseline.virtualenv)
        out += _standing(contract_result, baseline)
    out += _left_aside(done.chosen) if done.chosen else ()
    out.append(
        "Commit necro.toml and .necro/. To change this, edit necro.toml and type /necro freeze; "
        "to undo it, /necro unfreeze."
    )
    return text.join_lines(*out)


def _left_aside(chosen: ChosenCommands) -> Iterator[str]:
    for error in chosen.passed_over:
        yield f"Tried first: {text.line(str(error), 400)}"
    for label, error in chosen.left_out:
        yield f"Not frozen: {text.line(label)}. {text.line(str(error), 400)}"
    yield from (text.line(note, 600) for note in chosen.proposal.notes)
    if chosen.left_out or chosen.hints:
        again = "To add it later, delete necro.toml and" if chosen.left_out else "After that,"
        yield text.line(" ".join([*chosen.hints, f"{again} type /necro freeze."]), 900)
    if names := chosen.proposal.suggested_env:
        yield (
            f"Not passed, as they may be secrets: {text.few(names, 6)}. "
            "If the tests need one, add it to env in necro.toml."
        )


def _differences(found: Sequence[Change]) -> list[str]:
    listed = text.bullets([phrases.change(change) for change in found])
    return ["Different from the old lock:", *listed] if found else []


def contract_lines(locked: LockedContract, virtualenv: str | None = None) -> Iterator[str]:
    contract, held, seen = locked.contract, locked.frozen, locked.baseline
    where = f" in {text.name(contract.cwd)}" if contract.cwd else ""
    using = f", with {text.name(virtualenv.rpartition('/')[2])}" if virtualenv else ""
    says = f" ({text.line(contract.says)})" if contract.says else ""
    yield f"{text.line(contract.id)}: {text.code(contract.run)}{where} must pass{using}{says}."
    patterns = text.few([text.line(pattern) for pattern in contract.files], 4)
    files = f"{text.count(len(held.files), 'file')} ({patterns})" if contract.files else ""
    pins = f"{text.count(len(contract.pins), 'pin')} on settings" if contract.pins else ""
    summary = " and ".join(filter(None, (files, pins))) or "no file"
    yield f"  Locked: {summary}." + (" New tests may be added." if contract.allow_new else "")
    if not seen.runners:
        yield f"  No runner that we know started, so no test is seen ({phrases.EXIT_CODE_ONLY})."
    elif loose := _held_by_name(locked):
        yield f"  {text.count(loose, 'test')} outside the locked files: held by name only."
    if contract.env:
        yield f"  Variables passed: {text.few(contract.env, 12)}."
    if outputs := (*contract.outputs, *seen.outputs):
        yield f"  A run may write: {text.few([text.line(pattern) for pattern in outputs], 6)}."


def _held_by_name(locked: LockedContract) -> int:
    whole = locked.frozen.full_files
    folders = {path.rpartition("/")[0] or "." for path in whole}
    files = ((test.partition("::")[0], cases) for test, cases in locked.baseline.tests.items())
    return sum(cases for file, cases in files if file and file not in whole and file not in folders)


def _standing(contract_result: ContractResult, baseline: FreezeRun) -> Iterator[str]:
    findings, run = contract_result.findings, baseline.run
    red = [finding for finding in findings if finding.kind in _RED]
    others = [finding for finding in findings if finding.kind not in _RED][:3]
    if contract_result.evidence == "tests":
        unloaded = sum(finding.kind is FindingKind.UNLOADED for finding in findings)
        yield f"  Now: {phrases.standing(contract_result.counts, unloaded)}."
    else:
        yield f"  Now: it exits {run.process.code}."
    if red:
        more = f", and {len(red) - 1} more" if red[1:] else ""
        yield f"  {phrases.finding(red[0])}{more}."
    if contract_result.counts.failed and contract_result.counts.passed:
        yield "  If a test is red for reasons outside the work, /necro waive leaves it out."
    for finding in others:
        if finding.kind is not FindingKind.EXIT_CODE or contract_result.evidence == "tests":
            yield f"  But {phrases.finding(finding)}. {phrases.after_finding(finding)}".rstrip()
        if finding.kind in (FindingKind.EXIT_CODE, FindingKind.UNFINISHED):
            yield from text.quoted(run.process.tail, _OUTPUT_CHARS).splitlines()[-_OUTPUT_LINES:]
    if not all(report.finished for report in run.reports.values()):
        yield "  The lock lists only the tests that ran. Freeze again once the run gets to its end."
    elif run.process.code and not run.reports:
        yield "  If it stopped before the tests, freeze again once they start."


def contracts_of(lock: Lock) -> list[str]:
    out = [line for frozen in lock.contracts for line in contract_lines(frozen)]
    for waiver in lock.config.waivers:
        why = f" ({text.line(waiver.why)})" if waiver.why else ""
        out.append(f"Waived: {text.few([text.name(test) for test in waiver.tests], 20)}{why}.")
    return out


def approved(done: Approved) -> str:
    using = [f"Using the virtualenv {text.name(folder)}." for folder in done.virtualenvs]
    return text.join_lines(
        *_differences(done.differences),
        "Approved. These commands will run on this machine:",
        *contracts_of(done.lock),
        *using,
        *(f"Note: {phrases.note(note)}" for note in done.notes),
        "To undo it, type /necro unfreeze.",
    )


def failing(found: Failing) -> str:
    result = found.result
    red = [finding for finding in result.findings if finding.kind in _RED]
    if not red:
        reason = "" if result.verdict is Verdict.PASS else check.headline(result)
        return text.join_lines("No test fails, so there is nothing to waive.", reason)
    names = " ".join(shlex.quote(text.line(finding.subject, 400)) for finding in red[:30])
    listed = text.bullets([phrases.finding(finding) for finding in red], 30)
    return text.join_lines(
        "These fail now:", *listed, "To leave them out, type:", f"/necro waive {names}"
    )


def unfrozen(done: Unfrozen) -> str:
    gone = "The lock and its approval are" if done.had_lock else "The approval is"
    return (
        f"Unfrozen. {gone} gone; necro.toml and the receipts stay. "
        "/necro freeze will list what changed meanwhile."
    )
