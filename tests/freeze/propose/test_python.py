import subprocess
import venv

import pytest

from support.proposals import PYTEST, UNITTEST, Proposed

RUN = "python3 -m pytest -q"
SOURCE = "def helper():\n    return 1\n"


def test_a_plain_project(tmp_path):
    proposed = Proposed(tmp_path, {"tax.py": "", "tests/test_tax.py": PYTEST, "tests/a.json": ""})
    assert proposed.runs == [RUN]
    assert proposed.best[0].files == ("tests/**",)
    assert {"pyproject.toml#tool.pytest", "setup.cfg#[tool:pytest]"} < proposed.pins
    for name in ("pytest.toml", ".pytest.toml", ".pytest.ini", "pytest.py", "a/b/conftest.py"):
        assert proposed.holds(name)
    for name in ("sitecustomize.py", "sitecustomize/__init__.py", "a.dist-info/entry_points.txt"):
        assert proposed.holds(name)
    assert not proposed.holds("pyproject.toml")


@pytest.mark.parametrize(
    "tests",
    [
        ["test_tax.py"],
        ["tax/tests/test_a.py", "tax/tests/data.csv"],
        [f"tax/{name}/tests/test_a.py" for name in "abcde"],
        ["tax/test_a.py", "tax/deep/b_test.py", "tax/deep/testdata/in.txt"],
        ["tax/test_a.py", "tax/__snapshots__/test_a.ambr"],
        ["testing/test_a.py", "testing/helpers.py"],
        ["we[i]rd *é/tests/test_a.py", "a#b/test_b.py"],
    ],
)
def test_tests_are_frozen_and_source_is_not(tmp_path, tests):
    source = ["tax/__init__.py", "tax/testing/client.py", "tax/test/client.py", "tax/spec.py"]
    source += ["spec/openapi.yaml", "tax/test_utils.py", "tax/ab_test.py", "tax/fixtures/a.json"]
    proposed = Proposed(tmp_path, dict.fromkeys(source, SOURCE) | dict.fromkeys(tests, PYTEST))
    assert proposed.frozen_files == set(tests)


