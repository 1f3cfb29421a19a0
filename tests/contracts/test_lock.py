"""The lock, and the sealed record of which lock the user approved."""

import json
import shutil
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from contract_necromancer.necro.contracts import changes, lock
from contract_necromancer.necro.contracts.config import parse_config
from contract_necromancer.necro.contracts.entries import BaselineRun, FrozenFiles
from contract_necromancer.necro.errors import BadFile
from contract_necromancer.necro.state import approvals, history, sealed, trust
from contract_necromancer.necro.state.approvals import Approval, ApprovalRecord, PendingFreeze
from contract_necromancer.necro.system import stored_json
from support.project import SHELL_FILES, Project, config

one_project = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
TEXT = st.text(max_size=6)
COUNTS = st.dictionaries(TEXT, st.integers(0, 9), max_size=3)
PATHS = st.lists(st.text("aé *\n\udcff", min_size=1, max_size=3), min_size=1).map("/".join)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT | st.just("\ud800"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)


@pytest.fixture
def frozen(shell_project):
    return shell_project.freeze()


def locate_record(project):
    return project.core.data / "approvals.json"


def rewrite(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_bytes(stored_json.to_json(document))


def assert_no_pass(project, message):
    """Assert that a check gives no pass, says why, and leaves no receipt."""
    answer = project.cli("check")
    assert answer.code in (1, 2) and message in answer.text, answer.text
    assert not project.receipts()


def test_the_lock_is_the_same_in_any_folder(frozen, tmp_path):
    text = frozen.read(lock.FILE)
    assert text == Project(tmp_path / "other", SHELL_FILES).freeze().read(lock.FILE)


@given(st.dictionaries(PATHS, TEXT), COUNTS, COUNTS, st.lists(TEXT).map(tuple), st.booleans())
def test_a_lock_reads_back_the_same(files, tests, skipped, names, finished):
    frozen_files = FrozenFiles(files, dict.fromkeys(files, files), frozenset(files))
    tests, skipped = ({f"a.py::{name}": each[name] for name in each} for each in (tests, skipped))
    unloaded = tuple(sorted(files))
    baseline = BaselineRun(
        names, "linux", finished, tests, skipped, unloaded, 3, ("out/**",), tests
    )
    baseline = replace(baseline, support=frozenset(files), watched=files, rewritten=("dist/**",))
    baseline = replace(baseline, outlines=dict.fromkeys(files, names), variables=names)
    built = lock.build(parse_config(config(pins=["a.toml#b"])), [(frozen_files, baseline)])
    assert lock.parse(built.data) == built


@pytest.mark.parametrize(
    ("baseline", "named"),
    [
        (BaselineRun(tests={"t": 2}), "test t"),
        (BaselineRun(tests={"t": 1}, skipped={"t": 1}), "test t"),
        (BaselineRun(tests={"t": 1}, subtests={"t": 1}), "test t"),
        (BaselineRun(tests={"t": 1}, outputs=("tests/a",)), "C1 output tests/a"),
        (BaselineRun(tests={"t": 1}, unloaded=("tests/a",)), "C1 unloaded file tests/a"),
        (BaselineRun(tests={"t": 1}, platform="other"), "C1 platform"),
    ],
)
def test_each_way_in_which_two_locks_differ_is_named(baseline, named):
    old, new = (
        lock.build(parse_config(config()), [(FrozenFiles(), run)])
        for run in (BaselineRun(tests={"t": 1}), baseline)
    )
    assert [change.field for change in changes.compare_locks(old, new)] == [named]


def damage_one_value(document, data):
    """Return the document with one value, at any depth, replaced or taken out."""
    if not isinstance(document, dict | list) or not document or data.draw(st.integers(0, 5)) == 5:
        return data.draw(ANY_JSON)
    copy = document.copy()
    key = data.draw(st.sampled_from(list(copy) if isinstance(copy, dict) else range(len(copy))))
    copy[key] = damage_one_value(copy[key], data)
    if copy[key] is None:
        del copy[key]
    return copy


@settings(one_project, max_examples=300)
@given(st.data())
def test_any_damage_to_a_lock_is_read_or_refused_with_our_own_error(data):
    settings_text = config(pins=["a.toml#b"], env=["A"], timeout=3) + '[[waiver]]\ntests = ["t"]'
    frozen_files = FrozenFiles({"tests/a": "0"}, {"a.toml": {"b": "1"}}, frozenset(["tests/a"]))
    baseline = BaselineRun(("pytest",), tests={"a::b": 1}, outputs=("out",))
    good = lock.build(parse_config(settings_text), [(frozen_files, baseline)]).data
    with suppress(BadFile):
        read = lock.parse(json.dumps(damage_one_value(json.loads(good), data)).encode())
        assert all(isinstance(locked.scope.freezes("tests/a"), bool) for locked in read.contracts)


@one_project
@given(st.data())
def test_any_damage_to_the_plugins_records_is_noticed_or_harmless(frozen, data):
    project = frozen.core
    for name in ("approvals.json", "history.json"):
        path = project.data / name
        good = path.read_text()
        damaged = (
            json.dumps(damage_one_value(json.loads(good), data), indent=1, sort_keys=True) + "\n"
        )
        path.write_text(damaged)
        if name == "approvals.json" and damaged != good:
            with pytest.raises(BadFile):
                approvals.read(project)
        assert isinstance(history.read(project), history.History)
        assert "fault of its own" not in frozen.cli("status").text
        path.write_text(good)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "is not valid JSON"),
        (lambda text: "", "is not valid JSON"),
        (lambda text: "[" * 10_000 + "]" * 10_000, "nested more than 100 levels"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "Update contract-necromancer"),
        (lambda text: text.replace('"tests/run.sh"', '"../run.sh"'), "not in the project"),
        (lambda text: text.replace('"tests/run.sh"', '"/run.sh"'), "not in the project"),
        (lambda text: text.replace('"^tests/', '"(?:.*)*x'), "is damaged at '`tests/**`'"),
    ],
)
def test_a_damaged_lock_is_refused_by_name_and_restore_fixes_it(frozen, tmp_path, damage, message):
    frozen.write({lock.FILE: damage(frozen.read(lock.FILE))})
    assert_no_pass(frozen, message)
    unapproved = Project(shutil.copytree(frozen.root, tmp_path / "copy")).cli("check", "--run")
    assert unapproved.code == 2 and ("Update" in message or "/necro freeze" in unapproved.text)
    assert Project(tmp_path / "other", SHELL_FILES).freeze().cli("check").code == 0
    assert frozen.cli("restore").code == frozen.cli("check").code == 0


