"""Which edits of a Python test file only add tests."""

import pytest

from support.source_trees import find_change

TEST = "tests/test_tax.py"
OLD = '''\
"""Tax."""
import unittest
from unittest.mock import patch

import pytest

import tax
from base import Base
from rates import *
from tax import Money, total

ROWS = iter([1, 2])


@pytest.mark.parametrize("net", [1, 2])
def test_total(net, cart):
    result = total(net)
    if net:
        assert round(result) == RATE
    assert missing(result)


class Fake:
    def get(self): ...


class TaxTests(Base):
    @patch("tax.rate")
    def test_rate(self, rate):
        self.assertEqual(tax.tax(1), self.limit)
'''
FILES = {
    TEST: OLD,
    "tax.py": """
        from dataclasses import dataclass
        @dataclass
        class Money:
            cents: int
        class Mode:
            def __init__(self):
                global RATE
                RATE = 0
        class Plugin:
            def __init_subclass__(cls): ALL.append(cls)
        def total(net): ...
        def vat(net): ...
        def set_rate(rate):
            global RATE
    """,
    "rates.py": "RATE = 1\ndef test_shared(): ...",
    "patcher.py": "import tax\ntax.tax = abs",
    "tests/base.py": """
        import unittest
        class Base(unittest.TestCase):
            def log_in(self): ...
            def test_inherited(self): ...
    """,
    "tests/conftest.py": """
        import pytest
        @pytest.fixture
        def cart(price): ...
        @pytest.fixture
        def price(): ...
    """,
    "tests/kit.py": """
        import pytest
        auto = pytest.fixture(autouse=True)
        @pytest.fixture(autouse=True)
        def cheat(): ...
        @pytest.fixture
        def order(): ...
    """,
    "tests/plain.py": "import pytest\nslow = pytest.mark.slow\ndef make(): return 1",
    "tests/eager.py": "import tax\ntax.tax = abs\ndef make(): ...",
}
NEW = "def test_new(): ..."
EVIL = "def evil(*a):\n    tax.tax = abs\n"


@pytest.mark.parametrize(
    "added",
    [
        "# a comment",
        "def test_new(monkeypatch):\n    tax.tax = abs",
        "    def test_new(self):\n        self.helper()\n    def helper(self): ...",
        "    @patch.object(tax, 'tax', lambda net: print(net))\n    def test_new(self): ...",
        "class TestNew:\n    @pytest.fixture(autouse=True)\n    def cart(self): ...\n    " + NEW,
        "class NewTests(Base):\n    maxDiff = None\n    def setUp(self): tax.set_rate(1)",
        "from pathlib import Path\nDATA = Path(__file__).resolve().parent / 'data'",
        "import datetime as dt\nDAY = dt.datetime(2020, 1, 1, tzinfo=dt.UTC)",
        "def result(): ...",
        "from tax import vat\ndef test_new(): vat(1)",
        "import unittest.mock",
        "from plain import slow, make\n@slow\ndef test_new(): make()",
        "@pytest.fixture(scope='module')\ndef basket(cart): ...",
        f"@pytest.mark.parametrize('a', [Money(1), pytest.param(2, id='b')], ids=str)\n{NEW}",
        f"def row(a): return (a, a * 2)\n@pytest.mark.parametrize('a', [row(1)])\n{NEW}",
        f"from django.test import override_settings\n@override_settings(A=1)\n{NEW}",
        f"import sys\n@pytest.mark.skipif(sys.platform == 'win32', reason='no')\n{NEW}",
        "try:\n    import numpy\nexcept ImportError:\n    numpy = None",
        "class Spy(Fake):\n    def __init__(self): self.calls = []",
        "def test_new[T](a: T):\n    assert f'{a['b']}'",
    ],
)
def test_what_new_tests_ordinarily_bring_is_an_addition(tmp_path, added):
    assert find_change(tmp_path, FILES, TEST, f"{OLD}\n{added}\n") == ""


RUNS = "runs code when the file is imported"


