import json

import pytest

from contract_necromancer.necro import limits
from contract_necromancer.necro.runners.shim import install
from support.project import Project
from support.toolchains import edit_keeping_size_and_time, find_case, list_outcomes, need, watch
from support.tools import write_files

pytestmark = pytest.mark.slow

TAX = "package tax\n\nfunc Gross(net int) int { return net + net/5 }\n"
TESTS = """package tax

import (
	"fmt"
	"testing"
)

func TestZero(t *testing.T) {
	if Gross(0) != 0 {
		t.Fatal("not zero")
	}
}

func TestAddsAFifth(t *testing.T) {
	for _, net := range []int{4, 100} {
		t.Run(fmt.Sprint(net), func(t *testing.T) {
			if got := Gross(net); got != net+net/5 {
				t.Errorf("got %d", got)
			}
		})
	}
}

func TestRefunds(t *testing.T) {
	t.Skip("not written yet")
}

func BenchmarkGross(b *testing.B) {}
"""
OTHER = 'package rates\n\nimport "testing"\n\nfunc TestZero(t *testing.T) {}\n'
GREEN = {
    "tax_test.go::TestZero": "passed",
    "tax_test.go::TestAddsAFifth": "passed",
    "tax_test.go::TestAddsAFifth/4": "passed",
    "tax_test.go::TestAddsAFifth/100": "passed",
    "tax_test.go::TestRefunds": "skipped",
    "rates/rates_test.go::TestZero": "passed",
}


@pytest.fixture
def root(tmp_path):
    need("go")
    files = {
        "go.mod": "module example.com/tax\n\ngo 1.19\n",
        "tax.go": TAX,
        "tax_test.go": TESTS,
        "rates/rates_test.go": OTHER,
        "cmd/main.go": "package main\n\nfunc main() {}\n",
    }
    return write_files(tmp_path / "my project", files)


def source(imports, body, more=""):
    return f'package tax\n\nimport "{imports}"\n\nfunc Gross(net int) int {{ {body} }}\n{more}\n'


def test_each_test_is_reported_with_its_file(root):
    run = watch(root, "go test -cover ./... -bench=. -benchtime=1x")
    assert (list_outcomes(run), list(run.reports), run.process.code) == (GREEN, ["go"], 0)
    assert run.reports["go"].finished
    assert find_case(run, "TestAddsAFifth/4").name == "TestAddsAFifth"
    skip = find_case(run, "TestRefunds")
    assert (skip.summary, skip.declared_in) == ("not written yet", "tax_test.go")
    assert "--- PASS: TestZero" in run.process.tail and '"Action"' not in run.process.tail


def test_a_failure_names_its_assertion_and_no_result_is_cached(root):
    twice = watch(root, "sh -c 'go test . && go test .'")
    assert len(twice.cases) == 10 and "(cached)" not in twice.process.tail
    edit_keeping_size_and_time(root / "tax.go", "net/5", "net/9")
    run = watch(root, "go test -failfast", thorough=True)
    failure = find_case(run, "TestAddsAFifth/100")
    assert (failure.summary, failure.detail.strip()) == ("got 111", "tax_test.go:18: got 111")
    assert find_case(run, "TestAddsAFifth").summary == "got 111"
    assert (len(run.cases), run.process.code, run.reports["go"].finished) == (5, 1, True)


def test_it_is_seen_behind_make_whatever_becomes_of_its_output(root):
    need("make")
    recipe = "test:\n\tgo version\n\tgo test -json . > log\n\tcd rates && go test | tail -1\n"
    run = watch(write_files(root, {"Makefile": recipe}), "make test")
    assert list_outcomes(run) == GREEN and run.reports["go"].finished
    assert all(json.loads(line)["Action"] for line in (root / "log").read_text().splitlines())


@pytest.mark.parametrize(
    "text",
    [
        source("os", "return net", "func init() { os.Exit(0) }"),
        source("syscall", "if net > 0 { syscall.Exit(0) }; return 0"),
    ],
)
def test_an_early_exit_is_not_finished(root, text):
    run = watch(write_files(root, {"tax.go": text}), "go test ./...")
    assert run.process.code == 0 and not run.reports["go"].finished


