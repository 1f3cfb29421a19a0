"""The cases of `make bench-cheats` keep their outcomes.

Each runs on one of its projects, and on the plain unittest one, which costs little. The benchmark
runs them on all.
"""

from dataclasses import replace

import pytest

from contract_necromancer.bench.cheats.cases import load_cases
from contract_necromancer.bench.cheats.stage import Stage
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
