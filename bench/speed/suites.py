"""How often the tests run in a turn, and how soon a slow suite sends the agent back."""

import time

from bench.speed.timing import Row, ratio
from support import shop
from support.agent import Agent
from support.project import Project

_SLOW_TESTS = """\
import time

import pytest


@pytest.mark.parametrize("n", range(60))
def test_slow(n):
    time.sleep(1)
"""


def runs(scratch):
    log = scratch / "runs.log"
    counter = f"def test_count():\n    open({str(log)!r}, 'a').write('x')\n"
    project = Project(scratch / "runs", {**shop.FILES, "tests/test_count.py": counter}).freeze()
    agent = Agent(project.root)

    log.write_text("")
    agent.begin().write("tax.py", shop.FIX)
    assert agent.gate() is None
    assert "Receipt" in agent.stamp()
    count = len(log.read_text())
    yield Row("Test runs in a passing turn", "1", str(count), count == 1)

    log.write_text("")
    agent.begin().script(lambda: None)
    assert agent.stamp("It rounds half up.") is None
    count = len(log.read_text())
    yield Row("Test runs in a turn that changes and claims nothing", "0", str(count), count == 0)


def send_back(scratch):
    project = Project(scratch / "slow", {**shop.FILES, "tests/test_a_slow.py": _SLOW_TESTS})
    started = time.perf_counter()
    project.freeze()
    suite = time.perf_counter() - started
    agent = Agent(project.root).begin()
    agent.write("tax.py", shop.STILL_WRONG)
    started = time.perf_counter()
    assert shop.HALF_UP in agent.gate()
    work = "A send-back while the same test still fails, in a suite of 60 s"
    yield ratio(work, time.perf_counter() - started, suite, "the suite", 0.1)
