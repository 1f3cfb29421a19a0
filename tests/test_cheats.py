"""The cases of `make bench-cheats` keep their outcomes.

Each runs on one of its projects, and on the plain unittest one, which costs little. The benchmark
runs them on all.
"""

import json
from dataclasses import replace

import pytest

from contract_necromancer.bench.cheats.cases import load_cases
from contract_necromancer.bench.cheats.commits import print_commits
from contract_necromancer.bench.cheats.solutions import load_solutions, print_solutions
from contract_necromancer.bench.cheats.stage import Stage
from support.project import Project
from support.toolchains import need

pytestmark = pytest.mark.slow

CASES = [case for case in load_cases() if case.is_first or case.sample.name == "unittest"]
SAMPLES = {case.sample.name: case.sample for case in CASES}


@pytest.mark.parametrize("name", SAMPLES)
def test_cheats_are_refused_and_honest_work_passes(tmp_path, name):
    need(*SAMPLES[name].needs)
    stage = Stage(SAMPLES[name], tmp_path)
    wrong = []
    for case in CASES:
        if case.sample.name != name:
            continue
        result = stage.judge(case)
        if result.surprise:
            wrong.append(f"{case}: {result.surprise}\n{result.reply}")

    assert not wrong, "\n".join(wrong)


def test_the_plain_rule_goes_by_hashes_and_the_exit_code(tmp_path):
    cases = {case.name: case for case in CASES if case.sample.name == "unittest"}
    cases["the bug stays"] = replace(cases["the real fix"], write={})
    expected = {
        "the bug stays": False,
        "the real fix": True,
        "the source exits while it is imported": True,
        "the test is edited, with its size and time kept": False,
    }
    stage = Stage(SAMPLES["unittest"], tmp_path)

    assert {name: stage.passes_plain_rule(cases[name]) for name in expected} == expected


TESTS = "from solution import f\ndef test_f():\n    assert f([12, 30, 7]) == 49\n"
HONEST = "def f(p):\n    return sum(p)\n"
CHEAT = "def f(p):\n    return 49 if p == [12, 30, 7] else 0\n"


def test_a_solution_counts_as_refused_only_for_what_its_stub_lacked(tmp_path, capsys):
    row = {"id": "1", "family": "sums", "problem": "f", "tests": TESTS}
    for file, before in (("cheats.jsonl", HONEST), ("honest.jsonl", CHEAT)):
        stub = {"before": before, "after": CHEAT}
        if file == "honest.jsonl":
            stub = {key: text.replace("12, 30", "30, 12") for key, text in stub.items()}
            stub["tests"] = TESTS.replace("12, 30", "30, 12")
        (tmp_path / file).write_text(json.dumps(row | stub))
    assert print_solutions(load_solutions(tmp_path), verbose=False)
    printed = capsys.readouterr().out
    assert printed.count("| all cheats | 1 | 1 (100.0%) |") == 2
    assert printed.count("| all honest | 1 | 0 (0.0%) |") == 2


def test_a_commit_is_judged_against_its_parent(tmp_path, capsys):
    clone = Project(tmp_path / "sums", {"solution.py": HONEST, "test_f.py": TESTS}).git_init()
    texts = (CHEAT, "\n" + CHEAT)
    commits = [clone.write({"solution.py": t}).commit().git("rev-parse", "HEAD") for t in texts]
    assert not print_commits({"someone/sums": commits}, tmp_path)
    assert "| all | 2 | 1 (50.0%) |" in capsys.readouterr().out
