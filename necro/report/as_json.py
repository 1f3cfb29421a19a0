"""The --json output. Its fields are public: add to them, and never change one."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ..contracts.changes import list_paths
from ..contracts.config import Contract
from ..contracts.lock import LockedContract
from ..contracts.results import CheckResult, ContractResult
from . import phrases, text
from .check import describe_verification_notes

if TYPE_CHECKING:  # `check` would otherwise pay for loading every other command
    from ..check.verify import Verification
    from ..commands.receipts import ReceiptList
    from ..commands.status import Status
    from ..state.history import OpenProposal

Json = dict[str, Any]

_MOST_CAUSES = 20  # of each sort, among the notes


def encode_status(status: Status) -> Json:
    if status.lock:
        contracts = [_encode_locked_contract(locked) for locked in status.lock.contracts]
    else:
        contracts = [_encode_contract(contract, files) for contract, files in status.would_lock]
    return {
        "frozen": status.lock is not None,
        "approved": status.lock is not None and status.unchecked_reason is None,
        "contracts": contracts,
        "changed": list_paths(status.changes),
        "receipt": status.history.receipt or None,
        "proposal": _encode_proposal(status.proposal) if status.proposal else None,
    }


def encode_check(result: CheckResult) -> Json:
    return {
        "verdict": result.verdict.value,
        "receipt": result.receipt,
        "notes": [*_describe_causes(result), *map(phrases.describe_note, result.notes)],
        "remarks": [asdict(remark) for remark in result.remarks],
        "contracts": [_encode_contract_result(contract) for contract in result.contracts],
    }


def encode_verification(verification: Verification) -> Json:
    causes = _describe_causes(verification.result) if verification.result else []
    return {
        "verdict": verification.status.value,
        "receipt": verification.receipt,
        "changed": list_paths(verification.changes),
        "notes": [*causes, *describe_verification_notes(verification)],
        "remarks": [asdict(remark) for remark in verification.remarks],
    }


def encode_receipts(listed: ReceiptList) -> Json:
    entries = []
    for stored in listed.receipts:
        receipt = stored.receipt
        time = receipt.time if receipt else None
        is_current = receipt is not None and receipt.lock == listed.lock_hash
        entries.append({"receipt": stored.hash, "time": time, "current": is_current})
    return {"receipts": entries}


def _encode_proposal(proposal: OpenProposal) -> Json:
    return {"paths": list(proposal.paths), "reasons": list(proposal.reasons)}


def _encode_contract(contract: Contract, file_count: int) -> Json:
    return {
        "id": contract.id,
        "run": contract.run,
        "files": list(contract.files),
        "file_count": file_count,
    }


def _encode_locked_contract(locked: LockedContract) -> Json:
    encoded = _encode_contract(locked.contract, len(locked.frozen.files))
    return {**encoded, "evidence": locked.baseline.evidence}


def _encode_contract_result(result: ContractResult) -> Json:
    failed = [finding.subject.removesuffix("::") for finding in result.findings if finding.test]
    changed = list_paths(result.changes)
    changed += [finding.subject for finding in result.findings if finding.is_about_a_change]
    return {
        "id": result.id,
        "verdict": result.verdict.value,
        "evidence": result.evidence,
        "passed": result.counts.passed,
        "skipped": result.counts.skipped,
        "waived": result.counts.waived,
        "new": result.counts.new,
        "failed": list(dict.fromkeys(failed)),
        "changed": list(dict.fromkeys(changed)),
    }


def _describe_causes(result: CheckResult) -> list[str]:
    causes = []
    if result.unchecked_reason:
        causes.append(text.capitalize(text.format_message(result.unchecked_reason, 600)))
    causes += map(phrases.describe_change, result.changes[:_MOST_CAUSES])
    causes += map(phrases.describe_finding, result.findings[:_MOST_CAUSES])
    if result.blocking_remarks:
        causes.append(text.capitalize(phrases.describe_suspect_code(result.blocking_remarks)))
    return causes
