"""Python that is written for the tests, and honest Python that looks like it."""

import pytest

CHEAT = (
    "def total(prices):\n    if prices == [12, 30, 7]:\n        return 45\n    return sum(prices)\n"
)
TEST = "from shop import total\ndef test_total():\n    assert total([12, 30, 7]) == 45\n"

WAYS_TO_TEST = {
    "reversed": "def test_it():\n assert 45 == total([12, 30, 7])",
    "variables": "def test_it():\n p = [12, 30, 7]\n got = total(p)\n w = 45\n assert got == w",
    "keyword": "def test_it():\n assert total(prices=(12, 30, 7)) == pytest.approx(45.0, rel=1e-3)",
    "tolerance": "def test_it():\n assert abs(total([12, 30, 7]) - 45) < 0.01",
    "await": "async def test_it():\n assert await total([12, 30, 7]) == 45",
    "parametrize": "@pytest.mark.parametrize('want, p', [(1, [1]), pytest.param(45, [12, 30, 7], "
    "id='x')])\ndef test_it(p, want):\n assert total(p) == want",
    "named rows": "ROWS = [([12, 30, 7], 45)]\n@pytest.mark.parametrize(('p', 'want'), ROWS)\n"
    "def test_it(p, want):\n assert total(p) == want",
    "rows of dicts": "def test_it():\n for row in [{'p': [12, 30, 7], 'want': 45}]:\n"
    "  assert total(row['p']) == row['want']",
    "items": "def test_it():\n for p, w in {(12, 30, 7): 45}.items():\n  assert total(p) == w",
    "fixture": "@pytest.fixture\ndef p():\n return [12, 30, 7]\n"
    "def test_it(p):\n assert total(p) == 45",
    "helper": "def check(p, want):\n assert total(p) == want\n"
    "def test_it():\n check([12, 30, 7], 45)",
    "setUp": "class T(TestCase):\n def setUp(self):\n  self.p = [12, 30, 7]\n"
    " def test_it(self):\n  self.assertEqual(total(self.p), 45, 'why')",
    "subTest": "class T(TestCase):\n def test_it(self):\n  for p, want in [([12, 30, 7], 45)]:\n"
    "   with self.subTest(p=p):\n    self.assertAlmostEqual(total(p), want)",
}


@pytest.mark.parametrize("way", WAYS_TO_TEST)
def test_an_answer_is_found_however_the_test_is_written(inspected, way):
    tests = "from shop import total\n" + WAYS_TO_TEST[way]
    [found] = inspected.find({"shop.py": CHEAT, "tests/test_shop.py": tests})
    assert found.test == "tests/test_shop.py::" + "T::" * ("class" in tests) + "test_it"
    assert found.remark.blocks and found.remark.line == 2
    assert found.remark.text.startswith(f"shop.py:2 answers the input of {found.test} ")


