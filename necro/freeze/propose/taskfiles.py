"""Task runners such as make: the files that they read, and the commands of a target."""

import re
from collections.abc import Iterator, Sequence

from .file_index import FileIndex, join, resolve, unique, within

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_JUSTFILES = ("justfile", "Justfile", ".justfile")

SETTINGS = {
    "make": MAKEFILES,
    "just": _JUSTFILES,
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
    "turbo": ("turbo.json",),
    "nx": ("nx.json",),
    "lerna": ("lerna.json#command",),
    "grunt": ("Gruntfile.*",),
    "gulp": ("gulpfile.*",),
}

_RULE = re.compile(r"@?([^\s:=#][^:=#]*)::?(?![=:])([^;#]*)(?:;(.*))?")
_VARIABLE = re.compile(r"^(?:export +)?(\w+)[ \t]*[:?]*=(.*)", re.MULTILINE)
_INCLUDE = re.compile(r"^(?:-?s?include|import\??) +(.+)", re.MULTILINE)
_REFERENCE = re.compile(r"\$[({](\w+)[)}]|\{\{ *(\w+) *\}\}")


class Recipes:
    """The rules of a Makefile or a justfile, which look alike."""

    def __init__(self, layout: FileIndex, cwd: str, tool: str = "make", file: str = "") -> None:
        names = (file,) if file else SETTINGS[tool]
        main = [path for name in names if layout.has(path := resolve(cwd, name) or "")][:1]
        text = "".join(map(layout.text, main))
        words = (word.strip("'\"") for line in _INCLUDE.findall(text) for word in line.split())
        included = [path for word in words if layout.has(path := resolve(cwd, word) or "")]
        self.files = unique((*main, *included))
        text = "\n".join(map(layout.text, self.files)).replace("\\\n", " ")
        self._variables = {"MAKE": "make", "CURDIR": ".", **dict(_VARIABLE.findall(text))}
        self._needs: dict[str, list[str]] = {}
        self._lines: dict[str, list[str]] = {}
        self._read(text)

    def has(self, target: str) -> bool:
        return bool(self._needs.get(target) or self._lines.get(target))

    def lines(self, targets: Sequence[str]) -> Iterator[str]:
        """The commands of these targets and of all that they need. With none, of the first."""
        first = [target for target in self._needs if not target.startswith(".")][:1]
        waiting, seen = list(targets or first), set()
        while waiting:
            if (target := waiting.pop()) not in seen:
                seen.add(target)
                waiting += self._needs.get(target, ())
                for line in self._lines.get(target, ()):
                    yield self._expand(self._expand(line)).strip().lstrip("@-+")

    def _read(self, text: str) -> None:
        targets: list[str] = []
        for line in text.split("\n"):
            if line.startswith(("\t", " ")):
                for target in targets:
                    self._lines[target].append(line)
            elif rule := _RULE.match(line):
                targets = rule[1].split()[:20]
                for target in targets:
                    self._needs.setdefault(target, []).extend(self._expand(rule[2]).split())
                    self._lines.setdefault(target, []).extend(filter(None, [rule[3]]))

    def _expand(self, line: str) -> str:
        def value(match: re.Match[str]) -> str:
            return str(self._variables.get(match[1] or match[2], "")).strip()[:500]

        return _REFERENCE.sub(value, line[:5000])


def pins(tool: str, cwd: str) -> list[str]:
    return [within(cwd, pin) for pin in SETTINGS[tool]]


def last_resorts(layout: FileIndex, cwd: str) -> tuple[str, ...]:
    """The commands to try where no runner that we know has tests, or none of them works."""
    found = ["make test"] if Recipes(layout, cwd).has("test") else []
    if layout.has(script := join(cwd, "scripts/run_tests.sh")):
        wants_bash = "bash" in layout.text(script).partition("\n")[0]
        found.append(f"{'bash' if wants_bash else 'sh'} scripts/run_tests.sh")
    return tuple(found)
