import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contract_necromancer.necro import limits
from contract_necromancer.necro.runners.base import Outcome
from contract_necromancer.necro.runners.records import RecordFolder

START, END = {"kind": "start", "runtime": "cpython 3.11"}, {"kind": "end"}


def case(name="t", outcome="passed", **more):
    return {"kind": "case", "file": "f.py", "name": name, "outcome": outcome, **more}


def write_records(folder, *processes):
    for number, records in enumerate(processes):
        (folder / f"{number}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records))
    return RecordFolder(folder)


def test_no_start_is_no_report(tmp_path):
    assert write_records(tmp_path, [case(), END]).read_report() is None
    assert RecordFolder(tmp_path / "absent").read_report() is None


def test_one_process_without_an_end_leaves_the_run_unfinished(tmp_path):
    assert write_records(tmp_path, [START, END], [START, END]).read_report().finished
    assert not write_records(tmp_path, [START, END, END], [START]).read_report().finished


@pytest.mark.parametrize("others", [[], [START, case(), END]])
def test_a_fault_of_the_probe_gives_an_unfinished_report_with_the_first_cause(tmp_path, others):
    faults = [{"kind": "probe_error", "summary": text} for text in ("TypeError\nmore", "later")]
    report = write_records(tmp_path, others, faults).read_report()
    assert (report.probe_error, report.finished) == ("TypeError", False)


def test_a_key_replaces_an_outcome_only_within_one_start(tmp_path):
    first = [START, case(outcome="failed", key="1"), case(key="1"), END]
    second = [START, case(outcome="skipped", key="1"), END]
    cases = write_records(tmp_path, first, second).read_report().cases
    assert [case.outcome for case in cases] == [Outcome.PASSED, Outcome.SKIPPED]


def test_an_unknown_outcome_is_a_failure(tmp_path):
    [read_case] = write_records(tmp_path, [START, case(outcome="fine"), END]).read_report().cases
    assert read_case.outcome is Outcome.FAILED


@pytest.mark.parametrize(
    ("reported", "failed"), [([], False), ([True], True), ([True, False], False)]
)
def test_the_canary_test_has_to_fail_everywhere(tmp_path, reported, failed):
    records = write_records(
        tmp_path, [START, *({"kind": "must_fail", "failed": value} for value in reported), END]
    )
    assert records.read_report(has_canary=True).canary_failed is failed
    assert records.read_report().canary_failed is None


def test_records_past_the_limit_are_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "REPORT_BYTES", 1000)
    report = write_records(tmp_path, [START, END, *[case()] * 100]).read_report()
    assert not report.finished
    assert len(report.cases) < 20


def test_count_done_counts_a_half_written_line_once_it_is_whole(tmp_path):
    records = write_records(tmp_path, [START, case("a")])
    line = json.dumps(case("b")) + "\n"
    with (tmp_path / "0.jsonl").open("a") as file:
        print(line[:20], end="", file=file, flush=True)
        assert records.count_done() == 1
        print(line[20:], end="", file=file, flush=True)
    assert records.count_done() == records.count_done() == 2


KINDS = st.sampled_from(["case", "unloaded", "left_out", "settings", "probe_error", "must_fail"])
VALUES = (
    st.none()
    | st.integers()
    | st.sampled_from(["", "passed", "é\n\ud83d"])
    | st.lists(st.integers())
)
FIELDS = st.sampled_from(["file", "name", "outcome", "key", "count", "summary", "failed"])


@given(st.binary(), KINDS, st.dictionaries(FIELDS, VALUES))
def test_junk_never_raises_or_finishes_a_run(tmp_path_factory, junk, kind, fields):
    folder = tmp_path_factory.mktemp("junk")
    records = write_records(folder, [START, {**fields, "kind": kind}, [1], 7])
    with (folder / "0.jsonl").open("ab") as file:
        file.write(b"[" * 5000 + b"\n" + junk)
    assert not records.read_report().finished
