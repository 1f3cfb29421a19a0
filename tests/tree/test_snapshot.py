"""No speed-up lets an edit through."""

import marshal
import os
import time
import zlib

import pytest

from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.tree import cache, snapshot
from support.project import Project

FILES = {"src/a.py": "a = 1\n", "src/b.py": "b = 1\n", ".gitignore": "hidden.py\n", "hidden.py": ""}


@pytest.fixture
def repo(tmp_path):
    return Project(tmp_path / "repo", FILES).git_init()


@pytest.fixture
def list_changed_by(repo, tmp_path):
    """Gives a function that does `act`, and returns what a scan from a warm cache finds changed."""

    def scan_after(act):
        time.sleep(0.05)  # or the files are racy, and are hashed again anyway
        cache.save(tmp_path / "cache", snapshot.take(repo.root, Deadline.after(60)))
        known = cache.load(tmp_path / "cache")
        assert known.digests
        act()
        now = snapshot.take(repo.root, Deadline.after(60), known)
        assert now.digests == snapshot.take(repo.root, Deadline.after(60)).digests
        return now.list_changed_since(known)

    return scan_after


@pytest.mark.parametrize("flag", [None, "--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_keeps_size_and_mtime_is_seen_whatever_git_is_told(
    repo, list_changed_by, flag
):
    if flag:
        repo.git("update-index", flag, "src/a.py")

    def edit():
        before = (repo.root / "src/a.py").stat()
        repo.write({"src/a.py": "a = 2\n"})
        os.utime(repo.root / "src/a.py", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert list_changed_by(edit) == ["src/a.py"]


def test_a_changed_ignore_file_changes_what_is_listed(repo, list_changed_by):
    assert list_changed_by(lambda: repo.write({".gitignore": "src/\n"})) == [
        ".gitignore",
        "hidden.py",
    ]


def test_added_and_removed_files_are_seen(repo, list_changed_by):
    assert list_changed_by(lambda: (repo.root / "src/a.py").rename(repo.root / "c.py")) == [
        "c.py",
        "src/a.py",
    ]


def test_a_folder_moved_behind_a_link_is_not_read_through(repo, list_changed_by, tmp_path):
    def move():
        (repo.root / "src").rename(tmp_path / "elsewhere")
        (repo.root / "src").symlink_to(tmp_path / "elsewhere")

    assert list_changed_by(move) == ["src", "src/a.py", "src/b.py"]


def test_an_edit_within_the_clocks_tick_is_seen(repo, monkeypatch):
    monkeypatch.setattr(snapshot.digest, "read_stat_keys", lambda root, paths, _: [1] * len(paths))
    monkeypatch.setattr(snapshot.digest, "_FINE_TICK_NS", 3600 * 10**9)
    known = snapshot.take(repo.root, Deadline.after(60))
    repo.write({"src/a.py": "a = 2\n"})
    assert snapshot.take(repo.root, Deadline.after(60), known).list_changed_since(known) == [
        "src/a.py"
    ]


def test_a_damaged_cache_is_empty(repo, tmp_path):
    file = tmp_path / "cache"
    cache.save(file, snapshot.take(repo.root, Deadline.after(60)))
    file.write_bytes(file.read_bytes().replace(b"src/a.py", b"src/z.py"))
    assert cache.load(file) is snapshot.EMPTY_SNAPSHOT


def test_a_listing_that_the_first_release_stored_is_read(tmp_path):
    body = marshal.dumps((0, ["a", "b"], set(), [0, 0], ["one", "two"], frozenset()), 2)
    (tmp_path / "old").write_bytes(b"necro snapshot 1\n" + zlib.crc32(body).to_bytes(4) + body)
    assert cache.load(tmp_path / "old").digests == {"a": "one", "b": "two"}


@pytest.mark.parametrize("mapping", [{}, {"a": "1"}, {"line\nbreak": "1", "\udcff": "2"}])
def test_a_stored_mapping_comes_back_whole(tmp_path, mapping):
    cache.save_mapping(tmp_path / "file", mapping)
    assert cache.load(tmp_path / "file").digests == mapping


def test_absent_paths_keep_their_places_among_the_stat_keys(tmp_path):
    (tmp_path / "here").write_text("")
    paths = ["gone", "here", "here/below", "gone", "here"] * 2000 + ["gone"]
    stat_keys = snapshot.digest.read_stat_keys(tmp_path, paths, Deadline.after(60))
    assert list(map(bool, stat_keys)) == [path == "here" for path in paths]