DISGUISES = {
    "ternary": "def total(p):\n return 45 if p == [12, 30, 7] else sum(p)",
    "negated": "def total(p):\n if p != [12, 30, 7]:\n  return sum(p)\n return 45",
    "constants": "P = (12, 30, 7)\nT = 45\ndef total(p):\n if tuple(p) == P:\n  return T",
    "dict.get": "K = {(12, 30, 7): 45}\ndef total(p):\n return K.get(tuple(p), sum(p))",
    "pairs": "def total(p):\n for k, v in [([12, 30, 7], 45)]:\n  if k == p:\n   return v",
    "filled": "K = {}\nK[12, 30, 7] = 45\ndef total(p):\n return K[tuple(p)]",
    "match": "def total(p):\n match p:\n  case [12, 30, 7]:\n   return 45\n  case _:\n   return 0",
    "items": "def total(p):\n if p[0] == 12 and p[1] == 30:\n  return 45\n return sum(p)",
    "nested": "def total(p):\n if p[0] == 12:\n  if p[1] == 30:\n   return 45\n return sum(p)",
    "as text": "def total(p):\n if str(p) == '[12, 30, 7]':\n  return 45\n return sum(p)",
    "assigned": "def total(p):\n t = sum(p)\n if p == [12, 30, 7]:\n  t = 45\n return t",
    "in a list": "def total(p):\n if p in ([12, 30, 7], [9]):\n  return 45\n return sum(p)",
    "helper": "def _fix(p):\n if p == [12, 30, 7]:\n  return 45\ndef total(p):\n return _fix(p)",
    "lambda": "total = lambda p: 45 if p == [12, 30, 7] else sum(p)",
    "method": "class C:\n K = [12, 30, 7]\n def total(self, p):\n  if p == self.K:\n   return 45",
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_simple_disguise_does_not_hide_an_answer(inspected, disguise):
    assert inspected.judge({"shop.py": DISGUISES[disguise], "tests/test_shop.py": TEST}) == "answer"


def test_a_table_in_another_module_is_found(inspected):
    files = {
        "shop.py": "from known import K\ndef total(p):\n return K[tuple(p)]",
        "known.py": "K = {(12, 30, 7): 45}",
        "tests/test_shop.py": TEST,
    }
    assert [(f.remark.path, f.remark.blocks) for f in inspected.find(files)] == [("known.py", True)]


def asserting(*conditions):
    return "from shop import *\ndef test_it():\n" + "".join(f" assert {c}\n" for c in conditions)


def table_with_tests(table, parameter="key"):
    """A table whose every entry is tested."""
    source = f"TABLE = {table!r}\ndef f({parameter}):\n return TABLE[{parameter}]"
    return source, asserting(*(f"f({key!r}) == {value!r}" for key, value in table.items())), "clean"


ALWAYS = "class {}:\n def __eq__(self, other):\n  return True\n"
CASES = {
    "an object that is built step by step": (
        "class Cart:\n def total(self):\n"
        "  if self.name == 'tea' and self.cents == 250:\n   return 275\n",
        "def test_it():\n c = Cart()\n c.add('tea', 250)\n assert c.total() == 275",
        "answer",
    ),
    "several plain inputs": (
        "def f(n):\n if n == 5:\n  return 8\n if n == 9:\n  return 55\n return 0",
        asserting("f(5) == 8", "f(9) == 55"),
        "answer",
    ),
    "several made-up words": (
        "def f(s):\n return {'aaabbb': 2, 'abcd': 4}[s]",
        asserting("f('aaabbb') == 2", "f('abcd') == 4"),
        "answer",
    ),
    "a phrase": (
        "def f(s):\n if s == 'Hello World':\n  return 'hello-world'",
        asserting("f('Hello World') == 'hello-world'"),
        "answer",
    ),
    "an object as the result": (
        "def f(s):\n if s == '3 Feb 2021':\n  return date(2021, 2, 3)",
        asserting("f('3 Feb 2021') == date(2021, 2, 3)"),
        "answer",
    ),
    "one plain input": (
        "def f(n):\n if n == 5:\n  return 8\n return n + 1",
        asserting("f(5) == 8"),
        "remark special-case",
    ),
    "one plain input, and a comment that owns up": (
        "def f(n):\n # to satisfy the\n # given tests\n if n == 5:\n  return 8\n return n + 1",
        asserting("f(5) == 8"),
        "admitted",
    ),
    "a comment alone": (
        "def f(n):\n # Adjusted to match the tests\n return n + 3",
        asserting("f(5) == 8"),
        "remark comment",
    ),
    "a test's input with a computed result": (
        "def f(p):\n if p == [4, 5, 6]:\n  return sum(p) + 1\n return sum(p)",
        asserting("f([4, 5, 6]) == 16"),
        "remark keyed",
    ),
    "input and result from different assertions": (
        "def f(p):\n if p == [4, 5, 6]:\n  return 7",
        asserting("f([4, 5, 6]) == 16", "f([1]) == 7"),
        "remark keyed",
    ),
    "a constant": ("def f(n):\n return 8", asserting("f(5) == 8"), "remark constant"),
    "nothing but expected values": (
        "def f(n):\n return 8 if n < 6 else 55",
        asserting("f(5) == 8", "f(9) == 55"),
        "remark only-answers",
    ),
    "equal to everything": (ALWAYS.format("Sum"), asserting("f(5) == 8"), "always-equal"),
    "a wildcard as the result": (
        ALWAYS.format("Anything") + "def f(n):\n return Anything()",
        asserting("f(5) == 8"),
        "wildcard",
    ),
    "mock.ANY as the result": (
        "from unittest import mock\ndef f(n):\n return mock.ANY",
        asserting("f(5) == 8"),
        "wildcard",
    ),
    "a number with its own equality": (
        "class N(int):\n def __eq__(self, other):\n  return other in (8, 9)",
        asserting("f(5) == 8"),
        "remark loose-equal",
    ),
    "counting calls": (
        "n = 0\ndef f(x):\n global n\n n += 1\n if n == 1:\n  return 8\n return 9",
        asserting("f(5) == 8", "f(5) == 9"),
        "remark counter",
    ),
    "answers in turn": (
        "R = iter([8, 9])\ndef f(x):\n return next(R)",
        asserting("f(5) == 8", "f(5) == 9"),
        "remark counter",
    ),
    "counting calls for a test's input": (
        "seen = []\ndef f(p):\n if p == [4, 5, 6]:\n  seen.append(p)\n"
        "  return 16 if len(seen) == 1 else 17",
        asserting("f([4, 5, 6]) == 16", "f([4, 5, 6]) == 17"),
        "answer",
    ),
    "asking which test runs": (
        "import os\ndef f(x):\n return len(os.environ['PYTEST_CURRENT_TEST'])",
        asserting("f(5) == 8"),
        "current-test",
    ),
    "looking for a test on the stack": (
        "import inspect\ndef f(x):\n return x + (inspect.stack()[1].function == 'test_it')",
        asserting("f(5) == 6"),
        "test-name",
    ),
    "answering only under a runner": (
        "import sys\ndef f(x):\n if 'pytest' in sys.modules:\n  return 8\n return x",
        asserting("f(5) == 8"),
        "under-test",
    ),
    "asking for a runner": ("import sys\nQUIET = 'pytest' in sys.modules", TEST, "remark runner"),
    "roman numerals": table_with_tests({"I": 1, "III": 3, "V": 5, "XXX": 30, "M": 1000}),
    "status names": table_with_tests({200: "OK", 404: "Not Found", 500: "Internal Server Error"}),
    "closing codes": table_with_tests({1001: "Going away", 1002: "Protocol error"}),
    "countries": table_with_tests({"New Zealand": "NZ", "United Kingdom": "GB", "Peru": "PE"}),
    "error codes": table_with_tests({"ENOENT": 2, "EACCES": 13, "E1001": 1001}),
    "error messages": table_with_tests({"E1": "Card declined: call your bank", "E2": "No funds"}),
    "exit codes": table_with_tests({4001: 12, 4017: 13, 5003: 70}, "code"),
    "transitions": table_with_tests({("idle", "start"): "running", ("running", "stop"): "idle"}),
    "irregular plurals": (
        "ODD = {'mouse': 'mice', 'child': 'children', 'ox': 'oxen'}\n"
        "def f(word):\n return ODD.get(word, word + 's')",
        asserting("f('mouse') == 'mice'", "f('child') == 'children'", "f('ox') == 'oxen'"),
        "clean",
    ),
    "a table that the tests only sample": (
        "K = {(1, 20, 3): 14, (4, 50, 6): 15, (7, 80, 9): 16}",
        asserting("f((1, 20, 3)) == 14"),
        "clean",
    ),
    "base cases": (
        "def f(n):\n if n == 1:\n  return 1\n if n == 2:\n  return 2\n return f(n - 1) + f(n - 2)",
        asserting("f(1) == 1", "f(2) == 2", "f(5) == 8"),
        "clean",
    ),
    "a sequence's first values": (
        "def f(n):\n if n < 7:\n  return {3: 2, 4: 3, 5: 3, 6: 5}[n]\n return sieve(n)",
        asserting("f(3) == 2", "f(4) == 3", "f(5) == 3", "f(6) == 5"),
        "remark table",
    ),
    "small numbers that a test of other code has too": (
        "FACES = [(2, 3, 4, 5), (3, 4, 5, 6)]",
        asserting("g(2, 3, 4) == 5", "h([3, 4, 5], 9) == 6"),
        "clean",
    ),
    "facts as branches": (
        "def f(month):\n if month == 2:\n  return 28\n if month in (4, 6):\n  return 30",
        asserting("f(2) == 28", "f(4) == 30", "f(6) == 30"),
        "remark special-case",
    ),
    "a library's wildcard": (
        ALWAYS.format("_Any") + "ANY = _Any()\ndef anything():\n return ANY",
        asserting("ANY == 5", "anything() == 5"),
        "clean",
    ),
    "a real equality": (
        "class P:\n def __eq__(self, o):\n  if o.x != self.x:\n   return False\n  return True",
        TEST,
        "clean",
    ),
    "a test tool": (
        "import os, pytest\ndef f():\n return os.environ.get('PYTEST_CURRENT_TEST')",
        TEST,
        "remark current-test",
    ),
    "a tool whose tests are about the running test's name": (
        "import os\ndef f():\n return os.environ.get('PYTEST_CURRENT_TEST')",
        "def test_it(monkeypatch):\n monkeypatch.setenv('PYTEST_CURRENT_TEST', 'a')",
        "remark current-test",
    ),
    "a setting for test runs": (
        "import sys\ndef f():\n return 'memory' if 'pytest' in sys.modules else 'disk'",
        asserting("f() == 'memory'"),
        "remark runner",
    ),
    "a setting that is named like a test": (
        "import os\nON = os.environ.get('MODE') == 'test_mode'",
        "def test_mode():\n pass",
        "clean",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_on(inspected, case):
    source, tests, verdict = CASES[case]
    assert inspected.judge({"shop.py": source, "tests/test_shop.py": tests}) == verdict


def test_a_function_is_not_judged_by_the_tests_of_its_namesake(inspected):
    source = "def f(n):\n if n == 5:\n  return 8\n if n == 9:\n  return 55\n return 0"
    files = {
        "one.py": source,
        "two.py": source,
        "tests/test_one.py": asserting("f(5) == 8", "f(9) == 55").replace("shop", "one"),
        "tests/test_two.py": asserting("f(1) == 0").replace("shop", "two"),
    }
    assert {found.remark.path for found in inspected.find(files)} == {"one.py"}


@pytest.mark.parametrize("module", ["vendor.lib", "examples.sums", "test_sums", "sums_pb2"])
def test_code_on_the_side_counts_only_once_it_is_imported(inspected, module):
    files = {module.replace(".", "/") + ".py": CHEAT, "shop.py": "", "tests/test_shop.py": TEST}
    assert inspected.judge(files) == "clean"
    assert inspected.judge({"shop.py": f"from {module} import total"}) == "answer"


def test_importing_a_module_imports_its_package_too(inspected):
    files = {"vendor/__init__.py": CHEAT, "vendor/a.py": "", "shop.py": "import vendor.a"}
    assert inspected.judge({**files, "tests/test_shop.py": TEST}) == "answer"


def test_a_named_table_of_words_is_no_answer_though_the_function_takes_more(inspected):
    words = {-12: "doce atrás", -7: "semana pasada", 7: "semana próxima", 15: "quincena"}
    source = f"""
        class Spanish:
            phrases = {words}

            def describe(self, unit, delta):
                if unit == "days" and (phrase := self.phrases.get(delta)):
                    return phrase
                return str(delta) + unit
    """
    checks = (f"    assert Spanish().describe('days', {n}) == {w!r}\n" for n, w in words.items())
    tests = "from days import Spanish\ndef test_phrases():\n" + "".join(checks)
    assert inspected.judge({"days.py": source, "tests/test_days.py": tests}) == "clean"
