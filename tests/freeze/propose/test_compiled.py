import pytest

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


def test_data_that_a_go_test_embeds_or_names_and_the_product_does_not(tmp_path):
    test = """package p
//go:embed want/*.txt "one.bin"
var want embed.FS
var a = read(filepath.Join("..", "shared", "fares.json"), "cases", fmt.Sprintf("out/%s.csv", n))
var b = read("rates.json", "../README.md", "schema.json", "a.go", "web/a.html", "../go.mod", "%s")
var c = read("../.github/ci.yml")
"""
    tests = ["p/want/a.txt", "p/one.bin", "shared/fares.json", "p/cases/a/in", "p/out/a.csv"]
    free = ["p/rates.json", "README.md", "p/schema.json", "p/web/a.html", "p/b.txt", "go.mod"]
    free.append(".github/ci.yml")
    code = {"p/a_test.go": test, "p/a.go": "//go:embed rates.json all:web\nvar files embed.FS"}
    proposed = Proposed(tmp_path, dict.fromkeys(tests + free, "") | code)
    assert proposed.frozen_files == {"p/a_test.go", *tests}


def test_rust_modules_and_data_that_only_tests_use(tmp_path):
    lib = """#[cfg(test)]\r\nmod checks;
#[cfg(all(test, unix))] #[macro_use] pub(crate) mod helpers;
#[path = "odd/place.rs"]
#[cfg(test)] // it is slow
mod slow;
#[cfg(any(test, feature = "fakes"))] pub mod fakes;
#[cfg(not(test))] mod clock;
// #[cfg(test)]
mod tax;
const RATES: &str = include_str!("rates.txt");
#[cfg(test)]
mod tests {
    mod deep;
    #[test] fn a() { include_str!("want.txt"); read("data/in.txt"); include_str!("rates.txt"); }
}
"""
    tests = ["src/checks.rs", "src/checks/a.rs", "src/helpers/mod.rs", "src/odd/place.rs"]
    tests += ["src/tests/deep.rs", "src/tax/cases.rs", "src/want.txt", "data/in.txt", "data/b.bin"]
    tests += ["src/snapshots/a.snap", "ui/a.rs", "ui/a.stderr", "tests/common/mod.rs"]
    free = ["src/fakes.rs", "src/clock.rs", "src/rates.txt", "src/snapshots/mod.rs", "src/test.rs"]
    code = {"src/lib.rs": lib, "src/tax.rs": "#[cfg(test)] mod cases;", "Cargo.toml": CRATE}
    more = {"tests/a.rs": 'include_bytes!("../data/b.bin")', "src/all.rs": "#![cfg(test)]\n"}
    proposed = Proposed(tmp_path, dict.fromkeys(tests + free, "") | code | more)
    assert proposed.frozen_files == {*tests, *more}


def test_an_insta_snapshot_is_held_before_it_is_written(tmp_path):
    files = {"Cargo.toml": CRATE + "[dev-dependencies]\ninsta = '1'\n", "src/lib.rs": UNIT}
    proposed = Proposed(tmp_path, files)
    assert proposed.holds("src/snapshots/a__tests__a.snap")
    assert not proposed.best[0].files  # a freeze refuses files that match nothing


def test_the_source_sets_of_jvm_tests(tmp_path):
    sets = "test testFixtures integrationTest it androidTest androidTestDebug testDebug commonTest"
    tests = {f"app/src/{name}/kotlin/A.kt": "" for name in [*sets.split(), "integration-test"]}
    junit = "import org.junit.Test;"
    tests |= {"app/src/smoke/java/AIT.java": junit, "old/test/ATest.java": junit}
    tests |= {"src/b/src/test/resources/A.a.approved.txt": "", "old/src/tests-java/A.java": ""}
    tests |= {"old/testng.xml": ""}
    free = ["app/src/commonMain/kotlin/A.kt", "app/src/latest/java/A.java", "web/src/it/a.json"]
    free += ["app/src/main/resources/archetype/src/test/java/ATest.java", "pom.xml"]
    pom = "<testSourceDirectory>${basedir}/src/tests-java</x><suiteXmlFile>testng.xml</x>"
    files = dict.fromkeys(free, "") | tests | {"old/pom.xml": pom}
    assert Proposed(tmp_path, files).frozen_files == set(tests)


@pytest.mark.parametrize(
    "pom",
    [
        "<subprojects><subproject>a</subproject></subprojects>",
        "<modelVersion>4.1.0</modelVersion>\n<packaging>pom</packaging>",
    ],
)
def test_maven_4_subprojects_run_once(tmp_path, pom):
    files = {"pom.xml": pom, "a/pom.xml": "", "a/src/test/java/ATest.java": ""}
    assert Proposed(tmp_path, files).places == [("", "mvn -B test")]
