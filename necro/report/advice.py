"""What a freeze advises the user to add to necro.toml: a build, a service, another contract."""

import json
from collections.abc import Iterator, Sequence

from ..contracts.config import Contract, Service
from ..freeze import config_writer
from ..freeze.advice.connections import find_needed_service
from ..freeze.advice.left_out import TestsNotRun
from ..freeze.baseline import FreezeRun
from ..freeze.build import FreezeResult
from ..freeze.building.loaded import misses_extension
from . import text

_SLOW_BUILD_SECONDS = 10
_MOST_PLACES = 5


def format_builds(baseline: FreezeRun) -> Iterator[str]:
    """Yield the lines on what a contract's tests load, and nothing builds."""
    for unmade in baseline.unmade:
        state = "A change that it may not reflect gets a note on the stamp."
        if unmade.unreflected:
            state = f"It is already older than {text.join_names(unmade.unreflected)}."
        steps = json.dumps([*baseline.contract.build, unmade.step or "COMMAND"], ensure_ascii=False)
        yield (
            f"  The tests load {text.format_name(unmade.build.name)}, a build "
            f"that this contract does not make again. {state} To have each check build it, put "
            f"{text.format_code(f'build = {steps}')} in necro.toml."
        )
    if misses_extension(baseline.command, baseline.run):
        yield (
            "  This project compiles an extension module, but the tests load none from this "
            "folder, so they do not see a change to its source. If they should, put the command "
            'that builds it in necro.toml, as `build = ["COMMAND"]`.'
        )
    is_forced = any({"--force", "-B"} & {*step.split()} for step in baseline.contract.build)
    if is_forced and baseline.preparing_seconds > _SLOW_BUILD_SECONDS:
        yield (
            f"  The build adds {baseline.preparing_seconds:.0f} s to each check. To build only "
            "what changed, take its --force or -B out of necro.toml. A change that it then misses "
            "gets a note on the stamp."
        )


def format_tests_not_run(places: Sequence[TestsNotRun]) -> Iterator[str]:
    names = []
    for each in places:
        name = text.format_name(each.place)
        names.append(f"{name} (see {text.format_code(each.command)})" if each.command else name)
    if names:
        yield (
            f"Not run, so no pass covers them: the tests in {text.join_few(names, _MOST_PLACES)}. "
            "To hold the agent to them too, add a [[contract]] with their command to necro.toml."
        )


def format_services(freeze: FreezeResult) -> Iterator[str]:
    """Yield the services that the tests could not reach, or else the one that was saved."""
    saved = freeze.chosen.proposal.saved_service if freeze.chosen else None
    needed = [(run.contract, find_needed_service(run, saved)) for run in freeze.baselines]
    for contract, service in needed:
        if service:
            yield (
                f"The tests of {text.format_name(contract.id)} were refused a connection, so they "
                "need a running database or server. Start it, then type /necro freeze again."
            )
            yield from _format_service("Or have each check start it", contract, service)
    if saved and not any(service for _, service in needed):
        lead = ".hermes/environment.json says how to start this project. To have each check do so"
        yield from _format_service(lead, freeze.baselines[0].contract, saved)


def _format_service(lead: str, contract: Contract, service: Service) -> Iterator[str]:
    key = text.format_code(f'services = ["{service.id}"]')
    table = config_writer.render_service(service)
    words = [word for word in ("COMMAND", "DATA_FOLDER", "PORT") if word in table]
    filled = f", with {' and '.join(words)} filled in" if words else ""
    name = text.format_name(contract.id)
    yield f"{lead}: add {key} to {name} in necro.toml, and put this at its end{filled}:"
    yield f"```toml\n{text.make_inert(table)}```"
