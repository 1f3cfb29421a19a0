"""Go, Rust and JVM tests that this platform leaves out, and those that the source leaves out."""

import pytest

from support.elsewhere import assert_only_refused_are_refused, check_as_frozen_elsewhere
from support.project import Project, config
from support.toolchains import MAVEN_PLUGINS, MAVEN_REPOSITORY, need

pytestmark = pytest.mark.slow

GO_TESTS = """\
package tax

import (
\t"runtime"
\t"testing"
)

const isWindows = runtime.GOOS == "windows"

func needWindows(tb testing.TB) {
\tif !isWindows {
\t\ttb.Skipf("not on %s", runtime.GOOS)
\t}
}

func TestRuns(t *testing.T) {}
func TestSystem(t *testing.T) {
\tt.Parallel()
\tif runtime.GOOS != "windows" && (runtime.GOARCH != "wasm" || Rounds) {
\t\tt.Skip("Windows")
\t}
}
func TestHelper(t *testing.T) { needWindows(t) }
func TestSubtest(t *testing.T) {
\tt.Run("one", func(t *testing.T) { needWindows(t) })
}
func TestRefusedFlag(t *testing.T) {
\tif isWindows || !Rounds {
\t\tt.Skip()
\t}
}
func TestRefusedAfterReturn(t *testing.T) {
\tif Rounds {
\t\treturn
\t}
\tt.Skip()
}
func TestRefusedOtherSkip(t *testing.T) {
\tvar reader Reader
\treader.Skip()
\tif !Rounds {
\t\tt.SkipNow()
\t}
}
func TestRefusedSecondSubtest(t *testing.T) {
\tt.Run("one", func(t *testing.T) { needWindows(t) })
\tt.Run("two", func(t *testing.T) { if !Rounds { t.Skip() } })
}
"""
GO_FILES = {
    "a_windows_test.go": ("", "TestSuffix"),
    "a_wasm_test.go": ("", "TestProcessor"),
    "line_test.go": ("//go:build !unix || (plan9 && cgo)\r\n\r\n", "TestLine"),
    "tag_test.go": ("//go:build rounding\n\n", "TestRefusedTag"),
}


def test_go(tmp_path, monkeypatch):
    need("go")
    files = {
        "necro.toml": config("go test ./...", ["*_test.go"]),
        "go.mod": "module tax\n\ngo 1.19\n",
        "tax.go": "package tax\nconst Rounds = false\ntype Reader int\nfunc (Reader) Skip() {}\n",
        "tax_test.go": GO_TESTS,
    }
    for file, (line, test) in GO_FILES.items():
        files[file] = f'{line}package tax\nimport "testing"\nfunc {test}(t *testing.T) {{}}\n'
    absent = [f"{file}::{test}" for file, (_, test) in GO_FILES.items()]
    refused = check_as_frozen_elsewhere(Project(tmp_path / "tax", files), monkeypatch, absent)

    assert_only_refused_are_refused(refused, 5)


RUST_TESTS = """\
#[test] fn runs() { let _ = ('{', "}", r#"" #[cfg(windows)]"#); }
#[cfg(target_os = "windows")] #[test] fn system() {}
#[test]
// A comment; with a }
#[cfg(all(not(unix), feature = "rounding"))]
fn all() {}
#[test] #[cfg_attr(any(unix, miri), ignore = "Windows")] fn ignored() {}
#[cfg(windows)] mod inline { #[test] fn inside() {} }
mod apart;
// #[cfg(windows)]
#[cfg(feature = "rounding")] #[test] fn refused_feature() {}
#[cfg(any(windows, has_rounding))] #[test] fn refused_build_script() {}
#[test] #[cfg_attr(windows, ignore)] #[cfg_attr(not(feature = "rounding"), ignore)]
fn refused_ignored() {}
"""


def test_rust(tmp_path, monkeypatch):
    need("cargo")
    files = {
        "necro.toml": config("cargo test --offline --tests", outputs=["target/**", "Cargo.lock"]),
        "Cargo.toml": '[package]\nname = "tax"\nversion = "0.1.0"\n[features]\nrounding = []\n',
        "src/lib.rs": "#[cfg(windows)] #[test] fn refused_in_source() {}\n",
        "tests/tax.rs": RUST_TESTS,
        "tests/apart/mod.rs": "#![cfg(windows)]\n#[test] fn inside() {}\n",
    }
    names = "system all inline::inside apart::inside refused_feature refused_build_script"
    absent = [*(f"tests/tax.rs::{name}" for name in names.split()), "src/lib.rs::refused_in_source"]
    refused = check_as_frozen_elsewhere(Project(tmp_path / "tax", files), monkeypatch, absent)

    assert_only_refused_are_refused(refused, 4)


POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>tax</artifactId><version>1</version>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<dependencies><dependency><groupId>org.junit.jupiter</groupId>
  <artifactId>junit-jupiter</artifactId><version>debian</version></dependency></dependencies>
<build><plugins>
  <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
  <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
</plugins></build></project>"""
JAVA_HEAD = """\
import org.junit.jupiter.api.*;
import org.junit.jupiter.api.condition.*;
"""
JAVA_TESTS = """\
class TaxTest {
  @Test void runs() {}
  @Test @EnabledOnOs(OS.WINDOWS) void system() {}
  @DisabledOnOs(value = {OS.LINUX, OS.MAC}, disabledReason = "not (yet)")
  @Test void systems() {}
  @Test @EnabledOnJre(JRE.JAVA_8) void version() {}
  @Test @DisabledForJreRange(min = JRE.JAVA_9) void range() {}
  // @EnabledOnOs(OS.WINDOWS)
  @Test @DisabledOnOs(OS.WINDOWS) void refusedFlag() { Assumptions.assumeTrue(Tax.ROUNDS); }
  @Test @EnabledIfSystemProperty(named = "rounds", matches = "yes") void refusedProperty() {}
}
"""


def test_jvm(tmp_path, monkeypatch):
    need("mvn", *MAVEN_PLUGINS)
    command = f"mvn -o -q -Dmaven.repo.local={MAVEN_REPOSITORY} test"
    whole_class = "@EnabledOnOs(OS.WINDOWS)\nclass RegistryTest { @Test void reads() {} }\n"
    files = {
        "necro.toml": config(command, ["src/test/**"], outputs=["target/**"]),
        "pom.xml": POM,
        "src/main/java/Tax.java": "class Tax { static boolean ROUNDS = false; }\n",
        "src/test/java/TaxTest.java": JAVA_HEAD + JAVA_TESTS,
        "src/test/java/RegistryTest.java": JAVA_HEAD + whole_class,
    }
    absent = ["src/test/java/RegistryTest.java::reads"]
    refused = check_as_frozen_elsewhere(Project(tmp_path / "tax", files), monkeypatch, absent)

    assert_only_refused_are_refused(refused, 2)
