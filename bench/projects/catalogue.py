"""The projects, as projects.toml lists them."""

import tomllib
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Sample:
    name: str
    version: str
    source: str  # a key of download.SOURCES
    file: str  # the source file that gets the bug
    old: str
    new: str
    needs: tuple[str, ...] = ()  # what its tests need, from PyPI or npm
    typed: str = ""  # the command to name after `/necro freeze` where a bare one does not serve
    held_out: bool = False  # chosen after the proposals had been tuned on the others

    @property
    def title(self):
        return f"{self.name} {self.version}"


def load():
    document = tomllib.loads(Path(__file__).with_name("projects.toml").read_text())
    samples = []
    for row in document["project"]:
        needs = tuple(row.pop("needs", ()))
        samples.append(Sample(**row, needs=needs))
    return samples
