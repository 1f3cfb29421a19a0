from support.proposals import Proposed

CRATE = "[package]\nname = 'a'\n"
UNIT = "pub fn f() {}\n#[cfg(test)]\nmod tests { #[test] fn a() {} }\n"


def test_each_go_module_with_tests(tmp_path):
    tests = ["a_test.go", "p/b_test.go", "p/testdata/m/go.mod", "p/testdata/m/a_test.go"]
    tests += ["tool/a_test.go"]
    free = ["go.mod", "tool/go.mod", "bare/go.mod", "a.go", "p/test/fake.go"]
    proposed = Proposed(tmp_path, dict.fromkeys(tests + free, ""))
    assert proposed.places == [("", "go test ./..."), ("tool", "go test ./...")]
    assert proposed.frozen_files == set(tests)
    assert not proposed.holds("go.mod")


def test_a_crate_with_tests_only_in_its_source_freezes_no_file(tmp_path):
    proposed = Proposed(tmp_path, {"Cargo.toml": CRATE, "src/lib.rs": UNIT})
    assert proposed.runs == ["cargo test"]
    assert not proposed.frozen_files
    assert proposed.holds(".cargo/config.toml")
    assert not proposed.holds("Cargo.toml")


def test_a_crate_without_tests(tmp_path):
    assert not Proposed(tmp_path, {"Cargo.toml": CRATE, "src/lib.rs": "pub fn f() {}"}).best


def test_a_cargo_workspace_runs_once_and_pins_its_members(tmp_path):
    files = {"Cargo.toml": "[workspace]\nmembers = ['crates/*']\nexclude = ['side']\n"}
    for crate in ("crates/a", "side"):
        files |= {f"{crate}/Cargo.toml": CRATE, f"{crate}/src/lib.rs": UNIT}
    tests = {"crates/a/tests/a.rs": "", "crates/a/src/tests.rs": "#[test] fn a() {}"}
    proposed = Proposed(tmp_path, files | tests)
    assert proposed.places == [("", "cargo test --workspace"), ("side", "cargo test")]
    assert proposed.frozen_files == set(tests)
    assert {"crates/*/Cargo.toml#test", "crates/*/Cargo.toml#lib.doctest"} < proposed.pins


def test_maven_modules_run_once(tmp_path):
    files = {"pom.xml": "<modules><module>a</module></modules>", "a/pom.xml": ""}
    tests = {"a/src/test/java/com/example/ATest.java": "", "a/src/test/resources/a.txt": ""}
    proposed = Proposed(tmp_path, files | tests | {"a/src/main/java/Test.java": ""})
    assert proposed.places == [("", "mvn -B test")]
    assert proposed.frozen_files == set(tests)
    assert proposed.holds(".mvn/maven.config")
    assert not proposed.holds("pom.xml")


def test_gradle_prefers_and_pins_its_wrapper(tmp_path):
    files = ["settings.gradle", "gradlew", "app/build.gradle", "app/src/test/kotlin/ATest.kt"]
    (tmp_path / "gradlew").touch(0o755)
    proposed = Proposed(tmp_path, dict.fromkeys(files, ""))
    assert proposed.runs == ["./gradlew test", "gradle test"]
    assert proposed.holds("gradlew")
    assert not proposed.holds("app/build.gradle")
