"""JavaScript: which files are tests, and which of a package's scripts runs them."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from . import globs as cover
from . import node_settings, packages, trace
from .file_index import (
    SOURCE_READS,
    FileIndex,
    above,
    grouped,
    join,
    nearest,
    relative,
    resolve,
    unique,
)
from .language import Proposal, is_own_project
from .non_test_steps import GLUE, fit_to_run, goes_online, is_only_chores, less_linters, watches
from .packages import MANIFEST

SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".coffee")
_CERTAIN = tuple(f"*.{word}{end}" for word in ("test", "spec", "test-d") for end in SUFFIXES)
_LIKELY = tuple(
    stem + end for stem in ("test", "tests", "*_test", "*-test", "test-*") for end in SUFFIXES
)
_HOLDS_TESTS = re.compile(
    r"(?<![\w.])(?:describe|it|test|suite)(?:\.\w+)?\([\s'\"`\[]|\bassert\b[.(]|['\"]node:test['\"]"
)
_REPLAYING = ("turbo", "nx", "lerna")  # they may print a cached result and run nothing
_NARROWER_SCRIPTS = ("tests-only", "test:unit", "test-only", "unit", "test:run", "test:ci")


def plans(layout: FileIndex) -> Iterator[Proposal]:
    homes = {"", *filter(is_own_project, layout.folders_with(MANIFEST))}
    runnable = {home for home in homes if _has_test_script(layout, home)}
    sources = layout.under("", SUFFIXES)
    owned = grouped(sources, lambda path: nearest(path, runnable) or "")
    unscripted = grouped(owned.get("", []), lambda path: nearest(path, homes))
    covered: set[str] = set()
    for home in sorted(homes):
        if home in covered:
            continue
        if home in runnable:
            if commands := fit_to_run(layout, _script_commands(layout, home), home):
                covered |= _reached(layout, home, trace.follow(layout, commands[0], home))
                yield Proposal(commands[0], home, commands)
        elif nearest(home, runnable) is None:
            tests = _tests(layout, home, unscripted.get(home, []), ())
            yield from _without_script(layout, home, tests)


def files(
    layout: FileIndex, cwd: str, arguments: Sequence[str], given: Collection[str]
) -> list[str]:
    named = (resolve(cwd, word) or "" for word in arguments if not word.startswith("-"))
    globs = {*named, *node_settings.test_places(layout, cwd, given)}
    starts = {re.sub(r"(^|/)[^/]*[*?{(].*", "", glob) for glob in globs}
    places = {p for p in starts if p != cwd and p and (layout.has(p) or layout.is_folder(p))}
    tests = _tests(layout, cwd, layout.under(cwd, SUFFIXES), places)
    found = cover.cover(layout, cwd, tests, (*_CERTAIN, *_LIKELY), places)
    return [*found, *cover.loose_snapshots(layout, cwd, tests)]


def _tests(layout: FileIndex, cwd: str, sources: list[str], places: Collection[str]) -> list[str]:
    is_certain, is_likely = cover.named_like(_CERTAIN), cover.named_like(_LIKELY)
    tops = tuple(join(cwd, name) for name in ("test/", "tests/", "src/test/", "src/tests/"))
    found, reads, named = [], 0, set(places)
    for path in sources:
        home = cover.folder_for(path, cwd, places)
        is_named = bool(named) and not named.isdisjoint((path, *above(path)))
        if not (home or is_named or is_certain(path) or is_likely(path)):
            continue
        if not cover.is_own(path, cwd, places) and not (is_named and home):
            continue
        if is_certain(path) or path.startswith(tops) or "/__tests__/" in "/" + path:
            found.append(path)
        elif reads < SOURCE_READS:
            reads += 1
            if _holds_tests(layout.text(path), bool(home) or is_likely(path) or path in named):
                found.append(path)
    return found


def _holds_tests(text: str, named_like_one: bool) -> bool:
    """Product code asserts too, so that counts only in a file named or placed like a test."""
    marks = _HOLDS_TESTS.findall(text)
    return any(named_like_one or not mark.startswith("assert") for mark in marks)


def _steps(layout: FileIndex, home: str, script: str) -> list[trace.Step]:
    return trace.follow(layout, packages.scripts(layout, home).get(script, ""), home).steps


def _has_test_script(layout: FileIndex, home: str) -> bool:
    steps = _steps(layout, home, "test")
    replays = any(step.program in _REPLAYING for step in steps)
    return not is_only_chores(steps) and not (replays and packages.members(layout, home))


def _script_commands(layout: FileIndex, home: str) -> tuple[str, ...]:
    manager = packages.manager_of(layout, home)
    usual = ["bun run test" if manager == "bun" else f"{manager} test", "npm test"]
    before, after = _steps(layout, home, "pretest"), _steps(layout, home, "posttest")
    builds = not is_only_chores(before) and not goes_online(before)
    alone = "npm test --ignore-scripts"
    if goes_online([*before, *after]):
        manifest = join(home, MANIFEST)
        layout.note(f"A pretest or posttest script in {manifest} uses the network and is left out.")
        usual = [f"sh -c 'npm run pretest && {alone}'" if builds else alone]
    elif before and not builds:  # a linter that fails would keep the tests from starting
        usual.append(alone)
    narrower = _narrower(layout, home, manager)
    script = packages.scripts(layout, home)["test"]
    if not narrower and (rest := less_linters(layout, script, home)):
        narrower = [shlex.join(["npm", "exec", "-c", "npm run pretest && " * builds + rest])]
    online = goes_online(_steps(layout, home, "test"))
    return unique([*narrower, *usual] if online else [*usual, *narrower])


def _narrower(layout: FileIndex, home: str, manager: str) -> list[str]:
    """A script that is the test script less its linters and audits, or less its watcher."""
    whole = [*_steps(layout, home, "pretest"), *_steps(layout, home, "test")]
    for name in _NARROWER_SCRIPTS:
        part = _steps(layout, home, name)
        rest = [step for step in whole if step not in part]
        has_chores = any(step.program not in GLUE for step in rest) or goes_online(rest)
        if part and ((has_chores and is_only_chores(rest)) or watches(rest)):
            return [f"{manager} run {name}"]
    return []


def _reached(layout: FileIndex, home: str, followed: trace.Trace) -> set[str]:
    """The other packages whose tests this one's script runs."""
    reached = {step.cwd for step in followed.steps}
    searching = followed.of("jest", "vitest")
    if any(step.cwd == home and not _names_a_place(layout, step) for step in searching):
        reached.update(packages.members(layout, home))
    return reached - {home}