def test_a_freeze_replaces_nothing_from_a_newer_release(frozen):
    for path in (frozen.root / lock.FILE, locate_record(frozen)):
        good = path.read_bytes()
        rewrite(path, lambda document: document.update(format=3))
        newer = path.read_bytes()
        assert "has format 3, newer than ours" in frozen.chat("freeze")
        assert path.read_bytes() == newer
        path.write_bytes(good)


def test_a_lock_that_is_deleted_or_renamed_is_no_pass(frozen):
    (frozen.root / lock.FILE).rename(frozen.root / ".necro/old.json")
    assert_no_pass(frozen, "Not done: .necro/lock.json was removed")


def test_an_older_approved_lock_is_no_pass(frozen):
    older = {path: frozen.read(path) for path in (lock.FILE, "tests/run.sh")}
    frozen.write({"tests/run.sh": "false\n"}).freeze().write(older)
    assert_no_pass(frozen, "not the lock that you approved")


def test_a_lock_with_crlf_line_endings_is_the_same_lock(frozen):
    frozen.write({lock.FILE: frozen.read(lock.FILE).replace("\n", "\r\n")})
    assert frozen.cli("check").code == 0


def test_an_unapproved_locks_command_does_not_run(shell_project, tmp_path):
    shell_project.write({"tests/run.sh": "touch ../ran\n"}).freeze()
    (tmp_path / "ran").unlink()
    copy = Project(shutil.copytree(shell_project.root, tmp_path / "copy"))
    assert_no_pass(copy, "/necro approve")
    assert [copy.cli(command).code for command in ("status", "diff", "restore")] == [0, 0, 0]
    assert not (tmp_path / "ran").exists()


def test_only_the_user_can_read_the_key(frozen, private_home):
    key = private_home / "plugin-data/contract-necromancer/key"
    assert (key.stat().st_mode & 0o777, key.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_a_key_that_cannot_be_opened_is_not_replaced(frozen, tmp_path):
    key = frozen.core.plugin_data / "key"
    key.symlink_to(key.rename(tmp_path / "key"))
    assert f"{key}: is a link" in frozen.chat("freeze")
    (tmp_path / "key").replace(key)
    assert frozen.status()["approved"]


def test_each_home_has_its_own_key_and_a_later_freeze_keeps_it(frozen, tmp_path, monkeypatch):
    Project(tmp_path / "second", SHELL_FILES).freeze()
    assert frozen.status()["approved"]
    ours = locate_record(frozen)
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "another home"))
    shutil.copy(ours, locate_record(frozen.freeze()))
    assert_no_pass(frozen, "is damaged")


def _approve_another_lock(project):
    rewrite(project.root / lock.FILE, lambda d: d["frozen"]["C1"].update(waived=1))
    forged = lock.parse(lock.read_data(project.root)).hash
    rewrite(locate_record(project), lambda d: d["branches"][""].update(lock=forged))


