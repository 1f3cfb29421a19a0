"""The service that a freeze's tests could not reach."""

import re
from pathlib import Path

from ...check import rules, trouble
from ...contracts.config import Service
from ...contracts.results import ContractResult, Finding, FindingKind
from ..baseline import Attempt, FreezeRun, list_errors

_PORT = re.compile(
    r"(?:\bport[ =:]+|(?:localhost|127\.0\.0\.1|::1)(?:\]?:|', )|\.s\.PGSQL\.)(\d{2,5})\b"
)
_USUAL_SERVERS = {
    "5432": ("postgres", "postgres -D DATA_FOLDER -p 5432"),
    "3306": ("mysql", "mysqld --datadir=DATA_FOLDER --port=3306"),
    "6379": ("redis", "redis-server --port 6379 --save ''"),
    "27017": ("mongodb", "mongod --dbpath DATA_FOLDER --port 27017"),
}


def find_needed_service(attempt: Attempt, saved: Service | None = None) -> Service | None:
    """Return the service to suggest, with words in capitals for what only the user knows."""
    if attempt.contract.services:
        return None
    refusal = _find_refusal(attempt)
    if refusal is None:
        return None
    found = _PORT.search(refusal.summary) or _PORT.search(refusal.detail)
    port = found[1] if found else "PORT"
    if saved and (found is None or f":{port}/" in saved.ready):
        return saved
    name, start = _USUAL_SERVERS.get(port, ("server", "COMMAND"))
    return Service(name, start, f"tcp://127.0.0.1:{port}")


def _find_refusal(attempt: Attempt) -> Finding | None:
    failures = tuple(rules.find_failures(attempt.run)) if isinstance(attempt, FreezeRun) else ()
    findings = failures or (Finding(FindingKind.NO_REPORT, attempt.contract.run),)
    failed = ContractResult("", "", "", findings=findings, output=list_errors(attempt))
    blamed = trouble.blame_surroundings(failed, None, Path()).findings[-1]
    is_outside = blamed.kind is FindingKind.OUTSIDE_TROUBLE
    return blamed if is_outside and blamed.subject.startswith("a connection") else None