def _names_a_place(layout: FileIndex, step: trace.Step) -> bool:
    return any(layout.is_folder(join(step.cwd, word.rstrip("/"))) for word in step.arguments)


def _without_script(layout: FileIndex, home: str, tests: list[str]) -> Iterator[Proposal]:
    if not tests:
        return
    manifest = join(home, MANIFEST)
    manager = packages.manager_of(layout, home)
    declared = {*layout.table(manifest, "devDependencies"), *layout.table(manifest, "dependencies")}
    scripts = [name for name in _NARROWER_SCRIPTS if name in packages.scripts(layout, home)]
    runners = [name for name in ("vitest", "jest", "mocha") if name in declared]
    imports = "".join(layout.text(path)[:2000] for path in tests[:20])
    if scripts:
        yield Proposal(f"{manager} run {scripts[0]}", home, (f"{manager} run {scripts[0]}",))
    elif runners:
        once = " run" if runners[0] == "vitest" else ""
        yield Proposal(runners[0], home, (f"node_modules/.bin/{runners[0]}{once}",))
    elif "node:test" in imports:
        yield Proposal("node --test", home, ("node --test",))
    elif "bun:test" in imports:
        yield Proposal("bun test", home, ("bun test",))
    elif layout.field(manifest) is not None:
        layout.note(
            f"{manifest} has no test script, so {relative(tests[0], home)} would not be run. "
            "Add one, or type /necro freeze followed by the command that runs the tests."
        )
