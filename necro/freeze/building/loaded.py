"""The builds that a freeze's run loaded without making them."""

from dataclasses import dataclass

from ...check import builds, stale_builds
from ...check.builds import Build
from ...check.launch import ContractCommand
from ...runners.execute import Run
from ..propose.file_index import FileIndex
from . import steps


@dataclass(frozen=True)
class UnmadeBuild:
    """A build that nothing in its contract makes."""

    build: Build
    unreflected: tuple[str, ...]  # the sources that have changed since it was made
    step: str = ""  # one that may make it, to suggest


def find_loaded_builds(command: ContractCommand, run: Run) -> list[Build]:
    loaded = run.usage.loaded.difference(run.usage.written)
    return builds.find_builds(command.project.root, loaded, command.digests, command.frozen_paths)


def find_unmade_builds(command: ContractCommand, run: Run, started_ns: int) -> list[UnmadeBuild]:
    """Return them, and remember what every build reflects, for the checks to come."""
    root, contract = command.project.root, command.contract
    memory = stale_builds.BuildMemory(command.project)
    unmade = []
    for build in find_loaded_builds(command, run):
        unreflected = memory.find_unreflected(root, build, command.digests)
        if stale_builds.read_build_time(root, build) >= started_ns:
            continue
        index = FileIndex(root, command.digests)
        candidates = steps.list_steps(index, build, contract.cwd)
        is_incremental = any(steps.is_run_by(index, step, contract) for step in candidates)
        if is_incremental and not unreflected:
            continue
        usable = (
            step for step in candidates if not steps.find_objection(index, step, contract.cwd)
        )
        unmade.append(UnmadeBuild(build, tuple(unreflected), next(usable, "")))
    return unmade


def misses_extension(command: ContractCommand, run: Run) -> bool:
    """Tell whether Python tests ran without the extension module that their project compiles."""
    if "python" not in run.usage.languages or run.unloaded or command.contract.build:
        return False
    if any(path.endswith(".so") for path in run.usage.loaded):
        return False
    index = FileIndex(command.project.root, command.digests)
    return steps.has_extension(index, command.contract.cwd)
