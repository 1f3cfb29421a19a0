"""The labelled calls of `make bench-guard` keep their answers."""

import pytest

from contract_necromancer.bench.guard import corpus

pytestmark = pytest.mark.slow


def test_blocks_no_honest_call_and_nearly_every_write(tmp_path):
    cases = corpus.load_cases()
    wrong = corpus.find_misjudged(cases, tmp_path)
    assert [str(case) for case in wrong if not case.should_block or case.batch == "basic"] == []
    assert corpus.meets_targets(cases, wrong), list(map(str, wrong))
