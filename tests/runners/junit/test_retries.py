"""Several <testcase>s of one name: the tries of a retried test, or cases that share the name."""

import pytest

from support.toolchains import watch
from support.tools import write_files

RETRY = "test { retry { maxRetries = 2 } }"
_INNER = {"P": "", "F": "<failure message='no'/>", "S": "<skipped/>", "R": "<flakyFailure/>"}


def report(root, tries, build=RETRY, after="", name="adds()", flags="", **job_fields):
    """Return a letter for each case that the tries make. A flaky pass is an R."""
    entries = (
        f"<testcase classname='Tax' name='{name}'>{_INNER[letter]}</testcase>" for letter in tries
    )
    files = {"made": f"<testsuite>{''.join(entries)}</testsuite>", "out/.keep": ""}
    write_files(root, files | ({"build.gradle": build} if build else {}))
    run = watch(root, f"sh -c 'cp made out/a.xml; {after}' {flags}", junit="out/", **job_fields)
    return "".join("R" if case.flaky else case.outcome.name[0] for case in run.cases)


@pytest.mark.parametrize(
    ("tries", "at_check", "at_freeze"),
    [
        ("FP", "R", "R"),
        ("FFP", "R", "R"),
        ("FPP", "RP", "R"),
        ("FFF", "F", "F"),
        ("PP", "PP", "PP"),
        ("PF", "F", "F"),
        ("FPFP", "F", "F"),
        ("FS", "F", "F"),
    ],
)
def test_with_retries_only_a_failure_that_passes_from_then_on_is_flaky(
    tmp_path, tries, at_check, at_freeze
):
    assert report(tmp_path / "check", tries) == at_check
    assert report(tmp_path / "freeze", tries, thorough=True) == at_freeze


@pytest.mark.parametrize(
    "how",
    [
        {"build": ""},
        {"build": "test { useJUnitPlatform() }", "flags": "--rerun"},
        {"build": RETRY + "\ntest.ignoreFailures = true"},
        {"build": RETRY + "\ntest.setIgnoreFailures(true)"},
        {"after": "echo BUILD FAILED in 2s"},
    ],
)
def test_a_failure_stands_unless_the_tool_retries_and_forgave_it(tmp_path, how):
    assert report(tmp_path, "FP", **how) == "FP"


def test_a_flag_of_the_command_may_ask_for_retries(tmp_path):
    assert report(tmp_path, "FP", build="", flags="--retries=2") == "R"


def test_an_entry_that_tells_of_its_own_earlier_try_is_flaky(tmp_path):
    assert report(tmp_path, "RP", build="") == "RP"


def test_a_set_up_that_worked_the_second_time_is_no_test(tmp_path):
    assert report(tmp_path, "FP", name="initializationError") == ""
