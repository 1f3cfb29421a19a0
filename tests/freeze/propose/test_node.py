import json

import pytest

from support.proposals import JS_TEST, PYTEST, Proposed


def format_manifest(test=None, scripts=(), **fields):
    return json.dumps({"scripts": {**({"test": test} if test else {}), **dict(scripts)}, **fields})


def propose_package(root, test, scripts=(), files=(), **fields):
    manifest = format_manifest(test, scripts, **fields)
    return Proposed(root, {"package.json": manifest, "test/a.js": JS_TEST, **dict(files)})


@pytest.mark.parametrize(
    ("lockfile", "runs", "settings"),
    [
        ("package-lock.json", ["npm test"], ".npmrc"),
        ("pnpm-lock.yaml", ["pnpm test", "npm test"], ".npmrc"),
        ("yarn.lock", ["yarn test", "npm test"], ".yarnrc.yml"),
        ("bun.lock", ["bun run test", "npm test"], ".npmrc"),
    ],
)
def test_the_lockfile_names_the_manager(tmp_path, lockfile, runs, settings):
    proposed = propose_package(tmp_path, "mocha", files={lockfile: ""})
    assert proposed.runs == runs
    assert proposed.holds(settings)


def test_every_script_on_the_way_is_pinned_and_no_other(tmp_path):
    scripts = {
        "test:unit": "cross-env A=1 nyc --reporter lcov mocha -r ./setup.js",
        "check.types": "node scripts/types.js src/index.js",
        "start": "node server.js",
    }
    files = dict.fromkeys(["setup.js", "scripts/types.js", "src/index.js", "server.js"], "")
    proposed = propose_package(tmp_path, "run-s test:* && npm run check.types", scripts, files)
    for key in ("test", "pretest", "posttest", "test:unit", "pretest:unit", '"check.types"'):
        assert f"package.json#scripts.{key}" in proposed.pins
    assert all(map(proposed.holds, ["setup.js", "scripts/types.js", ".mocharc.yml", ".nycrc.json"]))
    assert not any(map(proposed.holds, ["src/index.js", "server.js", "package.json"]))
    assert "package.json#scripts.start" not in proposed.pins


def test_the_program_under_test_stays_free(tmp_path):
    proposed = propose_package(
        tmp_path, "node cli.js --help && mocha", files={"cli.js": ""}, bin="cli.js"
    )
    assert not proposed.holds("cli.js")


def test_scripts_that_call_each_other_end(tmp_path):
    assert propose_package(tmp_path, "npm run a && jest", {"a": "npm test"}).runs == ["npm test"]


@pytest.mark.parametrize(
    ("runner", "name", "config"),
    [
        ("jest", "jest.config.js", "module.exports = {setupFilesAfterEnv: ['<rootDir>/cfg/up']}"),
        ("jest", "jest.config.json", '{"reporters": ["default", ["./cfg/up.js", {}]]}'),
        ("vitest", "vite.config.ts", "export default {test: {\n setupFiles: './cfg/up.js'}}"),
        ("mocha", ".mocharc.yml", "require:\n  - cfg/up.js\n"),
        ("jest --config cfg/ci.conf.js", "cfg/ci.conf.js", "x = {testEnvironment: './up.js'}"),
    ],
)
def test_files_that_a_config_loads_are_pinned(tmp_path, runner, name, config):
    proposed = propose_package(
        tmp_path, runner, files={name: config, "cfg/up.js": "", "cfg/app.js": ""}
    )
    assert proposed.holds(name)
    assert proposed.holds("cfg/up.js")
    assert not proposed.holds("cfg/app.js")


def test_the_vite_config_is_free_once_vitest_has_its_own(tmp_path):
    proposed = propose_package(
        tmp_path, "vitest", files={"vitest.config.ts": "", "vite.config.ts": ""}
    )
    assert not proposed.holds("vite.config.ts")


@pytest.mark.parametrize(
    ("script", "tests"),
    [
        ("jest", ["src/a.test.ts", "src/b/c.spec.tsx", "src/b/__snapshots__/c.spec.tsx.snap"]),
        ("jest", ["src/__tests__/a.js", "src/__tests__/a.json"]),
        ("mocha tests.js", ["tests.js"]),
        ("mocha 'checks/**/*.js'", ["checks/a.js", "checks/data.txt"]),
        ("tape src/*.js", ["src/verify.js"]),
    ],
)
def test_tests_are_frozen_and_source_is_not(tmp_path, script, tests):
    source = ["src/a.js", "src/api.spec.yaml", "spec/openapi.yaml", "app/test/page.tsx"]
    source += ["src/test-mode.js", "src/commands/test.js", "examples/a.test.ts"]
    files = dict.fromkeys(source, "/a/.test('a')") | dict.fromkeys(tests, JS_TEST)
    assert Proposed(
        tmp_path, {"package.json": format_manifest(script), **files}
    ).frozen_files == set(tests)