def test_a_test_package_with_tests_of_its_own_is_source(tmp_path):
    files = {"web/test/client.py": SOURCE, "web/test/tests/test_client.py": PYTEST}
    assert Proposed(tmp_path, files).frozen_files == {"web/test/tests/test_client.py"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_name_the_tests(tmp_path, encoding):
    settings = "[pytest]\r\ntestpaths = checks tax\r\npython_files = 'check_*.py'\r\n"
    settings += "addopts = --doctest-glob=*.rst -p support.plugin\r\n"
    tests = {"checks/check_a.py": PYTEST, "checks/data.txt": "", "tax/rates.rst": ">>> 1\n1\n"}
    free = {"tax/a.py": SOURCE, "README.rst": ">>> 1\n1\n", "support/plugin.py": ""}
    proposed = Proposed(tmp_path, {"tox.ini": settings.encode(encoding), **tests, **free})
    assert proposed.frozen_files == set(tests)
    assert proposed.holds("support/plugin.py")


@pytest.mark.parametrize(
    "files",
    [
        ["test_a.py"],
        ["tests.py"],
        ["tests/__init__.py", "tests/test_a.py"],
        ["tests/test_a.py", "tests/b_test.py"],
        ["tests/unit/test_a.py", "tests/slow/test_b.py"],
        ["src/tax/__init__.py", "tests/test_a.py"],
    ],
)
def test_each_candidate_really_runs_every_unittest_file(tmp_path, files):
    tests = [path for path in files if "__init__" not in path]
    imports = "import tax\n" if files[0].startswith("src") else ""
    proposed = Proposed(
        tmp_path, dict.fromkeys(files, "") | dict.fromkeys(tests, imports + UNITTEST)
    )
    counts = (f"{len(tests)} passed", f"Ran {len(tests)} test")
    for contract, count in zip(proposed.proposal.toolchains[0].candidates, counts, strict=True):
        process = subprocess.run(contract.words, cwd=tmp_path, capture_output=True, text=True)
        assert process.returncode == 0
        assert count in process.stdout + process.stderr


def test_unittest_never_stands_in_where_it_would_miss_tests(tmp_path):
    assert Proposed(tmp_path, {"test_a.py": UNITTEST, "test_b.py": PYTEST}).runs == [RUN]


def test_unittest_goes_first_for_load_tests(tmp_path):
    files = {"test_a.py": UNITTEST + "def load_tests(loader, tests, pattern):\n    return tests\n"}
    assert Proposed(tmp_path, files).runs == ["python3 -m unittest", RUN]


def test_src_as_a_package_is_not_put_on_the_path(tmp_path):
    files = {"src/types.py": "", "tests/test_a.py": "from src.types import A\n" + PYTEST}
    assert Proposed(tmp_path, files).runs == [RUN]


def test_django(tmp_path):
    files = {"site/manage.py": "import django", "site/shop/tests.py": UNITTEST}
    proposed = Proposed(tmp_path, {**files, "site/shop/models.py": SOURCE})
    assert proposed.places == [("site", "python3 manage.py test --noinput")]
    assert proposed.frozen_files == {"site/shop/tests.py"}
    assert proposed.holds("site/manage.py")


@pytest.mark.parametrize(
    ("lockfile", "start"),
    [
        ("uv.lock", "uv run --no-sync"),
        ("poetry.lock", "poetry run"),
        ("Pipfile.lock", "pipenv run"),
    ],
)
def test_the_lockfile_names_the_manager(tmp_path, lockfile, start):
    venv.create(tmp_path / ".venv", symlinks=True)
    proposed = Proposed(tmp_path, {lockfile: "", "tests/test_a.py": PYTEST})
    assert proposed.runs == [f"{start} python -m pytest -q", RUN]
    assert proposed.holds("pytest.ini")


def test_uv_is_not_asked_to_make_an_environment(tmp_path):
    proposed = Proposed(tmp_path, {"uv.lock": "", "tests/test_a.py": PYTEST})
    assert proposed.runs == [RUN]
    assert "uv sync" in proposed.proposal.toolchains[0].hints[0]


def test_sub_projects_run_once_and_examples_not_at_all(tmp_path):
    tests = ["tests/test_a.py", "api/tests/test_a.py"]
    others = ["examples/one/test_a.py", "vendor/lib/tests/test_a.py"]
    manifests = ["api/pyproject.toml", "examples/one/setup.py", "vendor/lib/setup.py"]
    proposed = Proposed(
        tmp_path, dict.fromkeys(tests + others, PYTEST) | dict.fromkeys(manifests, "")
    )
    ignoring = f"{RUN} --ignore=api --ignore=examples --ignore=vendor"
    assert proposed.places == [("", ignoring), ("api", RUN)]
    assert [contract.files for contract in proposed.best] == [("tests/**",), ("api/tests/**",)]
    assert proposed.proposal.toolchains[1].label == "pytest in api"


def test_a_workspace_whose_settings_reach_its_members_runs_once(tmp_path):
    files = {"pyproject.toml": "[tool.pytest.ini_options]\ntestpaths = ['packages']\n"}
    files |= {"packages/a/pyproject.toml": "", "packages/a/tests/test_a.py": PYTEST}
    assert Proposed(tmp_path, files).places == [("", RUN)]


def test_a_damaged_manifest_is_named_and_the_rest_goes_on(tmp_path):
    proposed = Proposed(tmp_path, {"pyproject.toml": "[tool", "test_a.py": PYTEST})
    assert proposed.runs == [RUN]
    assert "pyproject.toml is not valid TOML" in proposed.notes


def test_a_word_in_a_comment_decides_nothing(tmp_path):
    assert not Proposed(tmp_path, {"pyproject.toml": "# [tool.pytest]\n", "a.py": SOURCE}).best


def test_a_wide_python_files_does_not_reach_the_source(tmp_path):
    settings = "[pytest]\ntestpaths = testing\npython_files = testing/python/*.py\n"
    files = {"pytest.ini": settings, "testing/python/a.py": PYTEST, "src/a.py": PYTEST}
    proposed = Proposed(
        tmp_path, files | {"testing/case/pytest.ini": "", "testing/case/a.py": PYTEST}
    )
    assert [contract.files for contract in proposed.best] == [("testing/**",)]


def test_a_package_named_like_a_side_folder_keeps_its_tests(tmp_path):
    tests = dict.fromkeys(["shop/templates/test_a.py", "tests/test_a.py"], PYTEST)
    proposed = Proposed(tmp_path, tests)
    assert proposed.runs == [RUN]
    assert proposed.frozen_files == set(tests)


def test_tests_written_first_for_an_empty_src(tmp_path):
    files = {"src/.gitkeep": "", "tests/test_a.py": "import tax\n" + PYTEST}
    assert Proposed(tmp_path, files).runs == [f"env PYTHONPATH=src {RUN}"]


def test_helpers_named_like_tests_do_not_widen_the_run(tmp_path):
    files = {"tests/test_a.py": PYTEST, "tests/testapp.py": PYTEST, "shop/testing.py": UNITTEST}
    proposed = Proposed(tmp_path, files)
    assert proposed.runs == [RUN]
    assert "shop/testing.py" not in proposed.frozen_files
