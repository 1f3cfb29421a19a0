"""The JUnit runner with the real Maven and Gradle. Each build takes seconds, so they are few."""

import pytest

from contract_necromancer.necro.runners.junit.maven import plan_launch
from contract_necromancer.necro.runners.shim.relay import RelayJob
from support.toolchains import (
    MAVEN_PLUGINS,
    MAVEN_REPOSITORY,
    edit_keeping_size_and_time,
    find_case,
    list_outcomes,
    need,
    watch,
)
from support.tools import write_files

pytestmark = pytest.mark.slow

MAIN = "tax/src/main/java/shop/Tax.java"
TEST = "tax/src/test/java/shop/TaxTest.java"
TAX = "package shop;\nclass Tax { static int gross(int net) { return net + net / 5; } }\n"
TESTS = """package shop;
import static org.junit.jupiter.api.Assertions.assertEquals;
import org.junit.jupiter.api.*;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TaxTest {
    @Test
    void zero() { assertEquals(0, Tax.gross(0)); }

    @ParameterizedTest
    @ValueSource(ints = {4, 100})
    void addsAFifth(int net) { assertEquals(net + net / 5, Tax.gross(net)); }

    @Test
    @Disabled("not written yet")
    void refunds() {}
}
"""
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>{}</artifactId><version>1</version>{}</project>"""
MODULE = """
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<dependencies><dependency><groupId>org.junit.jupiter</groupId>
  <artifactId>junit-jupiter</artifactId><version>debian</version></dependency></dependencies>
<build><plugins>
  <plugin><artifactId>maven-compiler-plugin</artifactId><version>3.10.1</version></plugin>
  <plugin><artifactId>maven-surefire-plugin</artifactId><version>2.22.3</version></plugin>
