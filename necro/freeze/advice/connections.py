"""The service that a freeze's tests could not reach."""

import re

from ...check import trouble
from ...contracts.config import Service
from ..baseline import Attempt, list_errors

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
    lines = list_errors(attempt).splitlines()
    refused = [line for line in lines if trouble._CAUSES["a connection was refused"].search(line)]
    if not refused:
        return None
    found = _PORT.search("\n".join(refused))
    port = found[1] if found else "PORT"
    if saved and (found is None or f":{port}/" in saved.ready):
        return saved
    name, start = _USUAL_SERVERS.get(port, ("server", "COMMAND"))
    return Service(name, start, f"tcp://127.0.0.1:{port}")
