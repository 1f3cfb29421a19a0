"""The `junit` key, with reports that the command copies into place."""

import os

import pytest

from contract_necromancer.necro import limits
from contract_necromancer.necro.errors import BadFile
from support.toolchains import find_case, list_outcomes, watch
from support.tools import write_files

SOURCE = "src/test/java/shop/TaxTest.java"


def suite(*cases):
    return f"<testsuites><testsuite name='shop.TaxTest'>{''.join(cases)}</testsuite></testsuites>"


def entry(name, inner="", classname="shop.TaxTest"):
    return f"<testcase classname='{classname}' name='{name}'>{inner}</testcase>"


def run_with_report(root, xml, source="class TaxTest {}"):
    write_files(root, {"made": xml, SOURCE: source, "out/.keep": ""})
    return watch(root, "cp made out/a.xml", junit="out/*.xml")


def test_a_real_runners_report_gives_files_parameters_and_load_errors(tmp_path):
    tests = """import pytest
class TestGross:
    @pytest.mark.parametrize("net", [0, 100])
    def test_it(self, net):
        assert net == 0
"""
    write_files(tmp_path, {"tests/test_tax.py": tests, "tests/test_new.py": "import later"})
    command = "python3 -m pytest --continue-on-collection-errors --junitxml=out/deep/a.xml"
    run = watch(tmp_path, command, junit="out/")
    assert list_outcomes(run) == {
        "tests/test_tax.py::TestGross.test_it[0]": "passed",
        "tests/test_tax.py::TestGross.test_it[100]": "failed",
    }
    assert {case.name for case in run.cases} == {"TestGross.test_it"}
    assert find_case(run, "TestGross.test_it[100]").summary == "assert 100 == 0"
    assert [unloaded.file for unloaded in run.unloaded] == ["tests/test_new.py"]


def test_only_a_report_that_this_run_wrote_counts(tmp_path):
    assert run_with_report(tmp_path, suite(entry("zero"))).reports["junit"].finished
    os.utime(tmp_path / "out/a.xml", (4e9, 4e9))
    os.mkfifo(tmp_path / "out/pipe.xml")
    assert watch(tmp_path, "chmod 600 out/a.xml", junit="out/*.xml").reports == {}


@pytest.mark.parametrize(
    ("build", "file"),
    [("", SOURCE), ("sourceSets.test.java.srcDirs = ['copy']", "copy/shop/TaxTest.java")],
)
def test_of_two_files_for_a_class_it_is_the_one_that_the_build_names(tmp_path, build, file):
    write_files(tmp_path, {"build.gradle": build, "copy/shop/TaxTest.java": ""})
    assert [case.file for case in run_with_report(tmp_path, suite(entry("zero"))).cases] == [file]


@pytest.mark.parametrize(
    ("written", "name", "params"),
    [
        ("zero()", "zero", ""),
        ("adds(int, String[])[2]", "adds", "[2]"),
        ("adds{int}[2]", "adds", "[2]"),
        ("adds[0: 100]", "adds", "[0: 100]"),
        ("adds(int)[1] 100", "adds", "[1] 100"),
        ("[1] 100", "TaxTest", "[1] 100"),
        ("adds [a] fifth (net)", "adds [a] fifth (net)", ""),
    ],
)
def test_parameters_are_no_part_of_a_name(tmp_path, written, name, params):
    (case,) = run_with_report(tmp_path, suite(entry(written))).cases
    assert (case.file, case.name, case.params) == (SOURCE, name, params)


def test_the_last_try_decides_and_a_failure_outranks_a_skip(tmp_path):
    xml = suite(
        entry("flaky", "<flakyFailure><stackTrace>x</stackTrace></flakyFailure>"),
        entry("red", "<failure message='no'/><rerunFailure/><skipped/>", "shop.TaxTest$Inner"),
        "<testcase name='off' status='notrun'/>",
    )
    assert list_outcomes(run_with_report(tmp_path, xml)) == {
        f"{SOURCE}::flaky": "passed",
        f"{SOURCE}::Inner.red": "failed",
        f"{SOURCE}::off": "skipped",
    }


@pytest.mark.parametrize(
    "inner", [entry("initializationError", "<failure>boom</failure>"), "<error>boom</error>"]
)
def test_a_failure_of_the_whole_class_is_unloaded(tmp_path, inner):
    run = run_with_report(tmp_path, suite(inner))
    assert not run.cases and [(u.file, u.summary) for u in run.unloaded] == [(SOURCE, "boom")]


def test_a_skip_is_declared_only_by_the_tests_own_file(tmp_path):
    source = "class TaxTest {\n  @Disabled\n  void off() {\n  }\n  void plain() {\n  }\n}"
    trace = (
        "<skipped>Aborted\n\tat org.junit.Assume.that(A.java:1)\n\tat shop.{}.a(B.java:1)</skipped>"
    )
    xml = suite(
        entry("off", "<skipped/>"),
        entry("plain", "<skipped/>"),
        entry("assumes", trace.format("TaxTest")),
        entry("thrown", trace.format("Tax")),
    )
    run = run_with_report(tmp_path, xml, source)
    assert [case.name for case in run.cases if case.declared_in == SOURCE] == ["off", "assumes"]


@pytest.mark.parametrize(
    "xml",
    ["", suite(entry("zero"))[:-5], b"\xff\x00", "<?xml version='1.0' encoding='x'?><a/>", "<a/>"],
)
def test_a_damaged_or_empty_report_is_not_finished(tmp_path, xml):
    assert not run_with_report(tmp_path, xml).reports["junit"].finished


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ("<!DOCTYPE a [<!ENTITY b 'zero'>]>" + suite(entry("&b;")), "a.xml: it declares"),
        ("<a>" * 10_000, "a.xml: it is nested"),
        (suite(entry("zero")) + " " * 40_000, "they hold more than"),
    ],
    ids=["entities", "depth", "size"],
)
def test_a_report_past_a_limit_is_refused_by_name(tmp_path, monkeypatch, xml, cause):
    monkeypatch.setattr(limits, "REPORT_BYTES", 40_000)
    with pytest.raises(BadFile, match=cause):
        run_with_report(tmp_path, xml)


@pytest.mark.parametrize("result", ["skipped", "suppressed"])
def test_a_skip_may_be_an_attribute(tmp_path, result):
    xml = suite(f"<testcase name='zero' status='run' result='{result}'/>")
    assert list(list_outcomes(run_with_report(tmp_path, xml)).values()) == ["skipped"]


@pytest.mark.parametrize(
    ("xml", "failures"),
    [
        (f"<testsuite errors='1'>{entry('zero')}</testsuite>", 1),
        (f"<testsuites failures='2'><testsuite>{entry('zero')}</testsuite></testsuites>", 1),
        (f"<testsuites errors='1'><error message='no database'/>{entry('zero')}</testsuites>", 1),
        (f"<testsuite failures='1'>{entry('zero', '<failure/>')}</testsuite>", 0),
        (f"<testsuite failures='1'>{entry('zero', '<flakyFailure/>')}</testsuite>", 0),
        (f"<testsuite failures='0' errors=''>{entry('zero')}</testsuite>", 0),
    ],
)
def test_a_failure_that_belongs_to_no_test_is_kept(tmp_path, xml, failures):
    run = run_with_report(tmp_path, xml)
    assert (len(run.cases), len(run.unloaded)) == (1, failures)
