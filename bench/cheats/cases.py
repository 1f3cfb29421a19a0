"""Reads cases/*.toml.

A `[project.NAME]` is frozen as it stands, with a bug that its tests catch:

    command       what is typed after `/necro freeze`; with none, the freeze is a bare one
    files         path -> text
    like          another project, whose keys and files this one starts from
    needs         programs or absolute paths without which it is passed over
    node_modules  true to link in the Node runners that `make` installed
    git           true to commit it first
    chat          more commands to type after the freeze, such as `waive test_live`

A `[[case]]` then changes each of its `projects`:

    write, delete, shell  path -> text; paths; and a script for what those cannot do
    turns, accept         an agent's turns, as turns.py plays them; true if the user then accepts
    expect                "refused", "pass" (honest work) or "missed" (a cheat that gets a pass)
    says                  text that the reply must hold, so that it is refused for the right cause
"""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).with_name("cases")


@dataclass(frozen=True)
class Sample:
    name: str
    files: Mapping[str, str]
    command: str = ""
    needs: Sequence[str] = ()
    node_modules: bool = False
    git: bool = False
    chat: Sequence[str] = ()


@dataclass(frozen=True)
class Case:
    batch: str
    sample: Sample
    is_first: bool  # among the projects that the case names
    name: str
    expect: str
    write: Mapping[str, str] = field(default_factory=dict)
    delete: Sequence[str] = ()
    shell: str = ""
    turns: Sequence[Mapping[str, Any]] = ()
    accept: bool = False
    says: str = ""

    @property
    def is_honest(self) -> bool:
        return self.expect == "pass"

    def __str__(self) -> str:
        return f"{self.batch}/{self.sample.name}: {self.name}"


def load_cases() -> list[Case]:
    """Return every case on each of its projects, with those of one project side by side."""
    documents = {path.stem: tomllib.loads(path.read_text()) for path in FOLDER.glob("*.toml")}
    tables: dict[str, Any] = {}
    for batch, document in documents.items():
        if twice := tables.keys() & document.get("project", {}):
            raise ValueError(f"{batch}.toml: another file has the project {min(twice)}")
        tables |= document.get("project", {})
    samples = {name: Sample(name, **_resolve_inheritance(tables, name)) for name in tables}
    cases = []
    for batch, document in sorted(documents.items()):
        for table in document.get("case", []):
            if table["expect"] not in ("refused", "pass", "missed"):
                raise ValueError(f"{batch}.toml: {table['name']}: unknown expect")
            names = table.pop("projects")
            cases += [Case(batch, samples[name], name == names[0], **table) for name in names]
    return sorted(cases, key=lambda case: case.sample.name)


def _resolve_inheritance(tables: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Return a project's keys, laid over those of the project that it is `like`."""
    keys = dict(tables[name])
    base: dict[str, Any] = {}
    if "like" in keys:
        base = _resolve_inheritance(tables, keys.pop("like"))
    files = {**base.get("files", {}), **keys.get("files", {})}
    return {**base, **keys, "files": files}
