"""JavaScript: which files are tests, and which of a package's scripts runs them."""

import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from ...contracts.patterns import Patterns
from . import globs, node_settings, packages, product, snapshots, trace
from .file_index import (
    MAX_SOURCE_READS,
    FileIndex,
    deduplicate,
    find_nearest,
    group_by,
    join,
    join_pattern,
    make_relative,
    resolve,
    walk_up,
)
from .language import Proposal, is_own_project
from .non_test_steps import (
    GLUE,
    drop_linters,
    has_only_chores,
    has_watcher,
    keep_runnable,
    needs_network,
)
from .packages import MANIFEST

SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".coffee")
_CERTAIN = tuple(f"*.{word}{end}" for word in ("test", "spec", "test-d") for end in SUFFIXES)
_LIKELY = tuple(
    stem + end for stem in ("test", "tests", "*_test", "*-test", "test-*") for end in SUFFIXES
)
_HOLDS_TESTS = re.compile(
    r"(?<![\w.])(?:describe|it|test|suite)(?:\.\w+)?\([\s'\"`\[]|\bassert\b[.(]|['\"]node:test['\"]"
    r"|\btest as \w+[^;]*['\"]@playwright/test['\"]"
)
_REPLAYING = ("turbo", "nx", "lerna")  # they may print a cached result and run nothing
_NARROWER_SCRIPTS = ("tests-only", "test:unit", "test-only", "unit", "test:run", "test:ci")


def propose(index: FileIndex) -> Iterator[Proposal]:
    folders = {"", *filter(is_own_project, index.find_folders_with(MANIFEST))}
    scripted = {folder for folder in folders if _has_test_script(index, folder)}
    sources = group_by(
        index.list_under("", SUFFIXES), lambda path: find_nearest(path, scripted) or ""
    )
    unscripted_sources = group_by(sources.get("", []), lambda path: find_nearest(path, folders))
    already_run: set[str] = set()
    for cwd in sorted(folders):
        if cwd in already_run:
            continue
        if cwd in scripted:
            if commands := keep_runnable(index, _list_script_commands(index, cwd), cwd):
                already_run |= _find_reached_packages(index, cwd, commands[0])
                yield Proposal(commands[0], cwd, commands)
        elif find_nearest(cwd, scripted) is None:
            tests = _find_tests(index, cwd, unscripted_sources.get(cwd, []), set())
            if tests:
                yield from _propose_without_script(index, cwd, tests)


def choose_files(
    index: FileIndex, cwd: str, arguments: Sequence[str], loaded: Collection[str]
) -> list[str]:
    named = {resolve(cwd, word) or "" for word in arguments if not word.startswith("-")}
    named.update(node_settings.find_test_places(index, cwd, loaded))
    places = set()
    for glob in named:
        place = re.sub(r"(^|/)[^/]*[*?{(].*", "", glob)  # up to its first wildcard
        if place and place != cwd and (index.has(place) or index.is_folder(place)):
            places.add(place)
    tests = _find_tests(index, cwd, index.list_under(cwd, SUFFIXES), places)
    patterns = globs.cover_tests(index, cwd, tests, (*_CERTAIN, *_LIKELY), places)
    patterns += snapshots.cover(index, cwd, tests, patterns)
    frozen = Patterns(patterns)
    for pattern in node_settings.cover_playwright_snapshots(index, cwd, loaded):
        if not frozen.matches(pattern.lstrip("/")):
            patterns.append(pattern)
    for folder in node_settings.list_playwright_outputs(index, cwd, loaded):
        holds_tests = any(test.startswith(f"{folder}/") for test in tests)
        if frozen.matches(f"{folder}/any") and not holds_tests:
            patterns.append("!" + join_pattern(folder, "**"))
    return patterns


def _find_tests(index: FileIndex, cwd: str, sources: list[str], places: set[str]) -> list[str]:
    is_certain = globs.compile_names(_CERTAIN)
    is_likely = globs.compile_names(_LIKELY)
    tops = tuple(join(cwd, name) for name in ("test/", "tests/", "src/test/", "src/tests/"))
    tests = []
    reads_left = MAX_SOURCE_READS
    for path in sources:
        in_test_folder = globs.find_test_folder(index, path, cwd, places) is not None
        in_named_place = bool(places) and not places.isdisjoint((path, *walk_up(path)))
        if not (in_test_folder or in_named_place or is_certain(path) or is_likely(path)):
            continue
        if not globs.is_own(index, path, cwd, places) and not (in_named_place and in_test_folder):
            continue
        if in_test_folder and (path.startswith(tops) or "/__tests__/" in "/" + path):
            tests.append(path)
        elif is_certain(path):
            if in_test_folder or not _is_source(index, path):
                tests.append(path)
        elif reads_left:
            reads_left -= 1
            looks_like_test = in_test_folder or is_likely(path) or path in places
            if _has_tests(index.read_text(path), looks_like_test) and (
                in_test_folder or not _is_source(index, path)
            ):
                tests.append(path)
    return tests


def _is_source(index: FileIndex, path: str) -> bool:
    """Tell whether a module such as openapi.spec.ts defines no test, and the product imports it."""
    return not _has_tests(index.read_text(path), False) and product.is_imported(index, path)


