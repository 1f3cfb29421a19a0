"""Follows a command through wrappers, scripts and Makefiles to the programs that it starts."""

import fnmatch
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ...contracts.patterns import escape_path
from . import packages, taskfiles
from .file_index import FileIndex, folder_of, join, name_of, resolve, strings
from .simple_commands import Commands, Substitution, is_assignment, list_commands

MAX_STEPS = 2000
MAX_DEPTH = 40

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "source", "."})
_INTERPRETERS = _SHELLS | {"python", "node", "tsx", "ts-node", "babel-node", "ruby", "perl", "php"}
_WRAPPERS = frozenset(
    """
    env exec time timeout nice command npx pnpx bunx corepack cross-env dotenv nyc c8 istanbul
    xvfb-run uv uvx poetry pipenv pdm hatch coverage conda bundle
    """.split()  # noqa: SIM905
)
_WRAPPER_WORDS = re.compile(r"run|exec|cover|[\d.]+[smh]?")
_KNOWN = (
    _INTERPRETERS - {"."}
    | _WRAPPERS
    | {*packages.MANAGERS, "make", "pytest", "unittest", "jest", "vitest", "mocha", "_mocha"}
    | {"tape", "tap", "ava", "go", "cargo", "mvn", "gradle"}
)
_FAN_OUTS = frozenset({"npm-run-all", "run-s", "run-p", "concurrently"})
_LOADING_FLAGS = frozenset(
    """
    -c --config --config-file --rcfile -r --require --import --loader --experimental-loader --file
    -R --reporter --reporters --test-reporter --env --environment --setupFiles --opts --preload
    --setupFilesAfterEnv --globalSetup --testRunner -s --settings --init-script --noxfile
    """.split()  # noqa: SIM905
)
_VALUE_FLAGS = (_LOADING_FLAGS - {"-s"}) | {"-W", "-X", "-o", "--test-reporter-destination"}
_TOOLING = re.compile(r"(^|[/_.-])(scripts?|tools?|ci|hack|tests?|spec|checks?|run)([/_.-]|$)")
_SOURCE_FOLDERS = ("src/", "lib/", "app/")


@dataclass(frozen=True)
class Step:
    """One program that the command would start."""

    program: str
    arguments: tuple[str, ...]
    cwd: str


@dataclass
class Trace:
    steps: list[Step] = field(default_factory=list)
    pins: list[str] = field(default_factory=list)
    loaded: list[str] = field(default_factory=list)  # scripts, configs and set-up files

    def of(self, *programs: str) -> list[Step]:
        return [step for step in self.steps if step.program in programs]


def follow(layout: FileIndex, run: str, cwd: str) -> Trace:
    follower = _Follower(layout)
    follower.text(run, cwd, ())
    return follower.trace


