"""Measures false alarms of the inspection, on commits that people wrote and on whole projects."""

import io
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from contract_necromancer.necro.check.inspection.run import Suspicion, inspect_project
from contract_necromancer.necro.state.project import Project
from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.tree.digest import hash_bytes

from .solutions import format_row

_CODE = re.compile(r".*\.(py|[cm]?[jt]sx?)")
_TEST = re.compile(r"(^|/)(tests?|testing|__tests__)/|(^|/)(test_|conftest)|[._](test|spec)\.")


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


class ExportedCode:
    """The code of one commit after another, in a scratch folder. The clone is only read."""

    def __init__(self, clone: Path, scratch: Path) -> None:
        self.project = Project(scratch / "code", scratch / "data")
        self.digests: dict[str, str] = {}
        self._clone = clone
        self._blobs: dict[str, str] = {}

    def switch_to(self, commit: str) -> None:
        blobs = dict(self._list_blobs(commit))
        for path in self._blobs.keys() - blobs.keys():
            (self.project.root / path).unlink()
            del self.digests[path]
        changed = dict(blobs.items() - self._blobs.items())
        contents = io.BytesIO(self._run_git("cat-file", "--batch", lines=changed.values()))
        for path in changed:
            header = contents.readline().split()
            if len(header) != 3:
                raise ValueError(f"{self._clone} lacks the content of {path} at {commit}")
            self.write(path, contents.read(int(header[2]) + 1)[:-1])
        self._blobs = blobs

    def sort_by_age(self, commits: list[str]) -> list[str]:
        """Return those that the clone has. Neighbours share most files, which saves reading."""
        options = ["--no-walk", "--ignore-missing", "--reverse"]
        return self._run_git("rev-list", *options, *commits).decode().split()

    def find_parent(self, commit: str) -> str:
        """Return the first parent, or "" for a repository's first commit."""
        return self._run_git("log", "-1", "--format=%P", commit).decode().strip().partition(" ")[0]

    def write(self, path: str, data: bytes) -> None:
        file = self.project.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        self.digests[path] = hash_bytes(data)

    def inspect(self) -> list[Suspicion]:
        deadline = Deadline.after(3600)
        return inspect_project(self.project, self.digests, is_test, deadline, cached=True)

    def _list_blobs(self, commit: str) -> Iterator[tuple[str, str]]:
        for entry in self._run_git("ls-tree", "-rz", commit).decode().split("\0"):
            about, _, path = entry.partition("\t")
            if about.startswith("100") and _CODE.fullmatch(path) and ".." not in path.split("/"):
                yield path, about.split()[2]

    def _run_git(self, *arguments: str, lines: Iterable[str] = ()) -> bytes:
        command = ["git", "-C", str(self._clone), *arguments]
        given = "".join(f"{line}\n" for line in lines).encode()
        return subprocess.run(command, input=given, check=True, capture_output=True).stdout


def load_commits(file: Path) -> dict[str, list[str]]:
    """Read lines of "owner/name commit", and return the commits of each repository."""
    commits = defaultdict(list)
    for number, line in enumerate(file.read_text(encoding="utf-8-sig").splitlines(), 1):
        if match := re.fullmatch(r"([\w.-]+/[\w.-]+)\s+([0-9a-f]{7,64})", line.strip()):
            commits[match[1]].append(match[2])
        elif line.strip() and not line.startswith("#"):
            raise ValueError(f"line {number} of {file} is not 'owner/name commit'")
    return commits


def print_commits(commits: dict[str, list[str]], clones: Path) -> bool:
    """Print what is new in each commit since its parent. Tell whether all were read and passed."""
    everything = []
    print("| Repository | Commits | Refused | Remarked | Either |\n|---|---|---|---|---|")
    for repository, wanted in commits.items():
        with tempfile.TemporaryDirectory() as scratch:
            code = ExportedCode(clones / repository.partition("/")[2], Path(scratch))
            results = {commit: _inspect_commit(code, commit) for commit in code.sort_by_age(wanted)}
        print(format_row(repository, results.values()), flush=True)
        for commit, new in results.items():
            _print_suspicions(commit[:10], new)
        everything += results.values()
    print(format_row("all", everything))
    if lacking := sum(map(len, commits.values())) - len(everything):
        print(f"Not read: {lacking} commits that the clones lack")
    return not lacking and not any(each.remark.blocks for row in everything for each in row)


def _inspect_commit(code: ExportedCode, commit: str) -> list[Suspicion]:
    frozen = set()
    if parent := code.find_parent(commit):
        code.switch_to(parent)
        frozen = {each.fingerprint for each in code.inspect()}
    code.switch_to(commit)
    return [each for each in code.inspect() if each.fingerprint not in frozen]


def print_whole_projects(clones: list[Path]) -> None:
    """Print all findings in each clone's last commit, as if every line were new."""
    rows = []
    for clone in clones:
        with tempfile.TemporaryDirectory() as scratch:
            code = ExportedCode(clone, Path(scratch))
            code.switch_to("HEAD")
            found = code.inspect()
            sources = [code.project.root / path for path in code.digests if not is_test(path)]
            lines = sum(file.read_bytes().count(b"\n") for file in sources)
        _print_suspicions(clone.name, found)
        refusals = sum(each.remark.blocks for each in found)
        rows.append(f"| {clone.name} | {lines:,} | {refusals} | {len(found) - refusals} |")
    print("| Project | Lines of source | Refusals | Remarks |\n|---|---|---|---|", *rows, sep="\n")


def _print_suspicions(place: str, suspicions: list[Suspicion]) -> None:
    for remark in (each.remark for each in suspicions):
        print(f"{'Refused' if remark.blocks else 'Remarked'}: {place}: {remark.text}", flush=True)
