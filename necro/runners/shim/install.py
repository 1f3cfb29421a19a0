"""Stands in for a build tool on PATH, so that its tests are seen behind make or a script too.

The shim asks relay.py how to start the real tool, and pipes the output through it. The relay
writes the evidence to a private file, so the command may redirect its output as it likes.
"""

import json
import os
import shlex
import shutil
import sys
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from ...system.process import Launch
from ..base import Job
from .evidence import EvidenceReader
from .relay import JOB_FILE, Setup

# It leaves PATH first: a version manager may look the tool up again.
_SCRIPT = """#!/bin/sh
here={folder}
case ":$PATH:" in *":$here:"*)
  PATH=":$PATH:"
  PATH="${{PATH%%":$here:"*}}:${{PATH#*":$here:"}}"
  PATH=${{PATH#:}}
  PATH=${{PATH%:}}
esac
case " $* " in {words}) ;; *) exec {real} "$@" ;; esac
plan=$({relay} plan "$@") || exec {real} "$@"
{{ (eval "$plan"; exec {real} "$@") 2>&1; printf '\\n%s %s\\n' {end} $?; }} | {relay} read "$@"
"""
_START_RELAY = (
    "import sys; sys.path.append(sys.argv[1]); import necro.runners.shim.relay as r; r.main()"
)


class Shim:
    """The shims of one runner, and the evidence that they gather."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self.evidence = EvidenceReader(job.scratch)

    def arm(
        self,
        launch: Launch,
        tools: Mapping[str, str],
        *,
        words: Collection[str] = (),
        manifests: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> Launch:
        """Stand in for each program in `tools` that exists; the value names its relay module.

        A call that has none of `words` goes straight to the program. `env` is for its tests.
        """
        at = _program_at(launch.argv)
        found = {name: real for name in tools if (real := _find(name, launch.argv[at], launch))}
        if not found:
            return launch
        job, folder = self._job, self._job.scratch / "bin"
        setup = Setup(
            root=os.path.realpath(job.root),
            scratch=str(job.scratch),
            thorough=job.thorough,
            leave_out=job.leave_out,
            only=job.only,
            manifests=tuple(manifests),
            env=dict(env or {}),
            end=os.urandom(8).hex(),
            checker=os.getpid(),
        )
        (job.scratch / JOB_FILE).write_text(json.dumps(vars(setup)))
        folder.mkdir()
        for name, real in found.items():
            (folder / name).write_bytes(_script(setup, folder, real, tools[name], words))
            (folder / name).chmod(0o700)
        _, by_path, started = launch.argv[at].rpartition("/")
        if by_path and started in found:  # such as ./gradlew
            argv = (*launch.argv[:at], "/bin/sh", str(folder / started), *launch.argv[at + 1 :])
            launch = replace(launch, argv=argv)
        return launch.with_first("PATH", str(folder))


def _program_at(argv: tuple[str, ...]) -> int:
    """Where the command names its program: first, or after env and its variables."""
    after_env = (at for at, word in enumerate(argv) if at and "=" not in word)
    return next(after_env, 0) if argv[0] == "env" else 0


def _find(name: str, program: str, launch: Launch) -> str | None:
    if program.endswith(f"/{name}"):
        return shutil.which(str(launch.cwd / program))
    return shutil.which(name, path=launch.env.get("PATH", os.defpath))


def _script(setup: Setup, folder: Path, real: str, module: str, words: Collection[str]) -> bytes:
    plugin = str(Path(__file__).parents[3])
    relay = [sys.executable, "-I", "-S", "-c", _START_RELAY, plugin, setup.scratch, module]
    text = _SCRIPT.format(
        folder=shlex.quote(str(folder)),
        words="|".join(f'*" {word} "*' for word in words) or "*",
        real=shlex.quote(real),
        relay=shlex.join(relay),
        end=setup.end,
    )
    return os.fsencode(text)