class _Follower:
    """`via` is the chain of scripts that led to a command; it is empty for what was typed."""

    def __init__(self, layout: FileIndex) -> None:
        self.layout = layout
        self.trace = Trace()

    def text(self, text: str, cwd: str, via: tuple[str, ...], own_folder: str = ".") -> None:
        if len(via) > MAX_DEPTH or len(set(via)) < len(via):
            return
        self.commands(list_commands(text, own_folder), cwd, via)

    def commands(self, commands: Commands, cwd: str, via: tuple[str, ...]) -> None:
        for words in commands:
            if len(self.trace.steps) >= MAX_STEPS:
                return
            if isinstance(words, Substitution):
                self.commands(words.commands, cwd, via)
            elif words[0] in ("cd", "pushd"):
                target = resolve(cwd, words[-1])
                cwd = target if target is not None and self.layout.is_folder(target) else cwd
            else:
                self.command(words, cwd, via)

    def command(self, words: Sequence[str], cwd: str, via: tuple[str, ...]) -> None:
        while words and len(self.trace.steps) < MAX_STEPS:
            step = Step(_name_program(words[0]), tuple(words[1:]), cwd)
            self.trace.steps.append(step)
            self._note_loaded_files(step)
            if "/" in words[0]:
                self._script(words[0], cwd, via)
            words = self._enter(step, via)

    def _enter(self, step: Step, via: tuple[str, ...]) -> Sequence[str]:
        """Follow what a step reads its commands from. Returns the command that it wraps."""
        if step.program in taskfiles.SETTINGS:
            self.trace.pins += taskfiles.pins(step.program, step.cwd)
        if step.program in ("make", "just"):
            self._recipes(step, via)
        elif step.program in packages.MANAGERS:
            return self._manager(step, via)
        elif step.program in _FAN_OUTS:
            self._fan_out(step, via)
        elif step.program in _INTERPRETERS:
            return self._interpreter(step, via)
        elif step.program in _WRAPPERS:
            return _wrapped(step.arguments)
        return ()

    def _interpreter(self, step: Step, via: tuple[str, ...]) -> Sequence[str]:
        rest = list(step.arguments)
        while rest and rest[0].startswith("-"):
            flag = rest.pop(0)
            if step.program in _SHELLS and re.fullmatch(r"-\w*c", flag) and rest:
                self.text(rest[0], step.cwd, via)
                return ()
            if step.program == "python" and flag.startswith("-m"):
                rest = [flag[2:], *rest] if flag[2:] else rest
                self._script("".join(rest[:1]).replace(".", "/") + ".py", step.cwd, via)
                return rest
            if flag == "--test":
                return ()
            takes_value = flag in _VALUE_FLAGS or re.fullmatch(r"-[eu]+o", flag)
            rest = rest[1:] if takes_value else rest
        if rest and ("node_modules/" in rest[0] or rest[0].endswith("manage.py")):
            return [rest[0] if "/" in rest[0] else f"./{rest[0]}", *rest[1:]]
        if rest:
            self._script(rest[0], step.cwd, via, is_shell=step.program in _SHELLS)
        return ()

    def _script(self, word: str, cwd: str, via: tuple[str, ...], is_shell: bool = False) -> None:
        named = resolve(cwd, word) or ""
        path = next(filter(self.layout.has, (named, named + ".js")), None)
        if path is None or self._is_under_test(path, cwd, via):
            return
        self.trace.loaded.append(path)
        text = self.layout.text(path)
        if is_shell or path.endswith(".sh") or re.match(r"#!.*\b(ba|da|z)?sh\b", text):
            own_folder = posixpath.relpath("/" + folder_of(path), "/" + cwd)
            self.text(text, cwd, (*via, path), own_folder)

    def _is_under_test(self, path: str, cwd: str, via: tuple[str, ...]) -> bool:
        """A script may start the very program that it tests, which must stay free to edit."""
        if not via or _TOOLING.search(path) or path.endswith(("manage.py", "mvnw", "gradlew")):
            return False
        if via[-1].startswith(packages.MANIFEST):
            manifest = join(cwd, packages.MANIFEST)
            entries = [self.layout.field(manifest, key) for key in ("main", "bin")]
            entries += [*self.layout.table(manifest, "bin").values(), "index.js"]
            own = {resolve(cwd, entry) for entry in entries if isinstance(entry, str)}
            return path in own or path.startswith(tuple(join(cwd, f) for f in _SOURCE_FOLDERS))
        return True

    def _note_loaded_files(self, step: Step) -> None:
        if step.program not in _KNOWN - _SHELLS - {"python"} | {"tox", "nox"}:
            return
        words = [part for word in step.arguments for part in word.split("=", 1)]
        for flag, value in pairwise(words):
            if flag in _LOADING_FLAGS and (path := module_file(self.layout, step.cwd, value)):
                self.trace.loaded.append(path)

    def _recipes(self, step: Step, via: tuple[str, ...]) -> None:
        cwd, file, targets = step.cwd, "", []
        rest = iter(step.arguments)
        for word in rest:
            if word in ("-C", "--directory"):
                cwd = resolve(cwd, next(rest, ".")) or ""
            elif word in ("-f", "--file", "--justfile"):
                file = next(rest, "")
            elif not word.startswith("-") and "=" not in word and not word.isdigit():
                targets.append(word)
        recipes = taskfiles.Recipes(self.layout, cwd, step.program, file)
        self.trace.pins += [*taskfiles.pins(step.program, cwd), *map(escape_path, recipes.files)]
        for line in recipes.lines(targets):
            self.text(line, cwd, (*via, f"{step.program} {cwd} {targets}"))

    def _manager(self, step: Step, via: tuple[str, ...]) -> Sequence[str]:
        call = packages.read_call(self.layout, step.cwd, step.arguments)
        home = packages.home_of(self.layout, step.cwd)
        self.trace.pins += packages.manager_pins(self.layout, step.program, home)
        if not call.words or (step.program == "bun" and step.arguments[0] == "test"):
            return ()
        name = "test" if call.words[0] in ("t", "tst") else call.words[0]
        if name in ("exec", "x") and call.words[1:2] in (("-c",), ("--call",)):
            self.text("".join(call.words[2:3]), step.cwd, (*via, f"{packages.MANIFEST} exec"))
            return ()
        if name in ("exec", "x", "dlx"):
            return _wrapped(call.words[1:])
        called = [(f, s) for f in call.folders for s in packages.chosen(self.layout, f, name)]
        for folder, script in called:
            self._package_script(folder, script, via, "--ignore-scripts" not in step.arguments)
        return () if called or step.program == "npm" else call.words

    def _package_script(
        self, folder: str, name: str, via: tuple[str, ...], with_hooks: bool = True
    ) -> None:
        scripts = packages.scripts(self.layout, folder)
        for each in (f"pre{name}", name, f"post{name}") if with_hooks else (name,):
            self.trace.pins.append(packages.script_pin(folder, each))
            self.text(scripts.get(each, ""), folder, (*via, f"{packages.MANIFEST} {folder} {each}"))

    def _fan_out(self, step: Step, via: tuple[str, ...]) -> None:
        names = packages.scripts(self.layout, step.cwd)
        for word in step.arguments:
            glob = re.sub(r"^(npm|pnpm|yarn|bun):", "", "".join(strings(word)[:1]))
            chosen = fnmatch.filter(names, glob)
            for name in chosen:
                self._package_script(step.cwd, name, via)
            if step.program == "concurrently" and not chosen and not word.startswith("-"):
                self.text(word, step.cwd, via)


