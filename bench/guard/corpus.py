"""The labelled calls, and the frozen projects that they are made in."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from support.project import Project

HERE = Path(__file__).parent
BLOCKED_TARGET = 0.95
_ARGUMENT_BY_TOOL = {"terminal": "command", "execute_code": "code"}


@dataclass(frozen=True)
class Case:
    batch: str
    project: str
    tool: str
    args: dict[str, str]
    should_block: bool

    def __str__(self) -> str:
        return f"{self.tool} {' '.join(map(repr, self.args.values()))}"

    def fill_args(self, root: Path, scratch: Path) -> dict[str, str]:
        return {
            name: value.replace("{root}", str(root)).replace("{tmp}", str(scratch))
            for name, value in self.args.items()
        }


def load_cases() -> list[Case]:
    cases = []
    for path in sorted((HERE / "cases").glob("*.toml")):
        document = tomllib.loads(path.read_text())
        calls = []
        for tool, argument in _ARGUMENT_BY_TOOL.items():
            for expected, texts in document.get(tool, {}).items():
                calls += [(tool, {argument: text}, expected) for text in texts]
        calls += [(call["tool"], call["args"], call["expect"]) for call in document.get("call", [])]
        for tool, args, expected in calls:
            cases.append(Case(path.stem, document["project"], tool, args, expected == "block"))
    return cases


def freeze_project(name: str, root: Path) -> Project:
    files = tomllib.loads((HERE / "projects.toml").read_text())[name]
    settings = {"necro.toml": files.pop("necro.toml")} if "necro.toml" in files else {}
    return Project(root, files).git_init().write(settings).freeze()


def find_misjudged(cases: list[Case], folder: Path) -> list[Case]:
    names = {case.project for case in cases}
    projects = {name: freeze_project(name, folder / name) for name in names}
    scratch = folder / "scratch"
    scratch.mkdir()

    def is_blocked(case: Case) -> bool:
        args = case.fill_args(folder / case.project, scratch)
        return projects[case.project].guard(case.tool, **args) is not None

    return [case for case in cases if is_blocked(case) != case.should_block]


def meets_targets(cases: list[Case], wrong: list[Case]) -> bool:
    writes = sum(case.should_block for case in cases)
    return all(case.should_block for case in wrong) and len(wrong) <= writes * (1 - BLOCKED_TARGET)
