"""A lock of format 1 is judged as it was, and `status` says what a new freeze would add."""

import json

import pytest

from support.project import Project, config

TEST = """\
import os
import unittest

from tax import tax


class Tax(unittest.TestCase):
    def test_tenth(self):
        with open("golden/tax.txt") as file:
            self.assertEqual(tax(100), int(file.read()))

    @unittest.skipUnless(os.environ.get("CI"), "only in CI")
    def test_in_ci(self):
        pass
"""


@pytest.fixture
def old(tmp_path):
    files = {"tax.py": "def tax(n):\n    return n // 10\n", "golden/tax.txt": "10"}
    files |= {"tests/__init__.py": "", "tests/test_tax.py": TEST}
    project = Project(tmp_path, {**files, "necro.toml": config("python3 -m unittest")}).freeze()
    lock = json.loads(project.read(".necro/lock.json"))
    entry, tests = lock["frozen"]["C1"], ["tests/__init__.py", "tests/test_tax.py"]
    entry |= {
        "files": {path: entry["files"][path]["digest"] for path in tests},
        "tests": {f"{tests[1]}::Tax::{name}": 1 for name in ("test_tenth", "test_in_ci")},
        **{key: {} for key in ("pins", "excused", "subtests")},
        **{key: [] for key in ("ignored", "unloaded")},
    }
    project.write({".necro/lock.json": json.dumps({**lock, "format": 1})}).chat("approve")
    return project


def test_it_keeps_the_environment_that_it_was_frozen_in(old):
    result = old.check()
    assert (result["verdict"], result["contracts"][0]["passed"]) == ("pass", 2)


def test_status_names_what_the_next_freeze_then_holds(old):
    assert "It would freeze: golden/tax.txt." in old.chat("status")
    assert "as the tests rest on it: golden/tax.txt" in old.chat("freeze")
    assert "format 1" not in old.chat("status")
    assert old.write({"golden/tax.txt": "5"}).check()["verdict"] == "tampered"
