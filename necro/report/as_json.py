"""The --json output. Its fields are public: add to them, and never change one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..contracts.changes import list_paths
from ..contracts.config import Contract
from ..contracts.results import CheckResult, ContractResult
from . import phrases, text
from .check import audit_notes

if TYPE_CHECKING:  # `check` would otherwise pay for loading every other command
    from ..check.verify import Verification
    from ..commands.receipts import Listed
    from ..commands.status import Status

Json = dict[str, Any]


def encode_status(found: Status) -> Json:
    frozen = found.lock.contracts if found.lock else ()
    contracts = [
        {
            **_contract(f.contract),
            "file_count": len(f.frozen.files),
            "evidence": f.baseline.evidence,
        }
        for f in frozen
    ]
    return {
        "frozen": found.lock is not None,
        "approved": found.lock is not None and found.unchecked_reason is None,
        "contracts": contracts or [{**_contract(c), "file_count": n} for c, n in found.would_lock],
        "changed": list_paths(found.changes),
        "receipt": found.history.receipt or None,
    }


def _contract(contract: Contract) -> Json:
    return {"id": contract.id, "run": contract.run, "files": list(contract.files)}


def check(result: CheckResult) -> Json:
    return {
        "verdict": result.verdict.value,
        "receipt": result.receipt,
        "notes": [*_causes(result), *map(phrases.note, result.notes)],
        "contracts": [_judgement(contract_result) for contract_result in result.contracts],
    }


def _judgement(contract_result: ContractResult) -> Json:
    counts = contract_result.counts
    failed = (f.subject.removesuffix("::") for f in contract_result.findings if f.test)
    touched = (f.subject for f in contract_result.findings if f.is_about_a_change)
    return {
        "id": contract_result.id,
        "verdict": contract_result.verdict.value,
        "evidence": contract_result.evidence,
        "passed": counts.passed,
        "skipped": counts.skipped,
        "waived": counts.waived,
        "new": counts.new,
        "failed": list(dict.fromkeys(failed)),
        "changed": list(dict.fromkeys([*list_paths(contract_result.changes), *touched])),
    }


def _causes(result: CheckResult) -> list[str]:
    causes = [
        *map(phrases.change, result.changes[:20]),
        *map(phrases.finding, result.findings[:20]),
    ]
    return (
        [text.sentence(text.line(result.unchecked_reason, 600)), *causes]
        if result.unchecked_reason
        else causes
    )


def verify(verification: Verification) -> Json:
    return {
        "verdict": verification.status.value,
        "receipt": verification.receipt,
        "changed": list_paths(verification.changes),
        "notes": [
            *(_causes(verification.result) if verification.result else ()),
            *audit_notes(verification),
        ],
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