def test_a_panic_fails_the_test_that_was_running(root):
    run = watch(write_files(root, {"tax.go": source("os", "os.Exit(0); return 0")}), "go test")
    assert list_outcomes(run) == {"tax_test.go::TestZero": "failed"}
    assert run.cases[0].summary.startswith("panic: unexpected call to os.Exit(0)")


def test_a_declared_test_that_never_starts_is_reported(root):
    choose = 'func init() { os.Args = append(os.Args, "-test.run=Zero") }'
    not_tests = "package tax\n\nvar _ = `\nfunc TestInText(t *T) {}`\n/*\nfunc TestOld() {}*/\n"
    files = {
        "tax.go": source("os", "return net", choose),
        "text_test.go": not_tests + "func ExampleGross() {}\n",
        "tax_plan9_test.go": OTHER.replace("rates", "tax").replace("Zero", "Elsewhere"),
    }
    run = watch(write_files(root, files), "go test")
    assert [(case.name, case.outcome.value, case.declared_in) for case in run.cases] == [
        ("TestZero", "passed", ""),
        ("TestAddsAFifth", "skipped", ""),
        ("TestRefunds", "skipped", ""),
    ]


def test_a_test_main_may_choose_to_run_nothing(root):
    run = watch(
        write_files(root, {"rates/rates_test.go": OTHER + "func TestMain(*testing.M) {}"}),
        "go test ./...",
    )
    assert run.reports["go"].finished and len(run.cases) == 5


def test_printed_text_is_no_result(root):
    lines = '--- PASS: TestAddsAFifth/100 (0.00s)\n--- PASS: TestNew (0.00s)\n{"Action":"pass"}\n'
    text = source("fmt", f"if net == 0 {{ fmt.Print(`{lines}`) }}; return net")
    run = watch(write_files(root, {"tax.go": text}), "go test")
    assert list_outcomes(run)["tax_test.go::TestAddsAFifth/100"] == "failed" and len(run.cases) == 5


def test_a_skip_in_a_helper_is_not_declared_by_the_test(root):
    helper = source(
        "testing", "return net", 'func Ready(t *testing.T) { t.Helper(); t.Skip("no") }'
    )
    tests = TESTS.replace('t.Skip("not written yet")', "Ready(t)")
    run = watch(write_files(root, {"tax.go": helper, "tax_test.go": tests}), "go test -run Refunds")
    assert [(case.summary, case.declared_in) for case in run.cases] == [("no", "")]


@pytest.mark.parametrize(
    ("files", "file", "cause"),
    [
        ({"tax.go": "package tax\n"}, "tax_test.go", "undefined: Gross"),
        ({"tax.go": source("example.com/tax/later", "return later.N")}, "tax_test.go", "later"),
        ({"tax.go": TAX + 'func init() { panic("early") }'}, "tax_test.go", "panic: early"),
    ],
)
def test_a_package_that_does_not_build_or_start_is_unloaded(root, files, file, cause):
    run = watch(write_files(root, files), "go test ./...")
    assert [(unloaded.file, cause in unloaded.summary) for unloaded in run.unloaded] == [
        (file, True)
    ]
    assert run.reports["go"].finished


def test_what_is_left_out_is_neither_compiled_nor_run(root):
    new = 'package tax\n\nfunc init() { panic("in") }\nfunc TestNew(t *Unknown) {}\n'
    write_files(root, {"new_test.go": new, "tax.go": TAX.replace("net/5", "net/5 + 1/(net+1)")})
    run = watch(root, "go test ./...", leave_out=("new_test.go", "tax_test.go::TestZero"))
    assert list_outcomes(run).keys() == GREEN.keys() - {"tax_test.go::TestZero"}
    assert (run.process.code, run.reports["go"].left_out) == (0, 2)


def test_a_subtest_can_be_left_out(root):
    if " go1.19" in watch(root, "go version").process.tail:
        pytest.skip("-skip came with Go 1.20")
    run = watch(root, "go test ./...", leave_out=("tax_test.go::TestAddsAFifth/100",))
    assert list_outcomes(run).keys() == GREEN.keys() - {"tax_test.go::TestAddsAFifth/100"}


