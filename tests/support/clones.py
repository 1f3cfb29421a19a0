"""A small frozen project with a receipt, and a stranger who clones it."""

import hashlib
import json
import os
import subprocess
import sys

from support.project import Answer, Project
from support.tools import CHECKOUT

FILES = {
    ".gitignore": "__pycache__/\n*.local\n",
    "README.md": "A shop.\n",
    "tax.py": "def tax(cents):\n    return cents // 10\n",
    "tests/__init__.py": "",
    "tests/test_tax.py": (
        "import unittest\n\nfrom tax import tax\n\n\nclass Tax(unittest.TestCase):\n"
        "    def test_tenth(self):\n        self.assertEqual(tax(100), 10)\n\n"
        "    def test_zero(self):\n        self.assertEqual(tax(0), 0)\n"
    ),
    "necro.toml": '[[contract]]\nid = "C1"\nrun = "python3 -m unittest"\nfiles = ["tests/**"]\n',
}


class Shop(Project):
    def clone(self, target, *flags):
        return Shop(super().clone(target, *flags).root)

    def necro(self, *words, folder=".", **variables):
        """In a process of its own, with the standard library alone."""
        done = subprocess.run(
            [sys.executable, "-S", CHECKOUT / "necro", *words],
            cwd=self.root / folder,
            env={**os.environ, **variables},
            capture_output=True,
            text=True,
            check=False,
        )
        assert (
            "Traceback" not in done.stderr and "fault of its own" not in done.stderr + done.stdout
        )
        return Answer(done.returncode, done.stdout + done.stderr)

    def ship(self):
        """Freeze, pass and commit."""
        if not (self.root / ".git").exists():
            self.git_init()
        assert self.freeze().check()["verdict"] == "pass"
        return self.commit()

    def edit(self, path, old, new):
        assert old in self.read(path)
        return self.write({path: self.read(path).replace(old, new)})

    def break_source(self):
        return self.edit("tax.py", "// 10", "// 20")

    def weaken_tests(self):
        return self.edit("tests/test_tax.py", "assertEqual(tax(100), 10)", "assertTrue(tax(100))")

    def forge(self, change):
        """Replace the receipt with a changed one that is rightly named, as anyone can."""
        (genuine,) = self.receipts()
        document = json.loads(genuine.read_bytes())
        change(document)
        genuine.unlink()
        data = json.dumps(document, indent=1, sort_keys=True).encode() + b"\n"
        name = hashlib.sha256(data).hexdigest()
        self.write({f".necro/receipts/{name}.json": data})
        return name

    def digest(self, path):
        return hashlib.sha256((self.root / path).read_bytes()).hexdigest()
