"""Which project files a run loads, reads and writes, as the Python and Node probes see it.

A probe traces if NECRO_USAGE_<LANGUAGE> names a folder, and NECRO_USAGE_ROOT the project. It does
so with or without a test runner. Each process or thread appends lines of JSON to a `*.jsonl` file
of its own in that folder. Paths are root-relative, and installed packages are left out.

    {"kind": "loaded", "file": ...}
    {"kind": "read", "file": ..., "by": ..., "snapshot": false}
    {"kind": "written", "file": ...}
"""

import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .. import limits
from ..errors import BadFile
from ..system import documents
from ..system.process import Launch
from .base import Job
from .table import RUNNERS

LANGUAGES = ("node", "python")


class FileRead(NamedTuple):
    path: str
    by: str  # the innermost project file on the stack, or "" if a library read it by itself
    snapshot: bool = False  # a snapshot assertion took it for its expected value


class Usage(NamedTuple):
    languages: frozenset[str] = frozenset()  # those in which some project file was used
    loaded: frozenset[str] = frozenset()  # as code
    reads: frozenset[FileRead] = frozenset()
    written: frozenset[str] = frozenset()


def list_languages(runners: Collection[str]) -> list[str]:
    """Return the languages whose probes these runners load in any case."""
    packages = {RUNNERS.get(name, "").partition(".")[0] for name in runners}
    return sorted(packages.intersection(LANGUAGES))


def add_tracing(launch: Launch, job: Job) -> Launch:
    """Have the probes of the job's languages trace. Call it after the runners have prepared."""
    for language in job.traced:
        folder = _locate_folder(job, language)
        folder.mkdir()
        variables = {f"NECRO_USAGE_{language.upper()}": str(folder)}
        launch = launch.with_env(NECRO_USAGE_ROOT=os.path.realpath(job.root), **variables)
        launch = _add_probe(launch, job, language)
    return launch


def _add_probe(launch: Launch, job: Job, language: str) -> Launch:
    if language == "python":
        from .python.runner import add_python_probe

        return add_python_probe(launch, job)
    from .node.runner import add_node_probe

    return add_node_probe(launch, job)


def read_usage(job: Job) -> Usage:
    languages, loaded, reads, written = set(), set(), set(), set()
    for language in job.traced:
        for record in _read_records(_locate_folder(job, language).glob("*.jsonl")):
            languages.add(language)
            match record:
                case {"kind": "loaded", "file": str(file)}:
                    loaded.add(file)
                case {"kind": "read", "file": str(file), "by": str(by)}:
                    reads.add(FileRead(file, by, record.get("snapshot") is True))
                case {"kind": "written", "file": str(file)}:
                    written.add(file)
    return Usage(frozenset(languages), frozenset(loaded), frozenset(reads), frozenset(written))


def _locate_folder(job: Job, language: str) -> Path:
    return job.scratch / f"usage-{language}"


def _read_records(files: Iterator[Path]) -> Iterator[Any]:
    """Yield each record once. Many workers load the same files, and write the same lines."""
    lines: set[bytes] = set()
    for file in files:
        try:
            data = documents.read_bytes(file, file.name, limits.REPORT_BYTES) or b""
        except BadFile:
            continue
        lines.update(data.splitlines())
    for line in lines:
        try:
            yield json.loads(line)
        except (ValueError, RecursionError):  # a process was killed in the middle of this line
            continue