def module_file(layout: FileIndex, cwd: str, name: str) -> str | None:
    """The project file that a setting names, with or without its suffix."""
    path = resolve(cwd, name.removeprefix("<rootDir>/"))
    suffixes = ("", ".js", ".cjs", ".mjs", ".ts", "/index.js")
    return next((path + s for s in suffixes if path and layout.has(path + s)), None)


def _wrapped(arguments: Sequence[str]) -> Sequence[str]:
    """The command inside a wrapper's words. We cannot know every flag, so a known program wins."""
    unknown: Sequence[str] = ()
    for position, word in enumerate(arguments):
        if word.startswith("-") or is_assignment(word) or _WRAPPER_WORDS.fullmatch(word):
            continue
        before = arguments[position - 1] if position else ""
        may_be_a_value = before.startswith("-") and "=" not in before and before != "--"
        if not may_be_a_value or (_name_program(word) in _KNOWN and before != "--with"):
            return arguments[position:]
        unknown = unknown or arguments[position:]
    return unknown


def _name_program(word: str) -> str:
    """Return a program's plain name: "python" for .venv/bin/python3.12, "jest" for bin/jest.js."""
    name = re.sub(r"(?<=.)@[\w.^~-]+$|\.[cm]?js$", "", name_of(word))
    return "python" if re.fullmatch(r"(python|pypy)[\d.]*", name) else name
