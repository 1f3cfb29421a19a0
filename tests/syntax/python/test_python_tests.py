"""The tests that a Python file defines, and its outline."""

from contract_necromancer.necro.syntax.python.reader import build_outline, read_tests

TEXT = """\
import pytest, unittest
slow = pytest.mark.skipif(True, reason="slow")

@pytest.fixture
def test_data(): ...

@pytest.mark.parametrize("a", [1])
def test_plain(a):
    assert a
    with pytest.raises(KeyError):
        {}[f"{a!r:>{a}} {{"]

@slow
async def test_marked(): ...

class Shared:
    def test_shared(self):
        assert query.skip(1)

class TestOuter(Shared):
    class TestInner:
        pytestmark = pytest.mark.xfail
        def test_inner(self): ...

class Cases(unittest.TestCase):
    def setUp(self):
        self.skipTest("no")
    def test_case(self):
        self.assertEqual(1, 1)

class FakeDatabase:
    def test_connection(self): ...
"""


def test_tests_have_the_names_that_the_runners_give():
    tests = read_tests("test_a.py", TEXT)
    assert [(test.name, test.assertions, test.may_skip) for test in tests] == [
        ("test_plain", 2, False),
        ("test_marked", 0, True),
        ("TestOuter::test_shared", 1, False),
        ("TestOuter::TestInner::test_inner", 0, True),
        ("Cases::test_case", 1, True),
    ]
    assert (tests[0].line, tests[0].text) == (8, "\n".join(TEXT.split("\n")[6:11]))


def test_a_file_that_does_not_parse_has_no_tests_and_no_outline():
    assert read_tests("test_a.py", "def test_a(:") is None
    assert build_outline("test_a.py", "def test_a(:") is None


def test_the_outline_does_not_depend_on_how_the_file_was_saved():
    saved = "\ufeff" + TEXT.replace("    ", "\t").replace("\n", "  # é\r\n").rstrip()
    assert build_outline("test_a.py", saved) == build_outline("test_a.py", TEXT)


NEWER = """\
type Rows[T] = list[T]
def test_a[T](row: T):
    try:
        assert f"{row["a"]:>{row["b"]}} # {{" == t"{row}"
    except KeyError, TypeError:
        pass
"""


def test_the_outline_is_the_same_under_every_python():
    assert [test.name for test in read_tests("test_a.py", NEWER)] == ["test_a"]
    assert build_outline("test_a.py", NEWER) == ["101f60685c6a17f4beec", "6d55cf78eafad0292863"]
