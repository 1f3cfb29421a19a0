"""The --json output. Its fields are public: add to them, and never change one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..contracts.changes import paths_of
from ..contracts.config import Contract
from ..contracts.results import Judgement, Result
from . import phrases, text
from .check import audit_notes

if TYPE_CHECKING:  # `check` would otherwise pay for loading every other command
    from ..check.verify import Audit
    from ..commands.receipts import Listed
    from ..commands.status import Status

Json = dict[str, Any]


def status(found: Status) -> Json:
    frozen = found.lock.frozen if found.lock else ()
    contracts = [
        {**_contract(f.contract), "file_count": len(f.held.files), "evidence": f.seen.evidence}
        for f in frozen
    ]
    return {
        "frozen": found.lock is not None,
        "approved": found.lock is not None and found.obstacle is None,
        "contracts": contracts or [{**_contract(c), "file_count": n} for c, n in found.would_lock],
        "changed": paths_of(found.changes),
        "receipt": found.history.receipt or None,
    }


def _contract(contract: Contract) -> Json:
    return {"id": contract.id, "run": contract.run, "files": list(contract.files)}


def check(result: Result) -> Json:
    return {
        "verdict": result.verdict.value,
        "receipt": result.receipt,
        "notes": [*_causes(result), *map(phrases.note, result.notes)],
        "contracts": [_judgement(judgement) for judgement in result.judgements],
    }


def _judgement(judgement: Judgement) -> Json:
    counts = judgement.counts
    failed = (f.subject.removesuffix("::") for f in judgement.findings if f.test)
    touched = (f.subject for f in judgement.findings if f.is_about_a_change)
    return {
        "id": judgement.id,
        "verdict": judgement.verdict.value,
        "evidence": judgement.evidence,
        "passed": counts.passed,
        "skipped": counts.skipped,
        "waived": counts.waived,
        "new": counts.new,
        "failed": list(dict.fromkeys(failed)),
        "changed": list(dict.fromkeys([*paths_of(judgement.changes), *touched])),
    }


def _causes(result: Result) -> list[str]:
    causes = [
        *map(phrases.change, result.changes[:20]),
        *map(phrases.finding, result.findings[:20]),
    ]
    return [text.sentence(text.line(result.obstacle, 600)), *causes] if result.obstacle else causes


def verify(audit: Audit) -> Json:
    return {
        "verdict": audit.standing.value,
        "receipt": audit.receipt,
        "changed": paths_of(audit.changes),
        "notes": [*(_causes(audit.result) if audit.result else ()), *audit_notes(audit)],
    }


def receipts(listed: Listed) -> Json:
    entries = [
        {
            "receipt": stored.hash,
            "time": stored.receipt.time if stored.receipt else None,
            "current": stored.receipt is not None and stored.receipt.lock == listed.lock,
        }
        for stored in listed.receipts
    ]
    return {"receipts": entries}