def _has_tests(text: str, looks_like_test: bool) -> bool:
    signs = _HOLDS_TESTS.findall(text)
    # Product code asserts too, so that counts only in a file named or placed like a test.
    return any(looks_like_test or not sign.startswith("assert") for sign in signs)


def _trace_script(index: FileIndex, cwd: str, name: str) -> list[trace.Step]:
    return trace.follow(index, packages.read_scripts(index, cwd).get(name, ""), cwd).steps


def _has_test_script(index: FileIndex, cwd: str) -> bool:
    steps = _trace_script(index, cwd, "test")
    replays = any(step.program in _REPLAYING for step in steps)
    return not has_only_chores(steps) and not (replays and packages.list_members(index, cwd))


def _list_script_commands(index: FileIndex, cwd: str) -> tuple[str, ...]:
    """Return the commands that may run a package's test script, the best first."""
    manager = packages.detect_manager(index, cwd)
    pretest = _trace_script(index, cwd, "pretest")
    posttest = _trace_script(index, cwd, "posttest")
    builds_first = not has_only_chores(pretest) and not needs_network(pretest)
    without_hooks = "npm test --ignore-scripts"
    if needs_network([*pretest, *posttest]):
        manifest = join(cwd, MANIFEST)
        index.add_note(
            f"A pretest or posttest script in {manifest} uses the network and is left out."
        )
        usual = [without_hooks]
        if builds_first:
            usual = [f"sh -c 'npm run pretest && {without_hooks}'"]
    else:
        own = "bun run test" if manager == "bun" else f"{manager} test"
        usual = [own, "npm test"]
        if pretest and not builds_first:  # a linter that fails would keep the tests from starting
            usual.append(without_hooks)
    narrower = _list_narrower_commands(index, cwd, manager, builds_first)
    if needs_network(_trace_script(index, cwd, "test")):
        return deduplicate([*narrower, *usual])
    return deduplicate([*usual, *narrower])


def _list_narrower_commands(
    index: FileIndex, cwd: str, manager: str, builds_first: bool
) -> list[str]:
    """Return a command for the test script less its linters, audits or watcher, if there is one."""
    all_steps = [*_trace_script(index, cwd, "pretest"), *_trace_script(index, cwd, "test")]
    for name in _NARROWER_SCRIPTS:
        steps = _trace_script(index, cwd, name)
        left_out = [step for step in all_steps if step not in steps]
        does_something = any(step.program not in GLUE for step in left_out) or needs_network(
            left_out
        )
        if steps and ((does_something and has_only_chores(left_out)) or has_watcher(left_out)):
            return [f"{manager} run {name}"]
    script = drop_linters(index, packages.read_scripts(index, cwd)["test"], cwd)
    if not script:
        return []
    if builds_first:
        script = f"npm run pretest && {script}"
    return [shlex.join(["npm", "exec", "-c", script])]


def _find_reached_packages(index: FileIndex, cwd: str, run: str) -> set[str]:
    """Return the other packages whose tests this one's command runs."""
    traced = trace.follow(index, run, cwd)
    reached = {step.cwd for step in traced.steps}
    searching = traced.find_steps("jest", "vitest")
    if any(step.cwd == cwd and not _has_folder_argument(index, step) for step in searching):
        reached.update(packages.list_members(index, cwd))
    return reached - {cwd}


def _has_folder_argument(index: FileIndex, step: trace.Step) -> bool:
    return any(index.is_folder(join(step.cwd, word.rstrip("/"))) for word in step.arguments)


def _propose_without_script(index: FileIndex, cwd: str, tests: list[str]) -> Iterator[Proposal]:
    manifest = join(cwd, MANIFEST)
    manager = packages.detect_manager(index, cwd)
    dependencies = packages.list_dependencies(index, cwd)
    scripts = [name for name in _NARROWER_SCRIPTS if name in packages.read_scripts(index, cwd)]
    runners = [name for name in ("vitest", "jest", "mocha") if name in dependencies]
    imports = "".join(index.read_text(path)[:2000] for path in tests[:20])
    if scripts:
        runs = [f"{manager} run {name}" for name in scripts]
        if script := drop_linters(index, packages.read_scripts(index, cwd)[scripts[0]], cwd):
            runs.append(shlex.join(["npm", "exec", "-c", script]))
        if commands := keep_runnable(index, runs, cwd):
            yield Proposal(commands[0], cwd, commands)
    elif "vitest" in runners:
        yield Proposal("vitest", cwd, ("node_modules/.bin/vitest run",))
    elif runners:
        yield Proposal(runners[0], cwd, (f"node_modules/.bin/{runners[0]}",))
    elif "node:test" in imports:
        yield Proposal("node --test", cwd, ("node --test",))
    elif "bun:test" in imports:
        yield Proposal("bun test", cwd, ("bun test",))
    elif "@playwright/test" in dependencies:
        yield Proposal("playwright", cwd, ("node_modules/.bin/playwright test",))
    elif index.read_field(manifest) is not None:
        index.add_note(
            f"{manifest} has no test script, so {make_relative(tests[0], cwd)} would not be run. "
            "Add one, or type /necro freeze followed by the command that runs the tests."
        )
