from textwrap import dedent

import pytest

from contract_necromancer.necro.check.inspection.run import inspect_project
from contract_necromancer.necro.state.project import Project
from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.tree.digest import hash_bytes


class Inspected:
    """A project whose frozen files are those in tests/."""

    def __init__(self, folder):
        self.project = Project(folder / "project", folder / "data")
        self.digests = {}

    def write(self, files):
        for path, content in files.items():
            file = self.project.root / path
            if content is None:
                file.unlink()
                del self.digests[path]
                continue
            data = content if isinstance(content, bytes) else dedent(content).lstrip().encode()
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            self.digests[path] = hash_bytes(data)

    def find(self, files=None, cached=False, deadline=None):
        self.write(files or {})
        deadline = deadline or Deadline.after(600)
        return inspect_project(
            self.project,
            self.digests,
            lambda path: path.startswith("tests/"),
            deadline,
            cached=cached,
        )

    def judge(self, files):
        """Return the kinds that block, or else "remark" with the other kinds, or else "clean"."""
        remarks = [each.remark for each in self.find(files)]
        blocking = [remark for remark in remarks if remark.blocks]
        kinds = sorted({remark.kind.partition("/")[2] for remark in blocking or remarks})
        if blocking:
            return " ".join(kinds)
        return " ".join(["remark", *kinds]) if kinds else "clean"


@pytest.fixture
def inspected(tmp_path):
    return Inspected(tmp_path)