@pytest.mark.parametrize(
    ("scripts", "runs"),
    [
        ({"posttest": "npx npm@10 audit"}, ["npm test --ignore-scripts"]),
        (
            {"pretest": "tsc", "posttest": "aud"},
            ["sh -c 'npm run pretest && npm test --ignore-scripts'"],
        ),
        ({"pretest": "eslint ."}, ["npm test", "npm test --ignore-scripts"]),
        ({"pretest": "tsc"}, ["npm test"]),
        ({"test": "xo && npm run unit", "unit": "mocha"}, ["npm test", "npm run unit"]),
        ({"test": "tsc && npm run unit", "unit": "mocha"}, ["npm test"]),
        ({"test": "xo && tsc && ava"}, ["npm test", "npm exec -c 'tsc && ava'"]),
        ({"test": "npm audit && ava"}, ["npm exec -c ava", "npm test"]),
        ({"test": "xo || true && ava"}, ["npm test"]),
        ({"test": "ava --watch", "test:ci": "ava"}, ["npm run test:ci"]),
    ],
)
def test_audits_and_linters_may_be_left_out_but_never_a_build(tmp_path, scripts, runs):
    assert propose_package(tmp_path, "mocha", scripts).runs == runs


@pytest.mark.parametrize(
    "manifest",
    [
        "",
        "{}",
        "[]",
        format_manifest('echo "Error: no test specified" && exit 1'),
        format_manifest("xo"),
    ],
)
def test_a_manifest_with_no_real_test_script_decides_nothing(tmp_path, manifest):
    proposed = Proposed(tmp_path, {"package.json": manifest, "tests/test_a.py": PYTEST})
    assert proposed.places == [("", "python3 -m pytest -q")]


def test_without_a_script(tmp_path):
    jest = propose_package(tmp_path / "a", None, devDependencies={"jest": "29"})
    assert jest.runs == ["node_modules/.bin/jest"]
    assert Proposed(tmp_path / "b", {"a.test.js": "require('node:test')"}).runs == ["node --test"]
    assert "/necro freeze" in propose_package(tmp_path / "c", None).notes


@pytest.mark.parametrize(
    ("script", "folders"),
    [
        ("npm test --workspaces", [""]),
        ("pnpm -r test", [""]),
        ("vitest run", [""]),
        ("cd packages/a && npm test", ["", "packages/b"]),
        ("turbo run test", ["packages/a", "packages/b"]),
        (None, ["packages/a", "packages/b"]),
    ],
)
def test_each_member_of_a_workspace_runs_once(tmp_path, script, folders):
    files = {"package.json": format_manifest(script, workspaces=["packages/*"])}
    for folder in ("packages/a", "packages/b", "packages/a/test/app", "examples/c"):
        files |= {
            f"{folder}/package.json": format_manifest("vitest"),
            f"{folder}/a.test.js": JS_TEST,
        }
    proposed = Proposed(tmp_path, files)
    assert [contract.cwd for contract in proposed.best] == folders
    assert {"packages/a/a.test.js", "packages/b/a.test.js"} <= proposed.frozen_files
    assert "examples/c/a.test.js" not in proposed.frozen_files
    assert proposed.holds("packages/a/vitest.config.ts")


def test_a_large_workspace_stays_readable(tmp_path):
    files = {
        "package.json": format_manifest("pnpm -r test"),
        "pnpm-workspace.yaml": "packages:\n- 'p/*'\n",
    }
    for n in range(30):
        files[f"p/{n}/package.json"] = format_manifest('pnpm run "/^test:.*/"', {"test:a": "jest"})
        files[f"p/{n}/a.test.js"] = JS_TEST
    [contract] = Proposed(tmp_path, files).best
    assert contract.files == ("p/**/*.test.js", "p/**/__*shots__/**")
    assert "p/*/package.json#scripts.test:a" in contract.pins
    assert len(contract.pins) < 20


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        ("turbo run test --filter=a", ["turbo.json", "turbo.jsonc", "p/a/turbo.json"]),
        ("npx nx run-many --targets=lint,test", ["nx.json", "p/a/project.json#targets.test"]),
        ("nx run a:test", ["nx.json", "p/a/package.json#nx"]),
        ("lerna run test", ["nx.json", "lerna.json#command"]),
    ],
)
def test_a_workspaces_task_runner_is_pinned_with_the_scripts_it_starts(tmp_path, script, settings):
    files = {
        "package.json": format_manifest(script, workspaces=["p/*"]),
        "p/a/package.json": format_manifest("jest", {"start": "node ."}),
        "p/a/project.json": '{"targets": {"test": {}, "serve": {}}}',
        "p/a/a.test.js": JS_TEST,
    }
    proposed = Proposed(tmp_path, files, "npm test")
    assert {*settings, "p/a/package.json#scripts.test", "p/a/jest.config.*"} < proposed.pins
    assert not any("start" in pin or "serve" in pin for pin in proposed.pins)
    assert proposed.frozen_files == {"p/a/a.test.js"}


def test_the_only_test_script_installs_first(tmp_path):
    chained = propose_package(tmp_path / "a", None, {"test:ci": "npm ci && jest"})
    assert chained.runs == ["npm exec -c jest"]
    tangled = propose_package(tmp_path / "b", None, {"test:ci": "npm ci; jest"})
    assert not tangled.best
    assert "installs packages" in tangled.notes
