"""Starts one service, and waits until it says that it is ready."""

import http.client
import os
import re
import socket
import ssl
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import IO

from .. import limits
from ..contracts.addresses import Address, parse_address
from ..contracts.config import Service
from ..contracts.results import Finding, FindingKind
from ..system import process
from ..system.deadline import Deadline
from ..system.process import Launch, ProcessFamily
from .rules import SHELL_CANNOT_RUN

_POLL_SECONDS = 0.05
_CONNECT_SECONDS = 1.0
_ANSWER_SECONDS = 10.0  # a dev server may compile a page when it is first asked for
_NOT_LISTENING = "nothing is listening"
_STARTS_POSTGRES = re.compile(r"(^|[\s/])(postgres|postmaster|pg_ctl)\b")
_POSTGRES_GREETING = b"\0\0\0\x17\0\3\0\0user\0postgres\0\0"  # its length, protocol 3.0, a user
_POSTGRES_CANNOT_CONNECT_NOW = b"C57P03\0"

#: Asks a service that has taken our connection for its status, which is "" if it is ready.
_Question = Callable[[socket.socket, Address], str]


@dataclass(frozen=True)
class RunningService:
    service: Service
    family: ProcessFamily
    log: IO[bytes]

    @property
    def address(self) -> Address:
        return parse_address(self.service.ready)

    def wait_until_ready(self, deadline: Deadline, on_tick: Callable[[], None]) -> Finding | None:
        """Return why the service did not get ready, or None once it is."""
        timeout = self.service.timeout or limits.SERVICE_READY_SECONDS
        patience, address = deadline.limit_to(timeout), self.address
        ask, status = _choose_question(self.service, address), _NOT_LISTENING
        while patience.remaining:
            on_tick()
            # A command that exits with 0 may have left a daemon.
            if code := self.family.code:
                return self._report_exit(code)
            latest = _poll(address, patience, ask)
            if not latest:
                return None
            if patience.remaining or status == _NOT_LISTENING:  # the last try was cut short
                status = latest
            time.sleep(_POLL_SECONDS)
        if patience is deadline:
            budget = f"{deadline.budget:g}"
            summary = f"{budget} s ran out, and its last status at {address} was: {status}"
            return self._report(FindingKind.SERVICE_OUT_OF_TIME, summary)
        summary = f"after {timeout:g} s, its last status at {address} was: {status}"
        return self._report(FindingKind.SERVICE_NOT_READY, summary)

    def find_early_end(self) -> Finding | None:
        code = self.family.code
        return self._report(FindingKind.SERVICE_ENDED, f"exit code {code}") if code else None

    def _report_exit(self, code: int) -> Finding:
        finding = self._report(FindingKind.SERVICE_NOT_READY, f"it exited with code {code}")
        if code in SHELL_CANNOT_RUN:
            last_line = finding.detail.strip().rpartition("\n")[2]
            return Finding(FindingKind.CANNOT_START, self.service.start, last_line)
        return finding

    def _report(self, kind: FindingKind, summary: str) -> Finding:
        size = os.fstat(self.log.fileno()).st_size
        start = max(0, size - limits.FAILURE_DETAIL_CHARS)
        log_end = os.pread(self.log.fileno(), size - start, start).decode(errors="replace")
        return Finding(kind, self.service.id, summary, log_end)


@contextmanager
def start_service(service: Service, launch: Launch) -> Iterator[RunningService]:
    """Start a service, and end it with the block. Raises CannotStart."""
    launch = launch.with_env(PYTHONUNBUFFERED="1")  # or its log would be empty when we need it
    with tempfile.TemporaryFile() as log, process.keep_running(launch, log) as family:
        yield RunningService(service, family, log)


def find_taken_port(service: Service) -> Finding | None:
    """Look on both of loopback's addresses, since a test that asks for localhost may get either."""
    address = parse_address(service.ready)
    for ip_address in dict.fromkeys((*address.ip_addresses, "127.0.0.1", "::1")):
        if connection := _connect(ip_address, address.port):
            connection.close()
            return Finding(FindingKind.PORT_TAKEN, str(address))
    return None


def _connect(ip_address: str, port: int) -> socket.socket | None:
    try:
        return socket.create_connection((ip_address, port), _CONNECT_SECONDS)
    except OSError:
        return None


def _choose_question(service: Service, address: Address) -> _Question:
    if address.scheme != "tcp":
        return _request
    if _STARTS_POSTGRES.search(service.start):
        return _greet_postgres
    return lambda connection, address: ""


def _poll(address: Address, deadline: Deadline, ask: _Question) -> str:
    for ip_address in address.ip_addresses:
        if connection := _connect(ip_address, address.port):
            with connection:
                connection.settimeout(max(_POLL_SECONDS, min(_ANSWER_SECONDS, deadline.remaining)))
                return ask(connection, address)
    return _NOT_LISTENING


def _greet_postgres(connection: socket.socket, address: Address) -> str:
    """PostgreSQL takes connections a moment before it can serve them."""
    try:
        connection.sendall(_POSTGRES_GREETING)
        answer = connection.recv(1024)
    except OSError:
        answer = b""
    return "starting up" if not answer or _POSTGRES_CANNOT_CONNECT_NOW in answer else ""


def _request(connection: socket.socket, address: Address) -> str:
    """Ask once, through no proxy, and follow no redirect: either could leave this machine."""
    try:
        with closing(http.client.HTTPConnection(address.host, address.port)) as client:
            client.sock = connection
            if address.scheme == "https":
                context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # self-signed
                client.sock = context.wrap_socket(connection)
            client.request("GET", address.target, headers={"Accept": "*/*"})
            status = client.getresponse().status
    except TimeoutError:
        return "no answer"
    except (OSError, http.client.HTTPException):
        return f"no {address.scheme.upper()} answer"
    return "" if 200 <= status < 400 else f"HTTP {status}"
