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
from pathlib import Path

from ...system.process import Launch
from ..base import Job
from .evidence import EvidenceReader
from .relay import JOB_FILE, RelayJob

# The shim first puts back the library paths, which macOS removes as it starts /bin/sh. Then it
# takes itself off PATH, because a version manager may look the tool up again.
_SCRIPT = """#!/bin/sh
eval "$NECRO_DYLD"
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

    def install(
        self,
        launch: Launch,
        tools: Mapping[str, str],
        *,
        words: Collection[str] = (),
        manifests: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> Launch:
        """Stand in for each program in `tools` that exists; the value names its RelayTool module.

        A call that has none of `words` goes straight to the program. `env` is for its tests.
        """
        index = _find_program_index(launch.argv)
        program = launch.argv[index]
        real_paths = {}
        for name in tools:
            if real_path := _find_tool(name, program, launch):
                real_paths[name] = real_path
        if not real_paths:
            return launch
        job = self._write_relay_job(manifests, env or {})
        folder = self._job.scratch / "bin"
        folder.mkdir()
        for name, real_path in real_paths.items():
            (folder / name).write_bytes(_format_script(job, folder, real_path, tools[name], words))
            (folder / name).chmod(0o700)
        name = os.path.basename(program)
        if "/" in program and name in real_paths:  # such as ./gradlew, which PATH does not reach
            argv = (*launch.argv[:index], "/bin/sh", str(folder / name), *launch.argv[index + 1 :])
            launch = launch._replace(argv=argv)
        return launch.with_first("PATH", str(folder))

    def _write_relay_job(self, manifests: Iterable[str], env: Mapping[str, str]) -> RelayJob:
        job = self._job
        relay_job = RelayJob(
            root=os.path.realpath(job.root),
            scratch=str(job.scratch),
            thorough=job.thorough,
            leave_out=job.leave_out,
            only=job.only,
            manifests=tuple(manifests),
            env=dict(env),
            exit_marker=os.urandom(8).hex(),
            necro_pid=os.getpid(),
        )
        (job.scratch / JOB_FILE).write_text(json.dumps(vars(relay_job)))
        return relay_job


def _find_program_index(argv: tuple[str, ...]) -> int:
    """Return where the command names its program: first, or after env and its variables."""
    if argv[0] == "env":
        for index, word in enumerate(argv[1:], start=1):
            if "=" not in word:
                return index
    return 0


def _find_tool(name: str, program: str, launch: Launch) -> str | None:
    if program.endswith(f"/{name}"):
        return shutil.which(str(launch.cwd / program))
    return shutil.which(name, path=launch.env.get("PATH", os.defpath))


def _format_script(
    job: RelayJob, folder: Path, real_path: str, module: str, words: Collection[str]
) -> bytes:
    plugin = str(Path(__file__).parents[3])
    relay = [sys.executable, "-I", "-S", "-Xutf8", "-c", _START_RELAY, plugin, job.scratch, module]
    text = _SCRIPT.format(
        folder=shlex.quote(str(folder)),
        words="|".join(f'*" {word} "*' for word in words) or "*",
        real=shlex.quote(real_path),
        relay=shlex.join(relay),
        end=job.exit_marker,
    )
    return os.fsencode(text)
