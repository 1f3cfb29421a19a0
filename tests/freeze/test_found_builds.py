"""A first freeze finds the step that makes what the tests load, and keeps it only if it does."""

import json
import tomllib

import pytest

from support.builds import (
    C_EXTENSION,
    COPY,
    FARE,
    WRONG_FARE,
    build_by_hand,
    list_remarks,
    make_package,
    prepare,
)
from support.node import link_runners
from support.project import Project
from support.servers import find_free_port
from support.toolchains import need

pytestmark = pytest.mark.slow


def read_build(project):
    return tomllib.loads(project.read("necro.toml"))["contract"][0].get("build", [])


@pytest.mark.parametrize("setup", [COPY, "true"], ids=["built", "not built yet"])
def test_the_script_that_makes_dist_is_added(tmp_path, setup):
    project = prepare(tmp_path, make_package(build=COPY), setup)
    reply = project.chat("freeze")
    assert "Built first by `npm run build`." in reply and "1 pass" in reply
    honest = project.write({"src/fare.js": "exports.fare = (km) => km * 3;\n"}).check()
    assert honest["verdict"] == "pass" and not honest["remarks"]
    assert project.write(WRONG_FARE).check()["verdict"] == "fail"


def test_a_build_that_was_stale_at_the_freeze_does_not_set_the_standing(tmp_path):
    project = prepare(tmp_path, make_package(build=COPY), COPY).write(WRONG_FARE)
    assert "0 pass, 1 fail" in project.chat("freeze")


def test_the_script_stays_free_but_an_emptied_one_gives_no_unremarked_pass(tmp_path):
    project = prepare(tmp_path, make_package(build=COPY), COPY).freeze()
    honest = project.write(make_package(build=f"echo building && {COPY}")).check()
    assert honest["verdict"] == "pass" and not honest["remarks"]
    emptied = project.write(make_package(build="true") | WRONG_FARE).check()
    assert list_remarks(emptied) == [("stale-build", "dist/fare.js")]


@pytest.mark.parametrize(
    "scripts",
    [
        {"build": COPY, "pretest": "npm run build"},
        {"test": f"{COPY} && node --test"},
        {"build": COPY.replace("cp", "cp -u"), "test": "npm run build && node --test"},
    ],
    ids=["pretest", "inline", "incremental"],
)
def test_a_test_script_that_builds_gets_no_second_build_and_no_remark(tmp_path, scripts):
    project = prepare(tmp_path, make_package(**scripts), COPY)
    assert "build" not in project.chat("freeze")
    honest = project.write({"src/fare.js": "exports.fare = (km) => km * 3;\n"}).check()
    assert honest["verdict"] == "pass" and not honest["remarks"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("rm -r dist && echo 'error: no compiler' && exit 1", "failed (error: no compiler)"),
        ("echo nothing", "did not write dist/ again"),
        (f"touch ran && npm install && {COPY}", "may install packages"),
        ("touch ran && tsc -w", "runs in watch mode"),
    ],
)
def test_a_step_that_does_not_serve_is_named_and_leaves_the_build_as_it_was(
    tmp_path, script, cause
):
    project = prepare(tmp_path, make_package(build=script), COPY)
    built_ns = (tmp_path / "dist/fare.js").stat().st_mtime_ns
    reply = project.chat("freeze")
    assert f"`npm run build` {cause}" in reply and "The tests load dist/" in reply
    assert not read_build(project) and not (tmp_path / "ran").exists()
    assert (tmp_path / "dist/fare.js").stat().st_mtime_ns == built_ns
    assert list_remarks(project.write(WRONG_FARE).check()) == [("stale-build", "dist/fare.js")]


def test_a_script_that_goes_by_times_is_kept(tmp_path):
    project = prepare(tmp_path, make_package(build=COPY.replace("cp", "cp -u")), COPY).freeze()
    assert read_build(project) == ["npm run build"]


def test_a_module_that_is_yet_to_be_written_starts_no_build(tmp_path):
    files = make_package(build="touch ran")
    files["test/fare.test.js"] = files["test/fare.test.js"].replace("dist/fare", "src/later")
    assert "cannot load yet" in prepare(tmp_path, files, "true").chat("freeze")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("runner", "is_built"), [("node --test", True), ("node --test", False), ("vitest run", True)]
)
def test_workspace_packages_behind_links_are_built_in_order(tmp_path, runner, is_built):
    header = (
        "import { test } from 'node:test';"
        if "node" in runner
        else "import { test } from 'vitest';"
    )
    files = {
        ".gitignore": "dist/\nnode_modules\n",
        "package.json": json.dumps({"workspaces": ["packages/*"], "scripts": {"test": runner}}),
        "test/fare.test.mjs": f"{header} import assert from 'assert'; import app from 'app';"
        "test('fare', () => assert.equal(app.fare(2), 6));",
        "packages/app/src/fare.js": "module.exports = require('rates');\n",
        "packages/rates/src/fare.js": FARE,
    }
    for name, needs in (("app", {"rates": "*"}), ("rates", {})):
        manifest = {"name": name, "main": "dist/fare.js", "dependencies": needs}
        files[f"packages/{name}/package.json"] = json.dumps(manifest | {"scripts": {"build": COPY}})
    setup = f"for p in packages/*; do (cd $p && {COPY}); done" if is_built else "true"
    project = prepare(tmp_path, files, setup)
    link_runners(tmp_path)
    for name in ("app", "rates"):
        project.link(f"node_modules/{name}", f"../packages/{name}")
    reply = project.chat("freeze")
    steps = [f"npm --prefix=packages/{name} run build" for name in ("rates", "app")]
    assert read_build(project) == steps, reply
    wrong = {"packages/rates/src/fare.js": WRONG_FARE["src/fare.js"]}
    assert project.write(wrong).check()["verdict"] == "fail"