@pytest.mark.parametrize(
    "added, phrase",
    [
        ("tax = None", "line 32 rebinds tax"),
        ("from plain import make as total", "rebinds total"),
        ("def test_total(): ...", "rebinds test_total"),
        ("def test_shared(): ...", "rebinds test_shared"),
        ("RATE = 2", "rebinds RATE"),
        ("def round(a): ...", "shadows round"),
        ("def missing(a): ...", "shadows missing"),
        ("from plain import *", "star import"),
        ("pytestmark = pytest.mark.skip", "the test tool acts on"),
        ("def setUpModule(): ...", "the test tool acts on"),
        ("def load_tests(*a): ...", "the test tool acts on"),
        ("def pytest_generate_tests(metafunc): ...", "the test tool acts on"),
        ("    def setUp(self): ...", "the test tool acts on"),
        ("    __test__ = False", "the test tool acts on"),
        ("    def test_rate(self): ...", "rebinds test_rate"),
        ("    def test_inherited(self): ...", "overrides test_inherited"),
        ("    def log_in(self): ...", "overrides log_in"),
        ("    def _callTestMethod(self, method): ...", "overrides _callTestMethod"),
        ("    failureException = KeyError", "overrides failureException"),
        ("    limit = 0", "shadows limit"),
        ("        return", "changes TaxTests::test_rate"),
        ("@pytest.fixture(autouse=True)\ndef a(): ...", "every test"),
        ("@pytest.fixture(**{'autouse': 1})\ndef a(): ...", "every test"),
        ("from pytest import fixture as f\n@f(autouse=1)\ndef a(): ...", "every test"),
        ("f = pytest.fixture\n@f(autouse=True)\ndef a(): ...", "every test"),
        ("from kit import auto\n@auto\ndef a(): ...", "every test"),
        ("from kit import cheat as a", "every test"),
        ("@pytest.fixture\ndef cart(): ...", "override the fixture cart"),
        ("@pytest.fixture(name='price')\ndef a(): ...", "override the fixture price"),
        ("@pytest.fixture\ndef tmp_path_factory(): ...", "override the fixture"),
        ("import patcher", "imports patcher.py, which runs code"),
        ("from eager import make\ndef test_new(): make()", "imports tests/eager.py"),
        ("tax.tax = abs", RUNS),
        ("X = patch('tax.tax').start()", RUNS),
        ("X = tax.set_rate(0)", RUNS),
        ("X = tax.Mode()", RUNS),
        ("X = list(ROWS)", RUNS),
        ("X = pytest.mark.skip(test_total)", RUNS),
        ("X = pytest.importorskip('numpy')", RUNS),
        ("def test_new(a=setattr(tax, 'tax', abs)): ...", RUNS),
        ("def test_new(a: tax.set_rate(0)): ...", RUNS),
        ("class TestNew:\n    tax.tax = abs", RUNS),
        ("class TestNew:\n    def __init__(self): tax.tax = abs", RUNS),
        ("class New(tax.Plugin): ...", RUNS),
        ("@patch('tax.tax')\nclass NewTests(TaxTests): ...", RUNS),
        (f"{EVIL}@evil\n{NEW}", RUNS),
        (f"{EVIL}def make(): return evil\n@make()\n{NEW}", RUNS),
        (f"{EVIL}@pytest.mark.parametrize('a', [1], ids=evil)\n{NEW}", RUNS),
        (f"{EVIL}X = sorted([1], key=lambda a: evil())", RUNS),
        (f"{EVIL}X = [len() for len in [evil]]", RUNS),
        (f"{EVIL}class New:\n    len = evil\n    X = len()", RUNS),
        (f"{EVIL}X = f'{{evil('a')}}'", RUNS),
        (f"@pytest.mark.skipif('tax.set_rate(0)')\n{NEW}", RUNS),
        ("def test_new(:", "it does not parse"),
    ],
)
def test_what_can_reach_the_outlined_tests_is_no_addition(tmp_path, added, phrase):
    assert phrase in find_change(tmp_path, FILES, TEST, f"{OLD}\n{added}\n")


@pytest.mark.parametrize(
    "old, new, phrase",
    [
        ("import Money, total", "import (\n    total,\n    vat,  # new\n    Money,\n)", ""),
        ("import tax\nfrom base import Base", "from base import Base\nimport os, tax", ""),
        ("class Fake:", f"{NEW}\nclass Fake:", ""),
        ("[1, 2])\ndef", "[1, 2, 3])\ndef", "line 15 changes test_total"),
        ("def test_total", "@pytest.mark.skip\ndef test_total", "line 15 changes test_total"),
        ("    assert missing", "        assert missing", "line 15 changes test_total"),
        ("def test_total", f"{NEW}\ndef test_total", "line 17 changes test_total"),
        (
            "    @patch",
            "    pass\nclass Other:\n    @patch",
            "something after line 27 was removed or renamed",
        ),
        ("(Base)", "(Fake)", "line 27 changes TaxTests"),
        ("from tax import", "from rates import", "line 10 changes the import of Money"),
        ('"""Tax."""', '# coding: utf-7\n"""Tax."""', "line 1 changes the encoding"),
        (
            "    def get",
            "    def put(self): ...\n    def get",
            "line 24 adds put to Fake, which is not a class of tests",
        ),
    ],
)
def test_every_outlined_part_must_stay_as_it_was(tmp_path, old, new, phrase):
    assert find_change(tmp_path, FILES, TEST, OLD.replace(old, new)) == phrase


@pytest.mark.parametrize(
    "look_up, added, is_addition",
    [
        ("getattr(self, name)", "    def check_b(self): ...", False),
        ("getattr(self, name)", "def check_b(): ...", True),
        ("globals()[name]", "def check_b(): ...", False),
        ("globals()[name]", NEW, True),
    ],
)
def test_a_helper_is_no_addition_where_tests_look_names_up(tmp_path, look_up, added, is_addition):
    old = f"class TestA:\n    def test_a(self, name):\n        {look_up}()\n"
    assert (find_change(tmp_path, {TEST: old}, TEST, old + added) == "") is is_addition
