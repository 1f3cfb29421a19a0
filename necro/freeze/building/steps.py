"""The commands that may make a build, going by a project's files. It runs nothing."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter

from ...check.builds import Build, BuildKind
from ...contracts.config import Contract
from ...tree.kinds import get_suffix
from ..propose import packages, taskfiles, trace
from ..propose.file_index import FileIndex, deduplicate, join, make_relative, walk_up
from ..propose.non_test_steps import GLUE, has_watcher, needs_network

_NAMES = ("build", "compile", "bundle")
_GENERATING_NAMES = ("generate", "codegen", "gen", "proto", "protos")
_COMPILING_NAMES = ("build_ext", "ext", "inplace", "build:native", "build:wasm")
_FOLDER_FLAGS = {"npm": "--prefix", "pnpm": "--dir", "yarn": "--cwd", "bun": "--cwd"}

_RUNS_AS_ROOT = re.compile(r"su(do)?|doas")
_FETCHERS = frozenset(
    """
    curl wget docker podman ssh scp uvx pipx pnpx conda tox nox prebuild-install node-pre-gyp
    """.split()  # noqa: SIM905
)
_FETCHING_WORDS = frozenset(
    """
    install develop sync add ci dlx download fetch clone pull submodule publish push upload deploy
    """.split()  # noqa: SIM905
)
_WATCH_ON_REQUEST = ("tsc", "rollup", "webpack", "babel", "vite", "esbuild", "tsup", "swc")
_TEST_RUNNERS = ("pytest", "unittest", "jest", "vitest", "mocha")
_GLUE = GLUE | {"make", "sh", "bash", "env"}


def list_steps(index: FileIndex, build: Build, cwd: str) -> tuple[str, ...]:
    """Return the commands that may make a build when they start in `cwd`, the best first."""
    is_python = any(get_suffix(file) in ("py", "so", "pyd") for file in build.files)
    names: tuple[str, ...] = _NAMES
    if build.kind is BuildKind.GENERATED:
        names = (*_GENERATING_NAMES, *_NAMES)
    elif build.kind is BuildKind.COMPILED:
        names = (*_COMPILING_NAMES, *_NAMES)
    steps: list[str] = []
    for folder in (build.package, *walk_up(build.package)):
        if is_python and build.kind is BuildKind.COMPILED:
            steps += _list_extension_steps(index, folder, cwd)
        if not is_python:
            steps += _list_script_steps(index, folder, cwd, names)
        made = [make_relative(path, folder) for path in (build.folder, build.files[0]) if path]
        steps += _list_make_steps(index, folder, cwd, (*made, *names, "all"))
    return deduplicate(steps)


def list_steps_for_absent_build(index: FileIndex, folder: str, cwd: str) -> tuple[str, ...]:
    """Return the commands that may make whatever the package in `folder` builds."""
    names = (*_NAMES, *_COMPILING_NAMES, *_GENERATING_NAMES)
    return deduplicate(
        [
            *_list_extension_steps(index, folder, cwd),
            *_list_script_steps(index, folder, cwd, names),
            *_list_make_steps(index, folder, cwd, (*names, "all")),
        ]
    )


def has_extension(index: FileIndex, folder: str) -> bool:
    return any(_list_extension_steps(index, folder, folder))


def find_objection(index: FileIndex, step: str, cwd: str) -> str:
    """Return why we must not run a build step, worded to follow its name, or ""."""
    traced = trace.follow(index, step, cwd)
    if needs_network(traced.steps) or any(map(_may_fetch, traced.steps)):
        return "may install packages or use the network"
    watchers = traced.find_steps(*_WATCH_ON_REQUEST)
    if has_watcher(traced.steps) or any({"-w", "--watch"} & {*each.arguments} for each in watchers):
        return "runs in watch mode"
    if traced.find_steps(*_TEST_RUNNERS):
        return "also runs tests"
    return ""


def is_run_by(index: FileIndex, step: str, contract: Contract) -> bool:
    """Tell whether a contract's command, or its build, already does all that a step does."""

    def list_work(line: str) -> set[trace.Step]:
        steps = trace.follow(index, line, contract.cwd).steps
        return {each for each in steps if each.program not in _GLUE}

    work = list_work(step)
    done = set().union(*map(list_work, (*contract.build, contract.run)))
    return step in contract.build or (bool(work) and work <= done)