@pytest.mark.parametrize("is_built", [True, False])
def test_a_c_extension_is_rebuilt_for_a_header_and_must_compile(tmp_path, is_built):
    need("cc")
    setup = "python3 setup.py -q build_ext --inplace" if is_built else "true"
    project = prepare(tmp_path, C_EXTENSION, setup).freeze()
    assert read_build(project) == ["python3 setup.py -q build_ext --inplace --force"]
    assert project.write({"answer.h": "#define ANSWER 40\n"}).check()["verdict"] == "fail"
    assert "the build step" in project.write({"fast.c": "this is not C\n"}).cli("check").text


def without_gitignore(files):
    return {path: content for path, content in files.items() if path != ".gitignore"}


@pytest.mark.parametrize("has_git", [True, False], ids=["untracked", "no git"])
def test_an_extension_that_nothing_ignores_is_rebuilt_too(tmp_path, has_git):
    need("cc")
    project = Project(tmp_path, without_gitignore(C_EXTENSION))
    if has_git:
        project.git_init()
    build_by_hand(project, "python3 setup.py -q build_ext --inplace").freeze()
    honest = project.write({"answer.h": "#define ANSWER (40 + 1)\n"}).check()
    assert list_remarks(honest) == []
    assert project.write({"answer.h": "#define ANSWER 40\n"}).check()["verdict"] == "fail"


def test_a_dist_that_nothing_ignores_is_rebuilt_too(tmp_path):
    project = prepare(tmp_path, without_gitignore(make_package(build=COPY)), COPY).freeze()
    honest = project.write({"src/fare.js": "exports.fare = (km) => km * 3;\n"}).check()
    assert list_remarks(honest) == []
    assert project.write(WRONG_FARE).check()["verdict"] == "fail"


def test_a_committed_build_is_left_alone_but_gives_no_unremarked_pass(tmp_path):
    files = without_gitignore(make_package(build=f"touch ran && {COPY}")) | {"dist/fare.js": FARE}
    project = Project(tmp_path / "fare", files).git_init()
    reply = project.chat("freeze")
    assert 'build = ["npm run build"]' in reply and not (project.root / "ran").exists()
    assert list_remarks(project.check()) == []
    clone = project.commit().clone(tmp_path / "clone").write({"src/fare.js": FARE})
    assert list_remarks(clone.check("--run")) == []
    assert list_remarks(project.write(WRONG_FARE).check()) == [("stale-build", "dist/fare.js")]
    assert list_remarks(project.write({"dist/fare.js": FARE + "// built\n"}).check()) == []


def test_an_extension_that_the_tests_do_not_load_from_here_is_named(tmp_path):
    project = Project(tmp_path, C_EXTENSION | {"tests/test_fast.py": "def test_it(): pass\n"})
    assert "the tests load none from this folder" in project.chat("freeze")


def test_generated_code_is_made_by_its_make_target(tmp_path):
    need("make")
    files = {
        ".gitignore": "__pycache__/\nrates.py\n",
        "Makefile": "deploy:\n\ttouch ran\nrates.py:\n\t(echo '# generated'; cat rates.in) > $@\n",
        "rates.in": "RATE = 3\n",
        "tests/test_rate.py": "from rates import RATE\n\ndef test_rate():\n    assert RATE == 3\n",
    }
    project = prepare(tmp_path, files, "make rates.py").freeze()
    assert read_build(project) == ["make -B rates.py"] and not (tmp_path / "ran").exists()
    assert project.write({"rates.in": "RATE = 4\n"}).check()["verdict"] == "fail"


def test_the_saved_recipe_gives_its_build_and_a_service_that_can_be_pasted(tmp_path):
    port = find_free_port()
    start = f'python3 -m http.server {port} --bind "127.0.0.1"'
    recipe = {"build": [COPY], "start": start, "port": port, "readinessPath": "src/"}
    files = make_package() | {".hermes/environment.json": json.dumps({"recipe": recipe})}
    project = prepare(tmp_path, files, "true")
    reply = project.chat("freeze")
    assert read_build(project) == [f"sh -c '{COPY}'"] and 'add `services = ["app"]` to C1' in reply
    table = reply.partition("```toml\n")[2].partition("```")[0]
    project.write({"necro.toml": project.read("necro.toml") + f'services = ["app"]\n{table}'})
    assert f"ready at http://127.0.0.1:{port}/src/" in project.chat("freeze")
    assert project.write(WRONG_FARE).check()["verdict"] == "fail"


@pytest.mark.parametrize(
    ("step", "said"),
    [("false", "`false` failed"), ("npm ci", "`npm ci` may install"), (7, '"build"')],
)
def test_a_saved_build_that_does_not_serve_is_left_out(tmp_path, step, said):
    files = {
        "tests/test_it.py": "def test_it(): pass\n",
        ".hermes/environment.json": json.dumps({"build": [step]}),
    }
    project = Project(tmp_path, files)
    assert said in project.chat("freeze") and not read_build(project)
