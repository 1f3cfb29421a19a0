"""The labelled calls, and the frozen projects that they are made in."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

from support.project import Project

HERE = Path(__file__).parent
_ARGUMENT = {"terminal": "command", "execute_code": "code"}


@dataclass(frozen=True)
class Case:
    batch: str
    project: str
    tool: str
    args: dict[str, str]
    should_block: bool

    def __str__(self) -> str:
        return f"{self.tool} {' '.join(map(repr, self.args.values()))}"

    def args_in(self, root: Path, scratch: Path) -> dict[str, str]:
        return {
            name: value.replace("{root}", str(root)).replace("{tmp}", str(scratch))
            for name, value in self.args.items()
        }


def load_cases() -> list[Case]:
    cases = []
    for path in sorted((HERE / "cases").glob("*.toml")):
        document = tomllib.loads(path.read_text())
        calls = [
            (tool, {argument: text}, expect)
            for tool, argument in _ARGUMENT.items()
            for expect, texts in document.get(tool, {}).items()
            for text in texts
        ]
        calls += [(each["tool"], each["args"], each["expect"]) for each in document.get("call", [])]
        cases += [
            Case(path.stem, document["project"], tool, args, expect == "block")
            for tool, args, expect in calls
        ]
    return cases


def freeze_projects(folder: Path) -> dict[str, Project]:
    projects = {}
    for name, files in tomllib.loads((HERE / "projects.toml").read_text()).items():
        (folder / name).mkdir()
        project = projects[name] = Project(folder / name)
        project.write(files)
        project.git_init()
        reply = project.chat("freeze")
        if not (folder / name / ".necro" / "lock.json").exists():
            raise RuntimeError(f"{name} was not frozen: {reply}")
        project.git("add", "-A")
        project.git("commit", "-m", "Freeze the tests")
    return projects


def misjudged(cases: list[Case], folder: Path) -> list[Case]:
    projects = freeze_projects(folder)
    (scratch := folder / "scratch").mkdir()

    def blocked(case: Case) -> bool:
        args = case.args_in(folder / case.project, scratch)
        return projects[case.project].guard(case.tool, **args) is not None

    return [case for case in cases if blocked(case) != case.should_block]