</plugins></build>"""
GRADLE_BUILD = """plugins { id 'java' }
dependencies {
    testImplementation fileTree('/usr/share/java') {
        include 'junit-jupiter-*.jar', 'junit-platform-*.jar', 'opentest4j.jar', 'apiguardian*.jar'
        exclude '*-?.*.jar', '*console*', '*reporting*'
    }
}
test { useJUnitPlatform() }
"""
SHORT_LIVED = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"  # the JVM spends less on warming up
MVN = f"mvn -o -q -Dmaven.repo.local={MAVEN_REPOSITORY} test"


@pytest.fixture
def maven(tmp_path):
    need("mvn", *MAVEN_PLUGINS)
    modules = "<packaging>pom</packaging><modules><module>tax</module></modules>"
    poms = {"pom.xml": POM.format("all", modules), "tax/pom.xml": POM.format("tax", MODULE)}
    return write_files(tmp_path, {**poms, ".mvn/jvm.config": SHORT_LIVED, MAIN: TAX, TEST: TESTS})


@pytest.fixture
def gradle(tmp_path):
    need("gradle", MAVEN_PLUGINS[-1])
    files = {
        "settings.gradle": "include 'tax'\n",
        "gradle.properties": f"org.gradle.caching=true\norg.gradle.jvmargs={SHORT_LIVED}\n",
        "tax/build.gradle": GRADLE_BUILD,
        "gradlew": '#!/bin/sh\nexec gradle "$@"\n',
    }
    write_files(tmp_path, {**files, MAIN: TAX, TEST: TESTS})
    (tmp_path / "gradlew").chmod(0o755)
    return tmp_path


def test_maven_reports_each_test_and_never_from_old_classes_or_old_reports(maven):
    data = {"tax/data/pom.xml": POM.format("data", ""), "tax/data/target/classes/kept": ""}
    green = watch(write_files(maven, data), MVN)
    assert all((maven / path).exists() for path in data)
    assert list_outcomes(green) == {
        f"{TEST}::zero": "passed",
        f"{TEST}::addsAFifth[1]": "passed",
        f"{TEST}::addsAFifth[2]": "passed",
        f"{TEST}::refunds": "skipped",
    }, green.process.tail
    assert find_case(green, "refunds").declared_in == TEST and green.reports["junit"].finished

    edit_keeping_size_and_time(maven / MAIN, "net / 5", "net / 9")
    unforked = f"sh -c '{MVN} -DforkCount=0'"  # Debian's Surefire waits long for a fork to end
    failure = find_case(watch(maven, unforked, thorough=True), "addsAFifth[2]")
    assert failure.summary == "expected: <120> but was: <111>"
    assert "TaxTest.java:13" in failure.detail and "java.base" not in failure.detail

    skipped = watch(write_files(maven, {".mvn/maven.config": "-Dmaven.test.skip"}), MVN)
    assert (skipped.process.code, skipped.cases, skipped.reports["junit"].finished) == (
        0,
        [],
        False,
    )


def test_maven_tests_that_do_not_compile_are_unloaded(maven):
    (maven / MAIN).unlink()
    base = TESTS.replace("class TaxTest", "abstract class BaseTest").replace("Tax.gross", "")
    run = watch(write_files(maven, {TEST.replace("TaxTest", "BaseTest"): base}), MVN, thorough=True)
    (unloaded,) = run.unloaded
    assert (unloaded.file, unloaded.summary) == (TEST, f"{TEST}: cannot find symbol")
    assert "variable Tax" in unloaded.detail and run.reports["junit"].finished


@pytest.mark.parametrize(("phase", "goes_on"), [("test", True), ("deploy", False)])
def test_a_freeze_never_publishes_a_red_build(tmp_path, monkeypatch, phase, goes_on):
    monkeypatch.chdir(tmp_path)
    job = RelayJob(str(tmp_path), str(tmp_path), True, (), (), (), {}, "", 0)
    args = plan_launch(job, [phase]).args
    assert ("-Dmaven.test.failure.ignore=true" in args) is goes_on


def test_gradle_runs_its_tests_even_when_they_are_up_to_date(gradle):
    for _ in range(2):
        run = watch(gradle, "env A=1 ./gradlew test --offline")
        assert list_outcomes(run) == {
            f"{TEST}::zero": "passed",
            f"{TEST}::TaxTest[1] 4": "passed",
            f"{TEST}::TaxTest[2] 100": "passed",
            f"{TEST}::refunds": "skipped",
        }, run.process.tail
        assert run.reports["junit"].finished


def test_gradle_tests_that_do_not_compile_are_unloaded(gradle):
    (gradle / MAIN).unlink()
    run = watch(gradle, "gradle --daemon check --offline", thorough=True)
    assert [(u.file, u.summary) for u in run.unloaded] == [
        ("tax/src/test", f"{TEST}: cannot find symbol")
    ]


@pytest.mark.parametrize(
    ("pom", "is_member"),
    [
        ("<subprojects><subproject> my tax </subproject></subprojects>", True),
        ("<modelVersion>4.1.0</modelVersion><packaging>pom</packaging>", True),
        ("<modelVersion>4.0.0</modelVersion><packaging>pom</packaging>", False),
        ("<modelVersion>4.1.0</modelVersion>", False),
    ],
)
def test_maven_4_subprojects_are_compiled_afresh(tmp_path, monkeypatch, pom, is_member):
    old = "my tax/target/classes/Tax.class"
    monkeypatch.chdir(write_files(tmp_path, {"pom.xml": pom, "my tax/pom.xml": "<a/>", old: ""}))
    plan_launch(RelayJob(str(tmp_path), str(tmp_path), False, (), (), (), {}, "", 0), ["test"])
    assert (tmp_path / old).exists() is not is_member


def test_the_users_java_options_reach_the_tests_and_colour_hides_nothing(maven, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Drate=5")
    monkeypatch.setenv("MAVEN_OPTS", "-Dbase=100 -Djansi.force=true -Dstyle.color=always")
    body = 'net * (Integer.getInteger("base") + 100 / Integer.getInteger("rate")) / 100'
    write_files(maven, {MAIN: TAX.replace("net + net / 5", body)})
    run = watch(maven, f"{MVN} -DforkCount=0")
    assert (run.process.code, len(run.cases), run.reports["junit"].finished) == (0, 4, True)
    (maven / MAIN).unlink()
    assert [unloaded.file for unloaded in watch(maven, MVN, thorough=True).unloaded] == [TEST]
