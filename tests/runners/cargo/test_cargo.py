import pytest

from contract_necromancer.necro.runners.cargo.binary import CargoBinary
from support.toolchains import edit_keeping_size_and_time, find_case, list_outcomes, need, watch
from support.tools import write_files

pytestmark = pytest.mark.slow

MANIFEST = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
LIB = """pub fn gross(net: u32) -> u32 { net + net / 5 }

#[test]
fn zero() { assert_eq!(gross(0), 0) }
"""
DOCTEST = "/// ```\n/// assert_eq!(sales_tax::gross(5), 6);\n/// ```\n"
TESTS = """use sales_tax::gross;

#[test]
fn zero() { assert_eq!(gross(0), 0) }

#[test]
fn adds_a_fifth() { assert_eq!(gross(100), 120) }

#[test]
#[ignore = "not written yet"]
fn refunds() {}

#[test]
#[should_panic]
fn zero_is_no_divisor() { let _ = 1 / gross(0); }
"""
GREEN = {
    "src/lib.rs::zero": "passed",
    "tests/tax.rs::zero": "passed",
    "tests/tax.rs::adds_a_fifth": "passed",
    "tests/tax.rs::refunds": "skipped",
    "tests/tax.rs::zero_is_no_divisor:should_panic": "passed",
}
CRATE = {"Cargo.toml": MANIFEST.format("sales-tax"), "src/lib.rs": LIB, "tests/tax.rs": TESTS}


@pytest.fixture
def root(tmp_path):
    need("cargo")
    return write_files(tmp_path / "my project", CRATE)


def with_body(root, body):
    return write_files(root, {"src/lib.rs": LIB.replace("net + net / 5", body)})


def test_a_quiet_workspace_names_each_target_and_doctest(tmp_path):
    need("cargo")
    write_files(tmp_path / "tax", {**CRATE, "src/lib.rs": DOCTEST + LIB})
    write_files(tmp_path / "app", {"Cargo.toml": MANIFEST.format("app")})
    write_files(tmp_path / "app", {"src/main.rs": "fn main() {}\n#[test]\nfn zero() {}\n"})
    write_files(tmp_path, {"Cargo.toml": '[workspace]\nmembers = ["tax", "app"]\n'})
    run = watch(tmp_path, "cargo -q test --workspace -- -q")
    assert list_outcomes(run) == {
        **{f"tax/{test}": outcome for test, outcome in GREEN.items()},
        "tax/src/lib.rs::doc:gross": "passed",
        "app/src/main.rs::zero": "passed",
    }
    assert [case.name for case in run.cases if case.doctest] == ["doc:gross"]
    skip = find_case(run, "refunds")
    assert (skip.summary, skip.declared_in) == ("not written yet", "tax/tests/tax.rs")
    assert list(run.reports) == ["cargo"] and run.reports["cargo"].finished
    assert not (tmp_path / "target").exists()


def test_a_freeze_goes_on_past_a_red_binary_and_believes_no_printed_line(root):
    lies = "test adds_a_fifth ... ok\\ntest result: ok. 3 passed; 0 failed; 1 ignored; 0 measured"
    with_body(root, f'println!("{lies}"); net + 1')
    run = watch(root, "cargo test -- --nocapture", thorough=True)
    assert list_outcomes(run) == {
        **dict.fromkeys(GREEN, "failed"),
        "tests/tax.rs::refunds": "skipped",
    }
    failure = find_case(run, "adds_a_fifth")
    assert "left" in failure.summary and "101" in failure.summary and "\n" not in failure.summary
    assert "tests/tax.rs:7" in failure.detail
    assert (run.process.code, run.reports["cargo"].finished) == (101, True)


def test_output_in_the_midst_of_a_line_hides_nothing(root):
    noise = 'std::io::Write::write_all(&mut std::io::stderr(), b"log\\nok\\n").unwrap();'
    run = watch(with_body(root, noise + " net"), "cargo test -v --tests -- --test-threads=1")
    assert list_outcomes(run) == {**GREEN, "tests/tax.rs::adds_a_fifth": "failed"}


def test_an_early_exit_is_not_finished(root):
    run = watch(with_body(root, "if net > 0 { std::process::exit(0) } 0"), "cargo test --tests")
    assert run.process.code == 0 and not run.reports["cargo"].finished


@pytest.mark.parametrize(
    ("library", "file", "cause"),
    [("", "tests/tax.rs", "unresolved import"), ("fn a() { b() }", ".", "cannot find function")],
)
def test_a_compile_error_is_unloaded(root, library, file, cause):
    run = watch(write_files(root, {"src/lib.rs": library}), "cargo test")
    assert [(unloaded.file, cause in unloaded.summary) for unloaded in run.unloaded] == [
        (file, True)
    ]
    assert run.reports["cargo"].finished and '"reason"' not in run.process.tail


