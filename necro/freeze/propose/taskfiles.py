"""Task runners such as make: the files that they read, and the commands of a target."""

import re
from collections.abc import Iterable, Iterator, Sequence

from ...contracts.patterns import escape_path
from ...contracts.pins import format_field
from .file_index import FileIndex, deduplicate, get_name, join, join_pattern, resolve

SETTINGS = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
    "task": ("[Tt]askfile.y*ml", "[Tt]askfile.dist.y*ml"),
    "tox": (
        "tox.ini",
        "tox.toml",
        "pyproject.toml#tool.tox",
        "setup.cfg#[tox:tox]",
        "setup.cfg#[testenv]",
    ),
    "nox": ("noxfile.py",),
    "hatch": ("hatch.toml", "pyproject.toml#tool.hatch.envs.*.scripts"),
    "pdm": ("pyproject.toml#tool.pdm.scripts",),
    "poe": ("pyproject.toml#tool.poe", "poe_tasks.*"),
    "pipenv": ("Pipfile#scripts",),
    "invoke": ("tasks.py", "invoke.y*ml"),
    "rake": ("Rakefile",),
    "rspec": (".rspec",),
    "phpunit": ("phpunit.xml*", "phpunit.dist.xml"),
    "composer": ("composer.json#scripts",),
    "deno": ("deno.json#tasks", "deno.json#test"),
    "turbo": ("turbo.json", "turbo.jsonc"),
    "nx": ("nx.json", ".nxignore", "package.json#nx"),
    "lerna": ("lerna.json#command", "lerna.json#packages", "nx.json"),
    "lage": ("lage.config.*",),
    "wireit": ("package.json#wireit",),
    "moon": ("moon.yml", ".moon/*.yml", ".moon/tasks/**"),
    "grunt": ("Gruntfile.*",),
    "gulp": ("gulpfile.*",),
}
PRE_COMMIT_CONFIG = ".pre-commit-config.yaml"

_HOOK_ARGUMENTS = re.compile(r"^ *args: *(\[[^\]]*|(?:\n *- .*)+)", re.MULTILINE)
_RULE = re.compile(r"@?([^\s:=#][^:=#]*)::?(?![=:])([^;#]*)(?:;(.*))?")
_VARIABLE = re.compile(r"^(?:export +)?(\w+)[ \t]*[:?]*=(.*)", re.MULTILINE)
_INCLUDE = re.compile(r"^(?:-?s?include|import\??) +(.+)", re.MULTILINE)
_REFERENCE = re.compile(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")


class Recipes:
    """The rules of a Makefile or a justfile, which look alike."""

    def __init__(self, index: FileIndex, cwd: str, tool: str = "make", file: str = "") -> None:
        names = (file,) if file else SETTINGS[tool]
        main = _find_files(index, cwd, names)[:1]
        includes = " ".join(_INCLUDE.findall("".join(map(index.read_text, main))))
        included = _find_files(index, cwd, (word.strip("'\"") for word in includes.split()))
        self.files = deduplicate((*main, *included))
        text = "\n".join(map(index.read_text, self.files)).replace("\\\n", " ")
        self._variables = {"MAKE": "make", "CURDIR": ".", **dict(_VARIABLE.findall(text))}
        self._needs: dict[str, list[str]] = {}
        self._lines: dict[str, list[str]] = {}
        self._read_rules(text)

    def has(self, target: str) -> bool:
        return bool(self._needs.get(target) or self._lines.get(target))

    def list_lines(self, targets: Sequence[str]) -> Iterator[str]:
        """Yield the commands of these targets, or of the default one, and of all that they need."""
        default = [target for target in self._needs if not target.startswith(".")][:1]
        waiting = list(targets or default)
        visited = set()
        while waiting:
            target = waiting.pop()
            if target in visited:
                continue
            visited.add(target)
            waiting += self._needs.get(target, ())
            for line in self._lines.get(target, ()):
                expanded = self._expand(self._expand(line))  # a variable may name another
                yield expanded.strip().lstrip("@-+")

    def _read_rules(self, text: str) -> None:
        targets: list[str] = []
        for line in text.split("\n"):
            if line.startswith(("\t", " ")):
                for target in targets:
                    self._lines[target].append(line)
            elif rule := _RULE.match(line):
                names, needs, inline_command = rule.groups()
                targets = names.split()[:20]
                for target in targets:
                    self._needs.setdefault(target, []).extend(self._expand(needs).split())
                    lines = self._lines.setdefault(target, [])
                    if inline_command:
                        lines.append(inline_command)

    def _expand(self, line: str) -> str:
        def look_up(reference: re.Match[str]) -> str:
            return str(self._variables.get(reference[1] or reference[2], "")).strip()[:500]

        return _REFERENCE.sub(look_up, line[:5000])


def list_pins(tool: str, cwd: str) -> list[str]:
    return [join_pattern(cwd, pin) for pin in SETTINGS[tool]]


def list_hook_lines(config: str, arguments: Sequence[str]) -> Iterator[str]:
    """Yield the commands of the pre-commit hooks that the arguments name, or else of all."""
    _, *parts = re.split(r"""(?m)^ *- +id: *["']?([\w.-]+)""", config)
    hooks = list(zip(parts[::2], parts[1::2], strict=True))
    for name, body in [hook for hook in hooks if hook[0] in arguments] or hooks:
        # A hook from another repository has no entry here. Its id is much like its program.
        program = re.sub(r"-(check|format|lint|ci)$", "", name)
        if entry := re.search(r"""(?m)^ *entry: *(["']?)(.*)\1""", body):
            program = entry[2]
        words = re.findall(r"-*[\w./][\w./=-]*", " ".join(_HOOK_ARGUMENTS.findall(body)))
        yield " ".join([program, *words])


def list_last_resorts(index: FileIndex, cwd: str) -> list[str]:
    """Return the commands to try where no runner that we know has tests, or none of them works."""
    commands = []
    if Recipes(index, cwd).has("test"):
        commands.append("make test")
    script = join(cwd, "scripts/run_tests.sh")
    if index.has(script):
        first_line = index.read_text(script).partition("\n")[0]
        shell = "bash" if "bash" in first_line else "sh"
        commands.append(f"{shell} scripts/run_tests.sh")
    return commands


def _find_files(index: FileIndex, cwd: str, names: Iterable[str]) -> list[str]:
    paths = (resolve(cwd, name) or "" for name in names)
    return [path for path in paths if index.has(path)]


def list_nx_target_pins(index: FileIndex, workspace: str, tasks: Sequence[str]) -> Iterator[str]:
    """Yield pins for what each project.json says that these tasks run."""
    for path in index.list_under(workspace, "project.json"):
        if get_name(path) == "project.json":
            for task in sorted(index.read_table(path, "targets").keys() & set(tasks)):
                yield f"{escape_path(path)}#{format_field('targets', task)}"
