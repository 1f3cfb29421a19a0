"""Fetches each project once, with what its tests need, through pip, npm and apt."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from support.tools import TOOLS

CACHE = TOOLS / "projects"
_BUILD_TOOLS = "pip setuptools wheel flit_core<4 hatchling setuptools_scm poetry-core"


class Unavailable(Exception):
    pass


def fetch(sample):
    """Return the folder that holds the project, ready for its tests."""
    needs = zlib.crc32(" ".join(sample.needs).encode())
    folder = CACHE / f"{sample.name.replace('/', '-')}-{sample.version}-{needs:08x}"
    if not folder.is_dir():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            project = SOURCES[sample.source](sample, Path(scratch))
            if (project / "package.json").exists():
                _install_node(sample, project)
            partial = folder.with_name(folder.name + ".part")
            shutil.move(project, partial)
            partial.rename(folder)
    return folder


def _run(*words, cwd):
    # Our own PYTHONPATH is relative, so in a project's folder it would name that one's tests.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    try:
        process = subprocess.run(
            list(map(str, words)), cwd=cwd, env=env, capture_output=True, text=True
        )
    except OSError as error:
        raise Unavailable(f"{words[0]} cannot start") from error
    if process.returncode:
        raise Unavailable((process.stderr or process.stdout).strip()[-500:])
    return process.stdout


def _unpack(scratch, glob):
    archive = next(scratch.glob(glob), None)
    if archive is None:
        raise Unavailable("nothing was downloaded")
    project = scratch / "project"
    project.mkdir()
    _run("tar", "-xf", archive, "--strip-components=1", "--no-same-owner", cwd=project)
    return project


def _fetch_from_pypi(sample, scratch):
    builder = CACHE / "builder"
    if not (builder / "ready").exists():
        _run(sys.executable, "-m", "venv", builder, cwd=scratch)
        _run(builder / "bin/pip", "install", "-qU", *_BUILD_TOOLS.split(), cwd=scratch)
        (builder / "ready").touch()
    pip = builder / "bin/pip"
    only_source = ("--no-binary", ":all:", "--no-deps", "--no-build-isolation")
    _run(pip, "download", "-q", *only_source, f"{sample.name}=={sample.version}", cwd=scratch)
    project = _unpack(scratch, "*.tar.gz")
    _run(sys.executable, "-m", "venv", "--without-pip", ".venv", cwd=project)
    if sample.needs:
        _run(pip, "--python", project / ".venv/bin/python", "install", *sample.needs, cwd=scratch)
    return project


def _fetch_from_npm(sample, scratch):
    _run("npm", "pack", "--silent", f"{sample.name}@{sample.version}", cwd=scratch)
    return _unpack(scratch, "*.tgz")


def _install_node(sample, project):
    """Install only the project's dependencies and test tools, and leave its manifest as it is."""
    own = json.loads((project / "package.json").read_text()).get("dependencies", {})
    side = project.parent / "install"
    side.mkdir()
    (side / "package.json").write_text(json.dumps({"dependencies": own}))
    _run(
        "npm",
        "install",
        "--ignore-scripts",
        "--no-audit",
        "--legacy-peer-deps",
        *sample.needs,
        cwd=side,
    )
    if (side / "node_modules").exists():
        (side / "node_modules").rename(project / "node_modules")


def _fetch_debian_source(sample, scratch):
    wanted = f"{sample.name}={sample.version}"
    options = _prepare_source_index()
    _run("apt-get", *options, "source", "--download-only", "--tar-only", wanted, cwd=scratch)
    return _unpack(scratch, "*.orig.tar.*")


def _prepare_source_index():
    """Cache the source index of the machine's own mirror, and return apt's options to use it."""
    state = CACHE / "apt"
    places = {
        "Etc::SourceList": "sources.list",
        "Etc::SourceParts": "parts",
        "State::Lists": "lists",
        "Cache": "cache",
    }
    options = [f"-oDir::{key}={state / name}" for key, name in places.items()]
    if not (state / "ready").exists():
        for name in ("parts", "lists/partial", "cache"):
            (state / name).mkdir(parents=True, exist_ok=True)
        line = "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)"
        lines = _run("apt-get", "indextargets", "--no-release-info", "--format", line, cwd=state)
        main = {line for line in lines.splitlines() if line.endswith(" bookworm main")}
        if not main:
            raise Unavailable("the versions are those of Debian 12, which this machine is not")
        (state / "sources.list").write_text(min(main) + "\n")
        _run("apt-get", *options, "update", cwd=state)
        (state / "ready").touch()
    return options


def _fetch_debian_dev(sample, scratch):
    """Fetch a Go or Rust library, which Debian ships as source, with its tests."""
    _run("apt-get", "download", f"{sample.name}={sample.version}", cwd=scratch)
    _run("dpkg-deb", "-x", next(scratch.glob("*.deb")), "tree", cwd=scratch)
    manifests = [*scratch.rglob("go.mod"), *scratch.rglob("Cargo.toml")]
    if not manifests:
        raise Unavailable("the package holds no go.mod or Cargo.toml")
    return min(manifests, key=lambda path: len(path.parts)).parent


SOURCES = {
    "PyPI": _fetch_from_pypi,
    "npm": _fetch_from_npm,
    "Debian source": _fetch_debian_source,
    "Debian -dev": _fetch_debian_dev,
}
