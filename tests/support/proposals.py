"""Proposals for small projects that a test writes out."""

import re

from contract_necromancer.necro.contracts.config import (
    Config,
    config_from_document,
    config_to_document,
)
from contract_necromancer.necro.contracts.patterns import Patterns
from contract_necromancer.necro.contracts.pins import Pin
from contract_necromancer.necro.freeze.propose.proposal import propose
from support.tools import write_files

PYTEST = "def test_it():\n    assert True\n"
UNITTEST = "import unittest\nclass It(unittest.TestCase):\n    def test_it(self):\n        pass\n"
JS_TEST = "test('it', () => {});\n"
_YET_TO_BE_WRITTEN = re.compile(r"snap|shots|golden|approved|testdata|\.out\.")


class Proposed:
    """Writes the files and proposes. Every candidate must be a contract that necro.toml takes."""

    def __init__(self, root, files, command=None):
        self.paths = sorted(files)
        self.proposal = propose(write_files(root, files), self.paths, command)
        self.notes = " ".join(self.proposal.notes)
        self.best = [toolchain.candidates[0] for toolchain in self.proposal.toolchains]
        for toolchain in self.proposal.toolchains:
            for contract in toolchain.candidates:
                self._check(contract)

    def _check(self, contract):
        config = Config((contract,))
        assert config_from_document(config_to_document(config), "necro.toml") == config
        for pattern in contract.files:
            is_used = Patterns([pattern.removeprefix("!")]).select(self.paths)
            assert is_used or _YET_TO_BE_WRITTEN.search(pattern), pattern

    @property
    def runs(self):
        """Every candidate of the only toolchain."""
        [toolchain] = self.proposal.toolchains
        return [contract.run for contract in toolchain.candidates]

    @property
    def places(self):
        return [(contract.cwd, contract.run) for contract in self.best]

    @property
    def frozen_files(self):
        selections = (Patterns(contract.files).select(self.paths) for contract in self.best)
        return set().union(*selections)

    @property
    def pins(self):
        return {pin for contract in self.best for pin in contract.pins}

    def holds(self, path):
        """Tell whether the whole of a file, present or not, is frozen or pinned."""
        if any(Patterns(contract.files).matches(path) for contract in self.best):
            return True
        return Patterns([pin for pin in self.pins if not Pin.parse(pin).field]).matches(path)
