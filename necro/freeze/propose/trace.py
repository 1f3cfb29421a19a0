"""Follows a command through wrappers, scripts and Makefiles to the programs that it starts."""

import fnmatch
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ...contracts.patterns import escape_path
from . import packages, taskfiles
from .file_index import FileIndex, deduplicate, get_folder, get_name, join, resolve, to_strings
from .linters.table import BY_PROGRAM as LINTERS
from .simple_commands import Commands, Substitution, is_assignment, list_commands

MAX_STEPS = 2000
MAX_DEPTH = 40

_SHELLS = frozenset({"sh", "bash", "dash", "zsh", "source", "."})
_INTERPRETERS = _SHELLS | {"python", "node", "tsx", "ts-node", "babel-node", "ruby", "perl", "php"}
_WRAPPERS = frozenset(
    """
    env exec time timeout nice command npx pnpx bunx corepack cross-env dotenv nyc c8 istanbul
    xvfb-run uv uvx poetry pipenv pdm hatch coverage conda bundle pipx xargs
    """.split()  # noqa: SIM905
)
_WRAPPER_WORDS = re.compile(r"run|tool|exec|cover|[\d.]+[smh]?")
# What follows these is a package, or a group of them, though it may be named like a program.
_PACKAGE_FLAGS = frozenset(
    {"--with", "--from", "--group", "--only-group", "--extra", "--name", "-n"}
)
_RUNNERS = frozenset(
    """
    pytest unittest jest vitest mocha _mocha playwright tape tap ava go cargo mvn gradle
    """.split()  # noqa: SIM905
)
_KNOWN = (_INTERPRETERS - {"."}) | _WRAPPERS | _RUNNERS | {*packages.MANAGERS, "make"}
# The programs for which a flag such as -c names a file to load.
_LOADERS = (_KNOWN - _SHELLS - {"python"}) | {"tox", "nox"}
_FAN_OUTS = frozenset({"npm-run-all", "run-s", "run-p", "concurrently"})
# These run a script of one name in each package of a workspace.
_ORCHESTRATORS = frozenset({"turbo", "nx", "lerna", "lage"})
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

# The chain of scripts that led to a command. It is empty for what the user typed.
_Via = tuple[str, ...]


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

    def find_steps(self, *programs: str) -> list[Step]:
        return [step for step in self.steps if step.program in programs]


def follow(index: FileIndex, run: str, cwd: str) -> Trace:
    follower = _Follower(index)
    follower.follow_text(run, cwd, ())
    return follower.trace


def find_module_file(index: FileIndex, cwd: str, name: str) -> str | None:
    """Return the project file that a setting names, with or without its suffix."""
    if path := resolve(cwd, name.removeprefix("<rootDir>/")):
        for suffix in ("", ".js", ".cjs", ".mjs", ".ts", "/index.js"):
            if index.has(path + suffix):
                return path + suffix
    return None