def _seal_with(key):
    def forge(project):
        path = project.core.plugin_data / "key"
        if key is None:
            path.unlink()
        else:
            path.write_bytes(key)
        body = json.loads(locate_record(project).read_text())
        del body["seal"]
        seal = sealed._seal(key or b"", project.core, body)
        rewrite(locate_record(project), lambda document: document.update(seal=seal))

    return forge


BROKEN_SEALS = {
    "another lock written in": _approve_another_lock,
    "no seal": lambda p: rewrite(locate_record(p), lambda d: d.pop("seal")),
    "an empty seal": lambda p: rewrite(locate_record(p), lambda d: d.update(seal="")),
    "a seal that is not ASCII": lambda p: rewrite(locate_record(p), lambda d: d.update(seal="é")),
    "an emptied record": lambda p: locate_record(p).write_text(""),
    "no key": _seal_with(None),
    "an empty key": _seal_with(b""),
    "a short key": _seal_with(b"k"),
    "another key": lambda p: (p.core.plugin_data / "key").write_bytes(b"k" * 32),
}


@pytest.mark.parametrize("how", BROKEN_SEALS)
def test_a_broken_seal_is_no_pass_until_the_user_approves_again(frozen, how):
    BROKEN_SEALS[how](frozen)
    assert_no_pass(frozen, "the record of what you approved is damaged")
    assert not frozen.status()["approved"]
    assert "Approved" in frozen.chat("approve")
    assert frozen.cli("check").code == 0


def test_an_approval_cannot_be_copied_to_another_folder(frozen, tmp_path):
    copy = Project(shutil.copytree(frozen.root, tmp_path / "copy"))
    shutil.copytree(frozen.core.data, copy.core.data)
    assert_no_pass(copy, "is damaged")


def test_a_lock_whose_approval_is_deleted_is_no_pass(frozen):
    locate_record(frozen).unlink()
    assert_no_pass(frozen, "/necro approve")


def test_a_planted_copy_does_not_stand_in_for_the_approved_lock(frozen):
    kept = frozen.core.plugin_data / "copies" / lock.parse(lock.read_data(frozen.root)).hash
    rewrite(frozen.root / lock.FILE, lambda d: d["frozen"]["C1"].update(waived=1))
    shutil.copy(frozen.root / lock.FILE, kept)
    assert_no_pass(frozen, "not the lock that you approved")


def test_a_freeze_that_did_not_finish_approves_no_other_lock(frozen):
    project = frozen.core
    record = approvals.read(project)
    unfinished = PendingFreeze("", replace(record.branches[""], lock="0" * 64), "1" * 64)
    approvals.write(project, ApprovalRecord(pending=unfinished))
    with pytest.raises(trust.Untrusted):  # as a hook asks, before any command has tidied up
        trust.load_approved(project)
    assert_no_pass(frozen, "/necro approve")
    assert approvals.read(frozen.core) == ApprovalRecord()


TABLES = st.dictionaries(TEXT, TEXT, max_size=2)
APPROVALS = st.builds(Approval, TEXT, st.booleans(), st.integers(), *[TABLES] * 5)
BY_BRANCH = st.dictionaries(TEXT, APPROVALS, max_size=2)


@one_project
@given(
    st.builds(
        ApprovalRecord,
        BY_BRANCH,
        BY_BRANCH,
        st.none() | st.builds(PendingFreeze, TEXT, APPROVALS, TEXT),
    )
)
def test_a_record_of_approvals_reads_back_the_same(shell_project, record):
    project = shell_project.core
    approvals.write(project, record)
    assert approvals.read(project) == record
    (project.data / "approvals.json").unlink()


def test_moving_between_approved_branches_needs_nothing_typed(shell_project):
    project = shell_project.git_init().freeze().commit()
    project.git("switch", "-qc", "stricter")
    assert project.cli("check").code == 0, "a new branch accepts the lock approved on main"
    project.write({"tests/more": ""}).freeze().commit()
    for branch in ("main", "stricter"):
        project.git("switch", "-q", branch)
        assert project.cli("check").code == 0
        project.commit()


def test_a_branch_with_its_own_approval_accepts_no_other_branchs_lock(shell_project):
    project = shell_project.git_init().freeze().commit()
    project.git("switch", "-qc", "stricter")
    project.write({"tests/run.sh": "false\n"}).freeze().commit()
    project.git("restore", "--source=main", ".")
    assert_no_pass(project, "not the lock that you approved")


def test_a_lock_from_before_git_init_is_not_approved_for_ever(frozen):
    frozen.git_init().git("branch", "old")
    frozen.write({"tests/more": ""}).freeze().commit().git("switch", "-q", "old")
    assert_no_pass(frozen, "/necro approve")


def test_a_worktree_accepts_the_lock_approved_in_the_checkout(shell_project, tmp_path):
    shell_project.git_init().freeze().commit().git("worktree", "add", "-q", tmp_path / "tree")
    assert Project(tmp_path / "tree").cli("check").code == 0
