"""git looks at a large project's timestamps for us, and lets no edit through."""

import mmap
import os
import shutil
import time

import pytest

from contract_necromancer.necro.system.deadline import Deadline
from contract_necromancer.necro.tree import digest, scanner, snapshot, stat_index
from support.project import Project

ODD_NAMES = ["odd/line\nbreak", "odd/é", "odd/\U0001f600", "odd/:(glob)*", "odd/" + "n" * 200]
FILES = {
    ".gitignore": "spare/\n",
    "src/a.py": "a = 1\n",
    "spare/a.py": "a = 2\n",
    "empty": "",
    **dict.fromkeys(ODD_NAMES, "text"),
    **{f"many/{number}": "text" for number in range(100)},
}


class LargeProject:
    """Each scan is that of a new process, and is compared with one that reads every file."""

    def __init__(self, repo, data, monkeypatch):
        self.repo, self.root = repo, repo.root
        self.index_file = data / "stat-index"
        self._data, self._monkeypatch = data, monkeypatch
        self._last = snapshot.EMPTY_SNAPSHOT
        self.looked_at = []  # by ourselves, in the last scan

    def settle(self):
        time.sleep(1.05)
        self.scan()
        self.scan()
        return self

    def scan(self):
        """Returns the paths that were written since the last scan."""
        read_statuses, self.looked_at = digest.read_statuses, []

        def noting(root, paths, deadline):
            self.looked_at += paths
            return read_statuses(root, paths, deadline)

        with self._monkeypatch.context() as patch:
            patch.setattr(digest, "read_statuses", noting)
            fresh = scanner.ProjectScanner(self.root, self._data)
            now = fresh.take_snapshot(Deadline.after(60))
            fresh.save()
        plain = snapshot.take(self.root, Deadline.after(60))
        assert (now.digests, now.stat_keys) == (plain.digests, plain.stat_keys)
        before, self._last = self._last, now
        return now.list_written_since(before)


@pytest.fixture
def large(tmp_path, monkeypatch):
    monkeypatch.setattr(stat_index, "_WORTH_AN_INDEX", 100)
    monkeypatch.setattr(stat_index, "_SETTLING_NS", 1_020_000_000)
    repo = Project(tmp_path / "repo", FILES)
    (repo.root / "link").symlink_to("src/a.py")
    (repo.root / "many/0").chmod(0o755)
    os.utime(repo.root / "many/1", (2**33, 2**33))
    os.utime(repo.root / "many/6", (time.time() + 3600,) * 2)
    return LargeProject(repo.git_init(), tmp_path / "data", monkeypatch)


def edit_in_secret(file, text="a = 2\n"):
    before = file.stat()
    file.write_text(text)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_of_files_that_nothing_touched_we_look_at_only_the_decoy(large):
    assert large.settle().scan() == []
    assert large.looked_at == [".gitignore"]


def test_an_edit_that_keeps_size_and_mtime_is_seen_whatever_git_is_told(
    large, tmp_path, monkeypatch
):
    settings = "[core]\ntrustctime = false\ncheckStat = minimal\nignoreStat = true\n"
    (tmp_path / "settings").write_text(settings)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "settings"))
    large.repo.git("config", "include.path", str(tmp_path / "settings"))
    large.repo.git("update-index", "--assume-unchanged", "src/a.py")
    large.repo.git("update-index", "--skip-worktree", "many/7")
    large.settle()
    edit_in_secret(large.root / "src/a.py")
    edit_in_secret(large.root / "many/7", "TEXT")
    assert large.scan() == ["many/7", "src/a.py"]
    assert len(large.looked_at) == 3


def test_every_way_to_write_a_file_is_seen(large, tmp_path):
    root = large.root
    os.link(root / "many/2", tmp_path / "twin")
    large.settle()
    edit_in_secret(tmp_path / "twin", "TEXT")
    with open(root / "many/3", "r+b") as file, mmap.mmap(file.fileno(), 0) as memory:
        memory[:1] = b"n"
    (root / "many/4").chmod(0o600)
    (root / "many/5").unlink()
    (root / "link").unlink()
    (root / "link").symlink_to("src/b.py")
    (root / "new").write_text("")
    edit_in_secret(root / ODD_NAMES[0], "TEXT")
    edit_in_secret(root / ".gitignore", "spare/\n")
    written = ["many/2", "many/3", "many/4", "many/5", "link", "new", ODD_NAMES[0], ".gitignore"]
    assert large.scan() == sorted(written)
    assert len(large.looked_at) == len(written)


def test_a_folder_swapped_for_an_old_one_and_back_is_seen_each_time(large):
    def swap():
        (large.root / "src").rename(large.root / "aside")
        (large.root / "spare").rename(large.root / "src")
        (large.root / "aside").rename(large.root / "spare")

    large.settle()
    for _ in range(2):
        swap()
        assert large.scan() == ["src/a.py"]


def test_a_folder_moved_behind_a_link_is_not_read_through(large, tmp_path):
    large.settle()
    (large.root / "src").rename(tmp_path / "elsewhere")
    (large.root / "src").symlink_to(tmp_path / "elsewhere")
    assert large.scan() == ["src", "src/a.py"]


def test_two_edits_within_one_second_are_both_seen(large):
    time.sleep(2.05 - time.time() % 1)
    large.scan()
    edit_in_secret(large.root / "src/a.py", "a = 2\n")
    assert large.scan() == ["src/a.py"]  # this scan writes the index
    edit_in_secret(large.root / "src/a.py", "a = 3\n")
    assert large.scan() == ["src/a.py"]


def test_files_in_a_nested_repository_are_covered_too(large):
    Project(large.root / "nested", {"inner.py": "a = 1\n"}).git_init()
    large.settle().scan()
    assert "nested/inner.py" not in large.looked_at
    edit_in_secret(large.root / "nested/inner.py")
    assert large.scan() == ["nested/inner.py"]


@pytest.mark.parametrize("code", [0, 1])
def test_a_git_that_compares_nothing_is_not_believed(large, tmp_path, monkeypatch, code):
    large.settle()
    wrapper = tmp_path / "bin/git"
    wrapper.parent.mkdir()
    real = shutil.which("git")
    wrapper.write_text(f'#!/bin/sh\ncase "$*" in *diff-files*) exit {code};; esac\n{real} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    edit_in_secret(large.root / "src/a.py")
    assert large.scan() == ["src/a.py"]


def test_a_damaged_index_is_written_anew(large):
    large.settle()
    large.index_file.write_bytes(large.index_file.read_bytes()[:-100])
    edit_in_secret(large.root / "src/a.py")
    assert large.scan() == ["src/a.py"]
    assert large.scan() == []
    assert large.looked_at == [".gitignore", "src/a.py"]


def test_an_index_is_written_anew_once_many_files_have_changed(large):
    large.settle()
    large.repo.write({f"many/{number}": "other" for number in range(50)})
    large.settle().scan()
    assert large.looked_at == [".gitignore"]


def test_an_edit_is_seen_though_the_scan_before_it_was_not_worth_storing(large, monkeypatch):
    monkeypatch.setattr(scanner, "_FILES_STORED_PER_HASH", 20)
    large.settle()
    stored = large.index_file.with_name("snapshot")
    before = stored.read_bytes()
    for text in ("a = 2\n", "a = 1\n"):
        edit_in_secret(large.root / "src/a.py", text)
        assert large.scan() == ["src/a.py"]
    assert stored.read_bytes() == before
    large.repo.write({f"many/{number}": "other" for number in range(6)})
    large.scan()
    assert stored.read_bytes() != before
