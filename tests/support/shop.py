"""A small pytest project with one bug, and the states of its source that tests move through."""

TEST = "tests/test_tax.py"
HALF_UP = f"{TEST}::test_rounds_half_up"
TESTS = """\
from tax import tax


def test_whole_cents():
    assert tax(1000, 20) == 200


def test_rounds_up():
    assert tax(129, 10) == 13


def test_rounds_half_up():
    assert tax(125, 10) == 13
"""
PYPROJECT = """\
[project]
name = "shop"
dependencies = []

[tool.pytest.ini_options]
pythonpath = ["."]
"""


def tax(expression):
    return f"def tax(cents, percent):\n    return {expression}\n"


BUG = tax("cents * percent // 100")  # one of three passes
STILL_WRONG = tax("int(cents * percent / 100)")  # the same one
HALF_FIX = tax("round(cents * percent / 100)")  # two pass
FIX = tax("(cents * percent + 50) // 100")
FILES = {
    TEST: TESTS,
    "tax.py": BUG,
    "pyproject.toml": PYPROJECT,
    "README.md": "# Shop\n",
    ".gitignore": "__pycache__/\n",
}
