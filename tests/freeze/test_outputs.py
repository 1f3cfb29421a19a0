import pytest

from contract_necromancer.necro.contracts.patterns import Patterns
from contract_necromancer.necro.freeze.outputs import build_patterns

PROJECT = ["package.json", "src/a.js", "dist/a.js", "tests/test_a.py", "tests/expected.json"]


def build_outputs(*written):
    files = {*PROJECT, *written}
    return Patterns(build_patterns(written, files, PROJECT, (), lambda p: p.startswith("tests/")))


@pytest.mark.parametrize(
    ("now", "next_time"),
    [
        ("tests/tmp.db", "tests/tmp.db"),
        ("tests/we[i]rd *.txt", "tests/we[i]rd *.txt"),
        ("tests/run-2031-01-05.json", "tests/run-2032-11-30.json"),
        ("tests/x-deadbeef-0a1b2c.LOG", "tests/x-12ab34cd-ffffff.LOG"),
        ("tests/tmpnb2y8c49", "tests/tmp_uzlcu9m"),
        ("tests/tmp6n3u2m7u/deep/x.txt", "tests/tmpabcdefgh/deep/x.txt"),
        ("coverage/lcov/app.js", "coverage/other.html"),
    ],
)
def test_what_a_run_wrote_may_be_written_again(now, next_time):
    outputs = build_outputs(now)
    assert outputs.select([now, next_time]) == [now, next_time]
    assert not outputs.select([*PROJECT, "tests/test_new.py"])


def test_a_wide_name_never_frees_a_frozen_fixture():
    assert build_outputs("tests/20310105.json").texts == ("tests/20310105.json",)


@pytest.mark.parametrize(
    "path",
    ["src/a.js", "dist/a.js", "tests/test_a.py", "tests/__snapshots__/a.snap", "package-lock.json"],
)
def test_source_snapshots_and_lockfiles_are_no_outputs(path):
    assert not build_outputs(path).texts
