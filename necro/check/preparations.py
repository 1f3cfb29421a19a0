"""What comes before a contract's tests: its build, and then its services."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING

from ..contracts.config import Config, Contract, Service
from ..contracts.results import Finding, FindingKind
from ..errors import CannotStart
from ..runners.execute import Run
from ..system import process
from ..system.deadline import Deadline
from . import rules
from .launch import ContractCommand

if TYPE_CHECKING:  # a project without services does not load the modules for HTTP
    from .services import RunningService

# As gcc, clang, tsc and rustc word it.
_COMPILER_ERROR = re.compile(r":\d+: (fatal )?error: |\berror TS\d+|^error\[E\d+\]", re.MULTILINE)
_ERROR_LINES = 8


class Preparations(ExitStack):
    """The builds and services of one check. Each runs once, however many contracts name it.

    No service outlives the `with` block.
    """

    def __init__(self, config: Config, contracts: Sequence[Contract]) -> None:
        super().__init__()
        self.seconds: defaultdict[str, float] = defaultdict(float)  # spent on each contract
        self._config = config
        self._contracts = list(contracts)  # those that are to run, in order
        self._builds: dict[tuple[str, ...], Finding | None] = {}  # by folder and steps so far
        self._starts: dict[str, Finding | None] = {}
        self._running: dict[str, tuple[RunningService, ExitStack]] = {}

    @property
    def addresses(self) -> list[str]:
        """The host and port of each service that is running."""
        return [str(running.address) for running, _ in self._running.values()]

    def prepare(self, command: ContractCommand, deadline: Deadline) -> Finding | None:
        """Build a contract and start its services. Return what stood in the way, if anything."""
        started = time.monotonic()
        setback = self._build(command, deadline) or self._start_services(command, deadline)
        self.seconds[command.contract.id] += time.monotonic() - started
        return setback

    def find_ended_services(self, contract: Contract) -> list[Finding]:
        services = (self._running[name][0] for name in contract.services if name in self._running)
        return list(filter(None, (service.find_early_end() for service in services)))

    def release(self, contract: Contract) -> None:
        """End the services that no later contract needs, so that a scan sees their last writes."""
        if not self._running:
            return
        later = self._contracts[self._contracts.index(contract) + 1 :]
        needed = {name for other in later for name in other.services}
        for name in reversed(list(self._running)):
            if name not in needed:
                self._running.pop(name)[1].close()
                del self._starts[name]

    def forget_builds(self) -> None:
        self._builds.clear()

    def _build(self, command: ContractCommand, deadline: Deadline) -> Finding | None:
        contract = command.contract
        for done, step in enumerate(contract.build, 1):
            key = (contract.cwd, *contract.build[:done])
            if key not in self._builds:
                self._builds[key] = _run_build_step(command, step, deadline)
            if setback := self._builds[key]:
                return setback
        return None

    def _start_services(self, command: ContractCommand, deadline: Deadline) -> Finding | None:
        for service in self._config.list_services(command.contract):
            if service.id not in self._starts:
                self._starts[service.id] = self._start(service, command, deadline)
            if setback := self._starts[service.id]:
                return setback
        return None

    def _start(
        self, service: Service, command: ContractCommand, deadline: Deadline
    ) -> Finding | None:
        from . import services

        # It must not start on the old build of another contract that it serves.
        users = [contract for contract in self._contracts if service.id in contract.services]
        for user in users:
            self._build(replace(command, contract=user), deadline)
        if taken := services.find_taken_port(service):
            return taken
        variables = (*service.env, *(name for user in users for name in user.env))
        as_contract = replace(command.contract, cwd=service.cwd, env=variables)
        launch = replace(command, contract=as_contract).build_launch(service.start)
        lifetime = self.enter_context(ExitStack())
        try:
            running = lifetime.enter_context(services.start_service(service, launch))
        except CannotStart as error:
            return Finding(FindingKind.CANNOT_START, service.start, str(error))
        if setback := running.wait_until_ready(deadline, command.show_waiting):
            lifetime.close()
            return setback
        self._running[service.id] = running, lifetime
        return None


def find_taken_ports(run: Run) -> Iterator[Finding]:
    """Yield each address where a runner meant to start a server, and found one already."""
    for report in run.reports.values():
        if report.taken_address:
            yield Finding(FindingKind.PORT_TAKEN, report.taken_address)


def _run_build_step(command: ContractCommand, step: str, deadline: Deadline) -> Finding | None:
    try:
        ended = process.run(command.build_launch(step), deadline, on_tick=command.show_waiting)
    except CannotStart as error:
        return Finding(FindingKind.CANNOT_START, step, str(error))
    if ended.code is None:
        return Finding(FindingKind.OUT_OF_TIME, step, f"{deadline.budget:g}")
    if cause := rules.find_missing_runner(Run(ended, {})):
        return Finding(FindingKind.CANNOT_START, step, cause)
    if ended.code:
        return Finding(FindingKind.BUILD_FAILED, step, str(ended.code), _cut_at_error(ended.tail))
    return None


def _cut_at_error(output: str) -> str:
    """Return a compiler's first error if there is one, since the last lines rarely show it."""
    error = _COMPILER_ERROR.search(output)
    if error is None:
        return output
    start = output.rfind("\n", 0, error.start()) + 1
    return "\n".join(output[start:].splitlines()[:_ERROR_LINES])