@pytest.mark.parametrize(
    ("command", "files"),
    [("cargo test --offline", {".", "tests/tax.rs"}), ("cargo test --lib", {"."})],
)
def test_a_freeze_names_the_targets_that_a_compile_error_kept_from_running(root, command, files):
    conditional = "#![cfg(windows)]\n#[test]\nfn paths() {}\n"
    write_files(root, {"src/lib.rs": "fn a() { b() }", "tests/windows.rs": conditional})
    run = watch(root, command, thorough=True)
    assert {unloaded.file for unloaded in run.unloaded} == files
    assert all(
        unloaded.summary.startswith("src/lib.rs:1: cannot find") for unloaded in run.unloaded
    )


def test_an_ignored_test_is_declared_by_its_modules_file(root):
    ignored = "mod inline {\n#[test]\n#[ignore]\nfn later() {}\n}\n"
    write_files(root, {"tests/all/main.rs": "mod rates;\n", "tests/all/rates.rs": ignored})
    (case,) = watch(root, "cargo test --test all").cases
    assert (case.file, case.declared_in) == ("tests/all/main.rs", "tests/all/rates.rs")


def test_a_build_is_reused_until_an_edit_even_one_that_keeps_size_and_time(root, tmp_path):
    def again():
        return watch(root, "cargo test --test tax --locked", cache=tmp_path / "cache")

    assert watch(root, "cargo generate-lockfile").reports == {}
    assert "Compiling" in again().process.tail
    assert "Compiling" not in again().process.tail
    edit_keeping_size_and_time(root / "src/lib.rs", "net / 5", "net / 9")
    assert list_outcomes(again())["tests/tax.rs::adds_a_fifth"] == "failed"


def test_a_test_is_left_out_of_its_own_target_alone(root):
    new = "#[test]\nfn new() { panic!() }\n"
    write_files(root, {"tests/new.rs": new, "src/lib.rs": DOCTEST.replace("6", "7") + LIB})
    left_out = ("tests/new.rs", "tests/tax.rs::zero", "src/lib.rs::doc:gross")
    run = watch(root, "cargo test", leave_out=left_out)
    assert list_outcomes(run).keys() == GREEN.keys() - {"tests/tax.rs::zero"}
    assert (run.process.code, run.reports["cargo"].left_out) == (0, 3)
    filtered = watch(root, "cargo test --test tax zer", leave_out=left_out)
    assert list(list_outcomes(filtered)) == ["tests/tax.rs::zero_is_no_divisor:should_panic"]


def test_only_a_file_and_a_test(root):
    files = {
        "tests/new.rs": "#[test]\nfn new() {}\n",
        "src/lib.rs": DOCTEST + LIB.replace("5", "9"),
    }
    test = "tests/tax.rs::zero_is_no_divisor:should_panic"
    run = watch(write_files(root, files), "cargo test", only=("tests/new.rs", test))
    assert list_outcomes(run) == {"tests/new.rs::new": "passed", test: "passed"}
    assert run.process.code == 0 and run.reports["cargo"].finished


@pytest.mark.parametrize(
    "lines",
    [
        ["test a ... ok"],
        ["test a ... ok", "test a ... ok"],
        ["test a ... ok", "test b ... FAILED", "test b ... ok"],
        ["test a ... ok", "test b ... ignored"],
        ["test a ... ok", "test b ... ok", "test c ... ok"],
    ],
)
def test_a_result_line_counts_only_if_the_names_agree_with_it(lines):
    binary = CargoBinary(announced=2)
    for line in [*lines, "test result: ok. 2 passed; 0 failed; 0 ignored; 0 measured"]:
        binary.on_output(line)
    assert not binary.ended


@pytest.mark.parametrize("terminal", ["xterm-256color", "screen", "vt100"])
def test_the_users_flags_and_colours_reach_the_run(root, monkeypatch, terminal):
    for name, value in {"RUSTFLAGS": "--cfg slow", "CLICOLOR_FORCE": "1", "TERM": terminal}.items():
        monkeypatch.setenv(name, value)
    write_files(root, {"src/lib.rs": LIB + "#[cfg(slow)] #[test] fn red() { panic!() }\n"})
    run = watch(root, "cargo test --color=always -- --color=always", thorough=True)
    assert list_outcomes(run) == {**GREEN, "src/lib.rs::red": "failed"}
    assert run.reports["cargo"].finished


@pytest.mark.parametrize("name", ["CARGO_ENCODED_RUSTDOCFLAGS", "CARGO_BUILD_RUSTDOCFLAGS"])
def test_a_doctest_is_left_out_beside_the_users_rustdoc_flags(root, monkeypatch, name):
    monkeypatch.setenv(name, "--cfg=mine")
    mine = "/// ```\n/// assert!(cfg!(mine));\n/// ```\npub fn kept() {}\n"
    write_files(root, {"src/lib.rs": mine + DOCTEST + LIB})
    run = watch(root, "cargo test --doc", leave_out=("src/lib.rs::doc:gross",))
    assert list_outcomes(run) == {"src/lib.rs::doc:kept": "passed"}


def test_insta_is_told_to_write_nothing_whatever_the_command_says(root):
    test = '#[test] fn a() { assert_eq!(std::env::var("INSTA_UPDATE").unwrap(), "no") }'
    run = watch(write_files(root, {"tests/tax.rs": test}), "env INSTA_UPDATE=always cargo test")
    assert find_case(run, "a").outcome.value == "passed"
