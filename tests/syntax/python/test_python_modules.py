"""What the reader tells of one Python file."""

import warnings

import pytest

from support.source_trees import read_module

TEST = "tests/test_a.py"
SHOP = {"src/shop/__init__.py": "", "src/shop/tax.py": "RATE = 1", "src/shop/cart.py": ""}
TAX = {"src/shop/__init__.py", "src/shop/tax.py"}


@pytest.mark.parametrize(
    "code, others, expected",
    [
        ("import shop.tax", SHOP, TAX),
        ("from shop import tax, VERSION", SHOP, TAX),
        ("def test():\n    from shop.tax import RATE", SHOP, TAX),
        ("importlib.import_module('shop.tax')", SHOP, TAX),
        ("importlib.import_module('.tax', package='shop')", SHOP, TAX),
        ("pytest_plugins = ['shop.tax']", SHOP, TAX),
        ("import helpers", {"tests/helpers.py": "", "x/helpers.py": ""}, {"tests/helpers.py"}),
        ("from .util import a", {"tests/util.py": "", "util.py": ""}, {"tests/util.py"}),
        ("from ..util import a", {"tests/util.py": "", "util.py": ""}, {"util.py"}),
        ("from ....util import a", {"util.py": ""}, set()),
        ("import kit\nkit.check()", {"tools/kit.py": "def check(): pass"}, {"tools/kit.py"}),
        (
            "import core",
            {"libs/core/pyproject.toml": "", "libs/core/src/core/__init__.py": ""},
            {"libs/core/src/core/__init__.py"},
        ),
        ("import json\njson.loads", {"json.py": "", "tests/json.py": ""}, set()),
        ("import redis", {**SHOP, "src/shop/redis.py": ""}, set()),
        ("from celery import Celery", {"ops/celery.py": "from celery import Celery"}, set()),
        ("import yaml\nyaml.load", {"examples/yaml.py": "x = 1"}, set()),
        ("\ufeffimport shop.tax\r\nx = '\\d'\r\n", SHOP, TAX),
        ("def f[T](a: T):\n    import shop.tax\n    f'{a['k']}'", SHOP, TAX),
        ("what is this?\nif a:\n    from shop import (\n  tax)\n", SHOP, TAX),
        ("x = (\nimport shop.tax\n", SHOP, TAX),
    ],
)
def test_imports_are_followed_to_the_files_they_mean(tmp_path, code, others, expected):
    with warnings.catch_warnings(record=True, action="always") as shown:
        assert read_module(tmp_path, {TEST: code, **others}, TEST).imports == expected
    assert shown == []


@pytest.mark.parametrize(
    "code, expected",
    [
        ("ROOT / 'golden' / 'a.json'", {"golden/a.json"}),
        ("os.path.join(HERE, '..', 'golden', 'a.json')", {"golden/a.json"}),
        ("G = Path(__file__).parent / 'golden'\nG / f'{name}.json'", {"golden", "golden/*.json"}),
        ("(HERE / 'cases').glob('*.txt')", {"cases/*.txt"}),
        ("open('./data/%s.csv' % name)", {"data/*.csv"}),
        ("open('data/{}.csv'.format(name))", {"data/*.csv"}),
        ("open(HERE + '/data/' + name + '.csv')", {"data/*.csv"}),
        ("load('a.json', 'data\\\\b.bin')", {"a.json", "data/b.bin"}),
        ("print('total', 'https://a.example/b.json', 6 / 3, ', '.join(parts))", set()),
    ],
)
def test_paths_are_put_together_from_their_parts(tmp_path, code, expected):
    assert read_module(tmp_path, {TEST: code}, TEST).named_paths == expected


