"""Two branches that froze different test files merge, with git's own machinery."""

import random

import pytest

from contract_necromancer.necro.contracts import lock
from contract_necromancer.necro.contracts.config import parse_config
from contract_necromancer.necro.contracts.entries import BaselineRun, FrozenFiles
from contract_necromancer.necro.errors import BadFile
from contract_necromancer.necro.tree.digest import hash_bytes
from support.project import Project, config

CONFIG = parse_config(config())
NAMES = [f"tests/test_{letter}.py" for letter in "abcdef"]


def build_lock(versions):
    files = {path: hash_bytes(f"{path} {version}".encode()) for path, version in versions.items()}
    tests = {f"{path}::test_{version}": 1 for path, version in versions.items()}
    return lock.build(CONFIG, [(FrozenFiles(files), BaselineRun(("pytest",), tests=tests))])


def merge(folder, base, ours, theirs):
    project = Project(folder, {lock.FILE: build_lock(base).data})
    lock.write_attributes(project.root)
    project.git_init().git("checkout", "-qb", "theirs")
    project.write({lock.FILE: build_lock(theirs).data}).commit().git("checkout", "-q", "main")
    project.write({lock.FILE: build_lock(ours).data}).commit().git("merge", "--no-edit", "theirs")
    return lock.parse(lock.read_data(project.root))


def apply(base, edits):
    return {path: version for path, version in (base | edits).items() if version}


@pytest.mark.parametrize("seed", range(25))
def test_the_merged_lock_is_the_one_that_a_freeze_would_make(tmp_path, seed):
    randomness = random.Random(seed)
    base = dict.fromkeys(randomness.sample(NAMES, randomness.randint(1, 5)), 1)
    touched = randomness.sample(NAMES, 4)
    ours, theirs = dict.fromkeys(touched[:2], 2), dict.fromkeys(touched[2:], 3)
    merged = merge(tmp_path, base, apply(base, ours), apply(base, theirs))
    assert merged.contracts == build_lock(apply(base, ours | theirs)).contracts


@pytest.mark.parametrize("other", [{NAMES[0]: 2}, {NAMES[2]: 2}, {NAMES[3]: 0}])
def test_a_file_may_be_removed_beside_another_branchs_change(tmp_path, other):
    base = dict.fromkeys(NAMES[:4], 1)
    merged = merge(tmp_path, base, apply(base, {NAMES[1]: 0}), apply(base, other))
    assert merged.contracts == build_lock(apply(base, {NAMES[1]: 0} | other)).contracts


def test_neighbours_that_were_both_removed_come_back_so_the_lock_asks_for_no_less(tmp_path):
    base = dict.fromkeys(NAMES[:4], 1)
    merged = merge(tmp_path, base, apply(base, {NAMES[1]: 0}), apply(base, {NAMES[2]: 0}))
    assert merged.full_files.keys() >= {NAMES[0], NAMES[3]}


def test_two_versions_of_one_file_never_merge_into_a_lock_that_opens(tmp_path):
    with pytest.raises(BadFile):
        merge(tmp_path, {NAMES[0]: 1}, {NAMES[0]: 2}, {NAMES[0]: 3})
