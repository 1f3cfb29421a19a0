"""Runs the real Go, Rust and JVM toolchains under their runners."""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from contract_necromancer.necro.runners.base import Job
from contract_necromancer.necro.runners.execute import execute
from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.system.environment import build_child_environment
from contract_necromancer.necro.system.process import Launch
from support.tools import tool_path

# Debian's offline repository, with the plugins that .ci/install-toolchains puts there.
MAVEN_REPOSITORY = "/usr/share/maven-repo"
MAVEN_PLUGINS = tuple(
    f"{MAVEN_REPOSITORY}/org/{path}"
    for path in (
        "apache/maven/plugins/maven-resources-plugin/2.6",
        "apache/maven/plugins/maven-compiler-plugin/3.10.1",
        "apache/maven/plugins/maven-surefire-plugin/2.22.3",
        "junit/jupiter/junit-jupiter/debian",
    )
)


def need(*wanted):
    """Skip without these programs or absolute paths; with ALL_RUNNERS=1, fail."""
    for name in wanted:
        if _is_installed(name):
            continue
        reason = f"{name} is not installed; .ci/install-toolchains installs it"
        if os.environ.get("ALL_RUNNERS") == "1":
            pytest.fail(reason)
        pytest.skip(reason)


def _is_installed(name):
    if os.path.isabs(name):
        return os.path.exists(name)
    return shutil.which(name, path=tool_path()) is not None


def watch(root, command, cwd=".", **job_fields):
    """Run a command with the three runners armed, as at a freeze."""
    files = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    digests = {str(path): "" for path in files if not {"target", "build"} & set(path.parts)}
    launch = Launch(tuple(shlex.split(command)), root / cwd, build_child_environment())
    with tempfile.TemporaryDirectory(prefix="a scratch ") as scratch:
        job = Job(root, root / cwd, Path(scratch), digests=digests, **job_fields)
        return execute(launch, job, Deadline.after(300), ("go", "cargo", "junit"))


def list_outcomes(run):
    return {case.label: case.outcome.value for case in run.cases}


def find_case(run, name):
    (case,) = (case for case in run.cases if case.name + case.params == name)
    return case


def edit_keeping_size_and_time(path, old, new):
    assert len(old) == len(new) and old in path.read_text()
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
