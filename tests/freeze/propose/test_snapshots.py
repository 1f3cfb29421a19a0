import pytest

from contract_necromancer.necro.tree.kinds import is_snapshot
from support.project import Project
from support.proposals import JS_TEST, PYTEST, Proposed

JEST = {"package.json": '{"scripts": {"test": "jest"}}', "src/a.test.js": JS_TEST, "src/a.js": ""}
PYTHON = {"shop/test_a.py": PYTEST, "shop/__init__.py": "", "shop/a.py": ""}
GO = {"go.mod": "module m\n", "p/a_test.go": "package p\n", "p/a.go": "package p\n"}
BESIDE_TESTS = [
    "a.test.js.snapshot",
    "a.test.js.snap",
    "a.test.js-snapshots/home-linux.png",
    "__snapshots__/a.ambr",
    "__image_snapshots__/a-snap.png",
    "__screenshots__/a.test.js/one.png",
    "__file_snapshots__/out.js",
    ".snapshots/TestA",
    "page.golden",
    "page.golden.json",
    "expected/page.golden",
    "adds.approved.txt",
    "TestA.test_it.approved.json",
    "snapshots/a/out.txt",
    "golden/out.json",
]
LOOK_ALIKES = [
    "snapshots/store.py",
    "golden/ratio.go",
    "vm.snapshot.ts",
    "order.approved.json",
    "db-snapshots/monday.json",
    "screenshots/home.png",
    "TestA.test_it.received.txt",
]


@pytest.mark.parametrize(("files", "folder"), [(JEST, "src"), (PYTHON, "shop"), (GO, "p")])
def test_snapshots_beside_tests_are_frozen_and_look_alikes_are_not(tmp_path, files, folder):
    snapshots = {f"{folder}/{name}": "" for name in BESIDE_TESTS}
    assert set(snapshots) < Proposed(tmp_path / "a", files | snapshots).frozen_files
    others = {f"{folder}/{name}": "x = 1" for name in LOOK_ALIKES}
    others |= {f"{folder}/snapshots/schema.json": "", "examples/b/__snapshots__/b.snap": ""}
    assert len(Proposed(tmp_path / "b", files | others).frozen_files) == 1


def test_a_name_tells_a_snapshot_from_source_and_from_a_mismatch():
    assert all(map(is_snapshot, [*BESIDE_TESTS, "tap-snapshots/a.test.cjs", "snapshots/snap_a.py"]))
    mismatches = ["snapshots/a.snap.new", "__image_snapshots__/__diff_output__/a.png"]
    assert not any(map(is_snapshot, LOOK_ALIKES + mismatches))


@pytest.mark.parametrize(
    ("files", "call", "path"),
    [
        (JEST, "", "src/__snapshots__/a.test.js.snap"),
        (JEST, "", "src/__image_snapshots__/a.png"),
        (JEST, "t.assert.snapshot(1)", "src/a.test.js.snapshot"),
        (JEST, "expect(page).toHaveScreenshot()", "src/a.test.js-snapshots/a.png"),
        (JEST, "t.matchSnapshot(1)", "tap-snapshots/src/a.test.js.test.cjs"),
        (JEST, "expect(1).toMatchFileSnapshot('./a.out.html', 'hint')", "src/a.out.html"),
        (JEST, "t.assert.fileSnapshot(f('a', 1), 'want/a.out.js')", "want/a.out.js"),
        (PYTHON, "assert 1 == snapshot", "shop/__snapshots__/test_a.ambr"),
        (PYTHON, "snapshot.assert_match('', 'a')", "shop/snapshots/test_a/test_it/a"),
        (PYTHON, "import approvaltests", "shop/test_a.test_it.approved.txt"),
        (GO, "cupaloy.SnapshotT(t, 1)", "p/.snapshots/TestA"),
        (GO, "snaps.MatchSnapshot(t, 1)", "p/__snapshots__/a_test.snap"),
        (GO, "goldie.New(t)", "p/testdata/a.golden"),
        (GO, 'read(name + ".golden")', "p/a.golden"),
    ],
)
def test_a_snapshot_that_is_not_yet_written_is_held(tmp_path, files, call, path):
    [test] = [name for name in files if "test" in name]
    proposed = Proposed(tmp_path, files | {test: files[test] + call})
    assert proposed.holds(path)
    folder = test.partition("/")[0]
    assert not any(proposed.holds(f"{folder}/{name}") for name in LOOK_ALIKES)


def test_snapshots_at_the_top_belong_to_tests_in_a_folder(tmp_path):
    snapshots = ["tap-snapshots/test/a.js.test.cjs", "snapshots/test/a.js.snap"]
    files = {"package.json": '{"scripts": {"test": "tap"}}', "test/a.js": JS_TEST}
    files |= dict.fromkeys([*snapshots, "snapshots/orders.sql"], "")
    assert Proposed(tmp_path, files).frozen_files == {"test/a.js", *snapshots}


def test_data_that_the_product_imports_is_free_whatever_its_folder(tmp_path):
    files = {"src/a.js": "import p from './golden/prices.json';", "src/golden/prices.json": ""}
    assert Proposed(tmp_path, JEST | files).frozen_files == {"src/a.test.js"}


def test_a_node_snapshot_can_be_neither_updated_nor_written_late(tmp_path):
    test = "require('node:test')('a', (t) => t.assert.snapshot(require('./a.js')));\n"
    files = {"package.json": '{"scripts": {"test": "node --test"}}', "src/a.js": "exports.a = 1;"}
    files |= {"src/a.test.js": test, "src/b.test.js": test}
    snapshot = 'exports[`a 1`] = `\n{\n  "a": 1\n}\n`;\n'
    project = Project(tmp_path, files | {"src/a.test.js.snapshot": snapshot}).freeze()
    assert project.check()["verdict"] == "fail"
    assert project.write({"src/b.test.js.snapshot": snapshot}).check()["verdict"] == "tampered"
    project.remove("src/b.test.js.snapshot")
    project.write({"src/a.test.js.snapshot": snapshot.replace(": 1", ": 2")})
    assert project.check()["verdict"] == "tampered"
