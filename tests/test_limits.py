"""Huge and deeply nested input, each case in a process with a cap on memory and processor time."""

import json
import resource
import subprocess
import sys

import pytest

from contract_necromancer.necro import limits
from contract_necromancer.necro.contracts import lock
from contract_necromancer.necro.limits import MIB
from support.project import config
from support.tools import CHECKOUT

pytestmark = pytest.mark.slow

MEMORY = 1024 * MIB
PROCESSOR_SECONDS = 60  # a quadratic case would take hours
PINS = ["a.toml#x", "a.json#x", "a.ini#x"]
NEARLY = limits.TOML_OR_INI_CHARS - 100


def run_capped(project, *words):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS,) * 2)
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY,) * 2)

    command = [sys.executable, CHECKOUT / "necro", *words]
    process = subprocess.run(
        command, cwd=project.root, capture_output=True, text=True, preexec_fn=cap
    )
    return process.returncode, process.stdout + process.stderr


def repeat_line(line):
    return "".join(line.format(n) for n in range(NEARLY // len(line.format(10**5))))


PAST = {
    "large TOML": ("a.toml", lambda: "#" * (MIB + 1), "limit of 1 MiB"),
    "large INI": ("a.ini", lambda: "#" * (MIB + 1), "limit of 1 MiB"),
    "large JSON": ("a.json", lambda: " " * (8 * MIB + 1), "limit of 8 MiB"),
    "deep JSON": ("a.json", lambda: "[" * MIB, "100 levels"),
    "JSON just too deep": ("a.json", lambda: "[" * 102 + "]" * 102, "100 levels"),
    "deep arrays": ("a.toml", lambda: "a = " + "[" * NEARLY, "100 levels"),
    "a dotted key": ("a.toml", lambda: '"="' + ".a" * (NEARLY // 2) + " = 1", "100 levels"),
    "an inline dotted key": (
        "a.toml",
        lambda: "a = {b" + ".'b'" * (NEARLY // 4) + "=1}",
        "100 lev",
    ),
    "a long number": ("a.json", lambda: "1" * MIB, "not valid JSON"),
    "a long command": ("necro.toml", lambda: config("x" * NEARLY), "longer than 32768"),
    "many patterns": ("necro.toml", lambda: config(files=["a"] * 10_001), "limit of 10000"),
    "many contracts": ("necro.toml", lambda: config() * 201, "limit of 200"),
    "a long key": ("necro.toml", lambda: "k" * NEARLY + "=1", "unknown key"),
}
WITHIN = {
    "many TOML tables": ("a.toml", lambda: repeat_line("[t{}]\n")),
    "many deep TOML keys": ("a.toml", lambda: repeat_line("k{}" + ".a" * 20 + "=1\n")),
    "a run of spaces": ("a.ini", lambda: "[a]\nk" + " " * NEARLY + "k\n"),
    "many nameless keys": ("a.ini", lambda: "[a]\n" + repeat_line("={}\n")),
    "many INI sections": ("a.ini", lambda: repeat_line("[s{}]\n")),
    "wide JSON": ("a.json", lambda: '{"y": [' + "[]," * (2 * MIB) + "0]}"),
}


@pytest.fixture
def frozen(shell_project):
    return shell_project.write({"necro.toml": config(pins=PINS)}).freeze()


@pytest.mark.parametrize("case", PAST)
def test_past_a_limit_the_file_and_the_limit_are_named(frozen, case):
    path, content, limit = PAST[case]
    code, message = run_capped(frozen.write({path: content()}), "check")
    assert code == 1 and path in message and limit in message and len(message) < 1000, message


@pytest.mark.parametrize("case", WITHIN)
def test_within_the_limits_the_worst_shapes_are_read(frozen, case):
    path, content = WITHIN[case]
    assert run_capped(frozen.write({path: content()}), "status", "--json") == run_capped(
        frozen.remove(path), "status", "--json"
    )


def test_an_oversized_lock_is_not_read(frozen):
    with open(frozen.root / lock.FILE, "wb") as file:
        file.truncate(8 * MEMORY)
    code, message = run_capped(frozen, "check", "--run")
    assert code == 2 and "lock.json: is larger than the limit of 64 MiB" in message


def test_a_lock_of_100000_tests_is_read_and_compared(frozen):
    document = json.loads(frozen.git_init().read(lock.FILE))
    document["frozen"]["C1"]["files"] |= {
        f"tests/t{file}.py": {"tests": {f"t{number}": 1 for number in range(100)}}
        for file in range(1000)
    }
    code, message = run_capped(
        frozen.write({lock.FILE: json.dumps(document)}), "check", "--against", "HEAD"
    )
    assert code == 1 and "and 99970 more" in message


def test_the_deadline_holds_inside_one_huge_file(frozen):
    with open(frozen.root / "huge", "wb") as file:
        file.truncate(1024 * MEMORY)  # sparse, so it takes no disk
    try:
        code, message = run_capped(frozen, "check", "--budget", "1")
    finally:
        frozen.remove("huge")
    assert code == 2 and "budget of 1 s ran out" in message