def sort_by_dependencies(index: FileIndex, folders: Sequence[str]) -> list[str]:
    """Return package folders with each after those that it depends on."""
    by_name = {
        str(index.read_field(join(each, packages.MANIFEST), "name")): each for each in folders
    }
    graph = {}
    for folder in folders:
        needed = by_name.keys() & packages.list_dependencies(index, folder)
        graph[folder] = sorted(by_name[name] for name in needed)
    with suppress(CycleError):
        return list(TopologicalSorter(graph).static_order())
    return list(graph)


def move_step(step: str, folder: str, cwd: str) -> str:
    """Return a command that starts in `cwd`, and runs a step in `folder`."""
    if folder == cwd:
        return step
    return shlex.join(["sh", "-c", f"cd {_quote_way(folder, cwd)} && {step}"])


def _list_extension_steps(index: FileIndex, folder: str, cwd: str) -> Iterator[str]:
    manifest = join(folder, "pyproject.toml")
    if index.read_field(manifest, "build-system", "build-backend") == "maturin":
        step = "env PIP_NO_INDEX=1 UV_OFFLINE=1 maturin develop --skip-install --offline"
        yield move_step(step, folder, cwd)
        return
    setup = index.read_text(join(folder, "setup.py"))
    tools = index.read_table(manifest, "tool")
    if re.search(r"ext_modules|_extensions|cffi_modules", setup):
        start = "setup.py"
    elif "setuptools-rust" in tools or index.read_field(
        manifest, "tool", "setuptools", "ext-modules"
    ):
        start = "setup.py" if setup else "-c 'import setuptools; setuptools.setup()'"
    else:
        return
    settings = []
    if "setup_requires" in setup + index.read_text(join(folder, "setup.cfg")):
        settings.append("PIP_NO_INDEX=1")  # or setuptools would fetch them
    if index.list_under(folder, ".rs"):
        settings.append("CARGO_NET_OFFLINE=true")
    if index.list_under(folder, ".pyx") or "cythonize" in setup:
        settings.append("CYTHON_FORCE_REGEN=1")
    # Without --force, setuptools goes by times, and overlooks a header.
    step = f"python3 {start} -q build_ext --inplace --force"
    yield move_step(" ".join(["env", *settings, step]) if settings else step, folder, cwd)


def _list_script_steps(
    index: FileIndex, folder: str, cwd: str, names: Sequence[str]
) -> Iterator[str]:
    scripts = packages.read_scripts(index, folder)
    manager = packages.detect_manager(index, folder)
    place = ""
    if packages.find_package(index, cwd) != folder:
        place = f" {_FOLDER_FLAGS[manager]}={_quote_way(folder, cwd)}"
    for name in filter(scripts.__contains__, names):
        step = f"{manager}{place} run {name}"
        yield step
        # These go by what they remember of the last build, not by what is there.
        last_words = scripts[name].rpartition("&&")[2].split()
        separator = " --" if manager == "npm" else ""
        if last_words[:1] == ["turbo"] or last_words[:2] in (["tsc", "-b"], ["tsc", "--build"]):
            yield f"{step}{separator} --force"
        elif last_words[:1] == ["tsc"]:
            yield f"{step}{separator} --incremental false --composite false"


def _list_make_steps(
    index: FileIndex, folder: str, cwd: str, targets: Sequence[str]
) -> Iterator[str]:
    recipes = taskfiles.Recipes(index, folder)
    place = f" -C {_quote_way(folder, cwd)}" if folder != cwd else ""
    for target in filter(recipes.has, targets):
        # Without -B, make goes by times, and overlooks a header that no rule names.
        yield f"make -B{place} {shlex.quote(target)}"


def _quote_way(folder: str, cwd: str) -> str:
    return shlex.quote(posixpath.relpath(f"/{folder}", f"/{cwd}"))


def _may_fetch(step: trace.Step) -> bool:
    words = set(step.arguments)
    if step.program in _FETCHERS or _RUNS_AS_ROOT.fullmatch(step.program):
        return True
    if step.program == "maturin":
        return not {"--skip-install", "--offline"} <= words
    if step.program == "cargo":
        return words.isdisjoint(("--offline", "--frozen")) or "install" in words
    if step.program == "uv":
        return "--no-sync" not in words
    if step.program in ("npx", "bunx"):
        return not words.isdisjoint(("-y", "--yes", "-p", "--package"))
    if step.program == "python" and step.arguments[:2] in (("-m", "build"), ("-m", "venv")):
        return True
    if step.program == "yarn" and not words:
        return True
    is_manager = step.program in (*packages.MANAGERS, "python", "pip", "pip3", "git", "go")
    return is_manager and not _FETCHING_WORDS.isdisjoint(words)