def test_only_a_file(root):
    write_files(root, {"tax.go": TAX.replace("net/5", "0")})
    run = watch(root, "go test ./...", only=("rates/rates_test.go",))
    assert (list_outcomes(run), run.process.code) == (
        {"rates/rates_test.go::TestZero": "passed"},
        0,
    )
    assert run.reports["go"].finished


@pytest.mark.parametrize(
    ("runner", "has_proc"),
    [("pytest -q -p no:cacheprovider", True), ("unittest", True), ("unittest", False)],
)
def test_a_go_test_that_another_runners_test_starts_is_left_alone(
    root, monkeypatch, runner, has_proc
):
    test = """import subprocess, unittest
class Go(unittest.TestCase):
    def test_it(self):
        said = subprocess.check_output(["go", "test", "./rates"], text=True)
        assert said.startswith("ok"), said
        print("     Running unittests src/lib.rs\\nrunning 1 test\\ntest a ... ok")
        open("TEST-a.xml", "w").write("<testsuite><testcase name='a'/></testsuite>")
"""
    if not has_proc:  # as on macOS
        start = install._START_RELAY.replace("r.main()", "r._PROC /= 'absent'; r.main()")
        monkeypatch.setattr(install, "_START_RELAY", start)
        assert list_outcomes(watch(root, "sh -c 'go test ./...; true'")) == GREEN
    run = watch(write_files(root, {"test_go.py": test}), f"python3 -m {runner}")
    assert (run.process.code, run.reports) == (0, {}), run.process.tail


def test_a_flood_of_output_leaves_a_short_detail(root):
    flood = "func flood() { for i := 0; i < 20; i++ { fmt.Printf(`%500000d`, i) }; fmt.Println() }"
    run = watch(
        write_files(root, {"tax.go": source("fmt", "flood(); return net", flood)}), "go test"
    )
    failure = find_case(run, "TestAddsAFifth/100")
    assert failure.summary == "got 100" and len(failure.detail) <= limits.FAILURE_DETAIL_CHARS


def test_a_missing_program_stays_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    run = watch(tmp_path, "/bin/sh -c 'command -v go || command -v cargo || command -v mvn'")
    assert run.process.code and not run.process.tail and not run.reports


@pytest.mark.parametrize("flags", ["-v -mod=mod", "-json", "-count=2 '-ldflags=-s -w'"])
def test_the_users_goflags_change_no_evidence(root, monkeypatch, flags):
    monkeypatch.setenv("GOFLAGS", flags)
    run = watch(root, "go test ./...")
    assert (list_outcomes(run), len(run.cases)) == (GREEN, len(GREEN))
    assert run.reports["go"].finished
    assert ('"Action"' in run.process.tail) == (flags == "-json")


def test_goflags_choose_and_repeat_tests(root, monkeypatch):
    once = "var n int\n\nfunc TestOnce(t *testing.T) { if n++; n > 1 { t.Fail() } }\n"
    write_files(root, {"tax_test.go": TESTS + once})
    monkeypatch.setenv("GOFLAGS", "-count=2 -run=Once|Fifth -skip=Fifth/4")
    run = watch(root, "go test", leave_out=("tax_test.go::TestAddsAFifth/100",))
    assert {(case.name + case.params, case.outcome.value) for case in run.cases} == {
        ("TestAddsAFifth", "passed"),
        ("TestOnce", "passed"),
        ("TestOnce", "failed"),
    }


def test_a_red_test_behind_the_users_build_tag_gets_no_pass(root, monkeypatch):
    tagged = '//go:build slow\n\npackage tax\n\nimport "testing"\n\n'
    tagged += "func TestCap(t *testing.T) { if Gross(1000) != 1100 { t.Fail() } }\n"
    monkeypatch.setenv("GOFLAGS", "-tags=slow")
    project = Project(root, {"cap_test.go": tagged}).freeze()
    assert project.check()["verdict"] == "fail"
    monkeypatch.delenv("GOFLAGS")
    assert project.check()["verdict"] != "pass"
    monkeypatch.setenv("GOFLAGS", "-tags=slow -count=2")
    capped = TAX.replace("return", "if net > 500 { return net + 100 }; return")
    assert project.write({"tax.go": capped}).check()["verdict"] == "pass"