FARE = "def fare(km):\n    assert km >= 0\n    return 3 * km\n"
SUPPORT = [
    "def same(a, b):\n    assert a == b",
    "def same(a, b):\n    if a != b:\n        raise AssertionError(a)",
    "def check_total(order, expected):\n    assert order.total == expected\ndef load(n): return n",
    "def assert_close(a, b):\n    assert abs(a - b) < 1\ndef parse(text): return text",
    "def check_sorted(rows):\n    assert rows == sorted(rows)\ndef make_rows(): return []",
    "import unittest\nclass Base(unittest.TestCase):\n    pass",
    "class Mixin:\n    def same(self, a, b):\n        self.assertEqual(a, b)",
    "from pytest import fixture\n@fixture\ndef cart(): return []",
    "import pytest\ndef near(x): return pytest.approx(x)",
    "import numpy as np\ndef close(a, b):\n    np.testing.assert_allclose(a, b)\n"
    "def ones(): return 1",
    "class That:\n    def __init__(self, a): self.a = a\n"
    "    def equals(self, b):\n        assert self.a == b\n        return self",
    "def same[T](a: T, b: T):\n    assert a == b, f'{a['x']}'",
    "def same(a, b):\n    assert a == b\nnot python at all",
]
SOURCE = [
    FARE,
    FARE + "def validate(trip):\n    assert trip.km > 0",
    FARE + "def check_invariants():\n    assert RATE > 0",
    FARE + "if __name__ == '__main__':\n    assert fare(1) == 3",
    FARE + "def test_fare():\n    assert fare(1) == 3",
    FARE + "import unittest\nclass T(unittest.TestCase):\n"
    "    def test_a(self): self.assertTrue(fare(1))",
    "def fare(km):\n    '''\n    >>> assert fare(1) == 3\n    '''\n    return 3 * km",
    "def deposit(account, n):\n    assert n > 0\n    account.add(n)",
    "def deposit(account, n):\n    assert n > 0\n    account.total += n",
    "def assert_range(a, b):\n    assert a < b\n"
    "def span(a, b):\n    assert_range(a, b)\n    return b",
    "class Stack:\n    def push(self, x):\n        assert x\n        self.items.append(x)\n"
    "    def check_invariants(self):\n        assert self.items",
    "def fare(km):\n    raise AssertionError('to do')",
    "import numpy as np\ndef unit(v):\n    np.testing.assert_equal(v.ndim, 1)\n    return v / 2",
    "def call():\n    __tracebackhide__ = True\n    return 1",
]


@pytest.mark.parametrize("code", SUPPORT + SOURCE)
def test_support_asserts_and_the_code_under_test_does_not(tmp_path, code):
    assert read_module(tmp_path, {"kit.py": code}, "kit.py").asserts is (code in SUPPORT)


KIT = {
    "kit/__init__.py": "from .cases import *\nfrom .checks import same",
    "kit/cases.py": "class Base: pass",
    "kit/checks.py": "def same(a, b): pass",
    "store.py": "class Store: pass\ndef make(): pass",
}


@pytest.mark.parametrize(
    "code, expected",
    [
        ("class TestA(kit.Base):\n    def test_a(self): pass", {"kit/cases.py"}),
        (
            "class Mid(kit.Base): pass\nclass ATests(Mid):\n    def test_a(s): pass",
            {"kit/cases.py"},
        ),
        ("class Mixin(kit.Base):\n    def assert_a(self, a): assert a", {"kit/cases.py"}),
        ("class FakeStore(Store):\n    def get(self, key): assert key", set()),
        ("class TestStore(Store):\n    DEBUG = True", set()),
        ("class Local(Store):\n    def test_connection(self): return True", set()),
    ],
)
def test_only_the_bases_of_test_classes_count(tmp_path, code, expected):
    files = {**KIT, TEST: f"import kit\nfrom store import Store\n{code}"}
    assert read_module(tmp_path, files, TEST).bases == expected


@pytest.mark.parametrize(
    "code, expected",
    [
        ("with pytest.raises(AssertionError):\n    same(make(), 2)", {"kit/checks.py"}),
        ("self.assertRaises(AssertionError, same, 1, 2)", {"kit/checks.py"}),
        ("s = Store()\nwith self.assertRaisesRegex(AssertionError, 'a'): s.put()", {"store.py"}),
        ("with pytest.raises(ValueError):\n    same(1, 2)", set()),
    ],
)
def test_an_assertion_library_under_test_is_seen(tmp_path, code, expected):
    files = {**KIT, TEST: f"from kit import same\nfrom store import Store, make\n{code}"}
    assert read_module(tmp_path, files, TEST).tests_failure_of == expected


HOSTILE = {
    "brackets": "(" * 4000,
    "sum": "x = " + "'a' + " * 4000 + "'b'",
    "fields": "f'" + "{f'" * 4000,
    "bytes": "\0\udcff'''",
    "cycle": "a = b / 'x'\nb = a / 'y'\nclass T(T):\n    def test_a(self): assert 1",
    "blocks": "".join(f"{' ' * depth}class A(B):\n" for depth in range(300)),
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_text_still_gives_its_imports(tmp_path, kind):
    files = {**SHOP, TEST: "import shop.tax\n" + HOSTILE[kind]}
    assert read_module(tmp_path, files, TEST).imports == TAX