class _Follower:
    def __init__(self, index: FileIndex) -> None:
        self.index = index
        self.trace = Trace()

    def follow_text(self, text: str, cwd: str, via: _Via, own_folder: str = ".") -> None:
        is_cycle = len(set(via)) < len(via)
        if len(via) <= MAX_DEPTH and not is_cycle:
            self._follow_commands(list_commands(text, own_folder), cwd, via)

    def _follow_commands(self, commands: Commands, cwd: str, via: _Via) -> None:
        for command in commands:
            if len(self.trace.steps) >= MAX_STEPS:
                return
            if isinstance(command, Substitution):
                self._follow_commands(command.commands, cwd, via)
            elif command[0] in ("cd", "pushd"):
                target = resolve(cwd, command[-1])
                if target is not None and self.index.is_folder(target):
                    cwd = target
            else:
                self._follow_command(command, cwd, via)

    def _follow_command(self, words: Sequence[str], cwd: str, via: _Via) -> None:
        while words and len(self.trace.steps) < MAX_STEPS:
            step = Step(_name_program(words[0]), tuple(words[1:]), cwd)
            self.trace.steps.append(step)
            self._note_loaded_files(step)
            if "/" in words[0]:
                self._follow_script(words[0], cwd, via)
            words = self._enter(step, via)

    def _enter(self, step: Step, via: _Via) -> Sequence[str]:
        """Follow what a step reads its commands from, and return the command that it wraps."""
        if step.program in taskfiles.SETTINGS:
            self.trace.pins += taskfiles.list_pins(step.program, step.cwd)
        if step.program in ("make", "just"):
            self._follow_recipes(step, via)
        elif step.program in packages.MANAGERS:
            return self._enter_manager(step, via)
        elif step.program in _FAN_OUTS:
            self._follow_fan_out(step, via)
        elif step.program in _ORCHESTRATORS:
            self._follow_orchestrator(step, via)
        elif step.program in ("pre-commit", "pre_commit", "prek"):
            self._follow_hooks(step, via)
        elif step.program in _INTERPRETERS:
            return self._enter_interpreter(step, via)
        elif step.program in _WRAPPERS:
            return _unwrap(step.arguments)
        return ()

    def _enter_interpreter(self, step: Step, via: _Via) -> Sequence[str]:
        rest = list(step.arguments)
        while rest and rest[0].startswith("-"):
            flag = rest.pop(0)
            if step.program in _SHELLS and re.fullmatch(r"-\w*c", flag) and rest:
                self.follow_text(rest[0], step.cwd, via)
                return ()
            if step.program == "python" and flag.startswith("-m"):
                if flag != "-m":  # as in -mpytest
                    rest.insert(0, flag.removeprefix("-m"))
                if rest:
                    self._follow_script(rest[0].replace(".", "/") + ".py", step.cwd, via)
                return rest
            if flag == "--test":
                return ()
            if flag in _VALUE_FLAGS or re.fullmatch(r"-[eu]+o", flag):
                rest = rest[1:]
        if not rest:
            return ()
        script, *arguments = rest
        if "node_modules/" in script or script.endswith("manage.py"):  # a program in its own right
            program = script if "/" in script else f"./{script}"
            return [program, *arguments]
        self._follow_script(script, step.cwd, via, is_shell=step.program in _SHELLS)
        return ()

    def _follow_script(self, word: str, cwd: str, via: _Via, is_shell: bool = False) -> None:
        named = resolve(cwd, word) or ""
        path = next(filter(self.index.has, (named, named + ".js")), None)
        if path is None or self._is_under_test(path, cwd, via):
            return
        self.trace.loaded.append(path)
        text = self.index.read_text(path)
        if is_shell or path.endswith(".sh") or re.match(r"#!.*\b(ba|da|z)?sh\b", text):
            own_folder = posixpath.relpath("/" + get_folder(path), "/" + cwd)
            self.follow_text(text, cwd, (*via, path), own_folder)

    def _is_under_test(self, path: str, cwd: str, via: _Via) -> bool:
        """Tell whether a script starts the very program that it tests, which must stay free."""
        if not via or _TOOLING.search(path) or path.endswith(("manage.py", "mvnw", "gradlew")):
            return False
        if not via[-1].startswith(packages.MANIFEST):
            return True
        manifest = join(cwd, packages.MANIFEST)
        entries = [self.index.read_field(manifest, key) for key in ("main", "bin")]
        entries += [*self.index.read_table(manifest, "bin").values(), "index.js"]
        entry_points = {resolve(cwd, entry) for entry in entries if isinstance(entry, str)}
        source_folders = tuple(join(cwd, folder) for folder in _SOURCE_FOLDERS)
        return path in entry_points or path.startswith(source_folders)

    def _note_loaded_files(self, step: Step) -> None:
        if step.program not in _LOADERS:
            return
        words = [part for word in step.arguments for part in word.split("=", 1)]
        for flag, value in pairwise(words):
            if flag not in _LOADING_FLAGS:
                continue
            names = [value]
            if step.program == "playwright":  # it also takes the folder that holds its config
                names.append(f"{value}/playwright.config")
            paths = (find_module_file(self.index, step.cwd, name) for name in names)
            self.trace.loaded += filter(None, paths)

    def _follow_recipes(self, step: Step, via: _Via) -> None:
        cwd = step.cwd
        file = ""
        targets = []
        rest = iter(step.arguments)
        for word in rest:
            if word in ("-C", "--directory"):
                cwd = resolve(cwd, next(rest, ".")) or ""
            elif word in ("-f", "--file", "--justfile"):
                file = next(rest, "")
            elif not word.startswith("-") and "=" not in word and not word.isdigit():
                targets.append(word)
        recipes = taskfiles.Recipes(self.index, cwd, step.program, file)
        self.trace.pins += taskfiles.list_pins(step.program, cwd)
        self.trace.pins += map(escape_path, recipes.files)
        for line in recipes.list_lines(targets):
            self.follow_text(line, cwd, (*via, f"{step.program} {cwd} {targets}"))

    def _follow_hooks(self, step: Step, via: _Via) -> None:
        if "run" not in step.arguments:
            return
        values = dict(pairwise(part for word in step.arguments for part in word.split("=", 1)))
        file = values.get("-c") or values.get("--config")
        path = resolve(step.cwd, file) if file else taskfiles.PRE_COMMIT_CONFIG
        if path:
            self.trace.pins.append(escape_path(path))
            for line in taskfiles.list_hook_lines(self.index.read_text(path), step.arguments):
                self.follow_text(line, "", (*via, path))  # hooks start at the top

    def _enter_manager(self, step: Step, via: _Via) -> Sequence[str]:
        call = packages.read_call(self.index, step.cwd, step.arguments)
        package = packages.find_package(self.index, step.cwd)
        self.trace.pins += packages.list_manager_pins(self.index, step.program, package)
        if not call.words or (step.program == "bun" and step.arguments[0] == "test"):
            return ()
        name, *rest = call.words
        if name in ("t", "tst"):
            name = "test"
        if name in ("exec", "x") and rest and rest[0] in ("-c", "--call"):
            self.follow_text("".join(rest[1:2]), step.cwd, (*via, f"{packages.MANIFEST} exec"))
            return ()
        if name in ("exec", "x", "dlx"):
            return _unwrap(rest)
        with_hooks = "--ignore-scripts" not in step.arguments
        is_script = False
        for folder in call.folders:
            for script in packages.select_scripts(self.index, folder, name):
                is_script = True
                self._follow_package_script(folder, script, via, with_hooks)
        if is_script or step.program == "npm":
            return ()
        return call.words  # the other managers start a program of that name

    def _follow_package_script(
        self, folder: str, name: str, via: _Via, with_hooks: bool = True
    ) -> None:
        scripts = packages.read_scripts(self.index, folder)
        started = [f"pre{name}", name, f"post{name}"] if with_hooks else [name]
        for script in started:
            self.trace.pins.append(packages.format_script_pin(folder, script))
            link = f"{packages.MANIFEST} {folder} {script}"
            self.follow_text(scripts.get(script, ""), folder, (*via, link))

    def _follow_orchestrator(self, step: Step, via: _Via) -> None:
        workspace = packages.find_workspace(self.index, step.cwd)
        # As in `run test`, `--targets=lint,test` and `shop#test`; nx also has `shop:test`.
        words = deduplicate(re.split(r"[\s=,#]", " ".join(step.arguments)))
        tasks = deduplicate([*words, *(word.partition(":")[2] for word in words)])
        members = packages.list_members(self.index, workspace)
        self.trace.pins += taskfiles.list_pins(step.program, workspace)
        for member in members:
            if scripts := [
                name for name in tasks if name in packages.read_scripts(self.index, member)
            ]:
                self.trace.pins += taskfiles.list_pins(step.program, member)
                for name in scripts:
                    self._follow_package_script(member, name, via)
        if step.program in ("nx", "lerna"):
            self.trace.pins += taskfiles.list_nx_target_pins(self.index, workspace, tasks)

    def _follow_fan_out(self, step: Step, via: _Via) -> None:
        scripts = packages.read_scripts(self.index, step.cwd)
        for argument in step.arguments:
            first_word = "".join(to_strings(argument)[:1])
            selected = fnmatch.filter(scripts, re.sub(r"^(npm|pnpm|yarn|bun):", "", first_word))
            for name in selected:
                self._follow_package_script(step.cwd, name, via)
            if step.program == "concurrently" and not selected and not argument.startswith("-"):
                self.follow_text(argument, step.cwd, via)


def _unwrap(arguments: Sequence[str]) -> Sequence[str]:
    """Return the command inside a wrapper's words.

    We cannot know every flag, so a known program wins over a word that may be a flag's value.
    """
    first_guess: Sequence[str] = ()
    for position, (previous, word) in enumerate(pairwise(("", *arguments))):
        if word.startswith("-") or is_assignment(word) or _WRAPPER_WORDS.fullmatch(word):
            continue
        may_be_value = previous.startswith("-") and "=" not in previous and previous != "--"
        is_known = _name_program(word) in _KNOWN or _name_program(word) in LINTERS
        if not may_be_value or (is_known and previous not in _PACKAGE_FLAGS):
            return arguments[position:]
        if not first_guess:
            first_guess = arguments[position:]
    return first_guess


def _name_program(word: str) -> str:
    """Return a program's plain name: "python" for .venv/bin/python3.12, "jest" for bin/jest.js."""
    name = re.sub(r"(?<=.)@[\w.^~-]+$|\.[cm]?js$", "", get_name(word))
    return "python" if re.fullmatch(r"(python|pypy)[\d.]*", name) else name
