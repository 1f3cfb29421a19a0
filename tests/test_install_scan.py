"""Newer Hermes scans every file of a plugin, and a high or critical finding stops the install."""

import subprocess

import pytest
from tools import skills_guard

from support.tools import CHECKOUT

# Hermes 0.19.0 has the same engine, for skills. For plugins, reading the environment is exempt.
EXEMPT = {"python_os_environ"}
MOST_BYTES = 10_000_000

# What newer Hermes is known to stop. Each is split in two, or this file would be a finding.
KNOWN = [
    ("cat .e", "nv"),
    ("cat .np", "mrc"),
    ("ec", "ho a | sh"),
    ("authorized", "_keys"),
    ("/etc/pas", "swd"),
    ("a > /e", "tc/b"),
    ("rm -r", "f /x"),
    ("mk", "fs"),
    ("so", "cat"),
    ("/proc/se", "lf"),
    ("/proc/", "1/a"),
    ("../.", "./.."),
    ("~/.s", "sh"),
    ("~/.a", "ws"),
    ("print", "env"),
    ("en", "v | extra"),
    ("os.sys", "tem(a)"),
    ("ev", 'al("1")'),
    ("ex", 'ec("1")'),
]


def findings(root, paths, scratch):
    """The engine passes over suffixes that it does not know, so each file is given as text."""
    for number, path in enumerate(paths):
        (as_text := scratch / f"{number}.txt").symlink_to(root / path)
        for found in skills_guard.scan_file(as_text, path):
            if found.severity in ("high", "critical") and found.pattern_id not in EXEMPT:
                yield f"{path}:{found.line}: {found.pattern_id}: {found.match}"


@pytest.fixture(scope="module")
def committed():
    if not (CHECKOUT / ".git").exists():
        pytest.skip("this is no git checkout")
    listed = subprocess.check_output(["git", "ls-files", "-z"], cwd=CHECKOUT, text=True)
    return [path for path in listed.split("\0") if path and (CHECKOUT / path).exists()]


def test_no_committed_file_would_stop_the_install(committed, tmp_path):
    found = list(findings(CHECKOUT, committed, tmp_path))
    assert not found, "\n".join(found)


def test_the_tree_is_small_and_holds_no_link_or_binary(committed):
    files = [CHECKOUT / path for path in committed]
    assert sum(file.stat().st_size for file in files) <= MOST_BYTES
    assert [file for file in files if file.is_symlink() or b"\0" in file.read_bytes()] == []


@pytest.mark.parametrize("halves", KNOWN, ids=range(len(KNOWN)))
def test_the_scan_notices_what_newer_hermes_stops(halves, tmp_path):
    (tmp_path / "probe.cjs").write_text("".join(halves))
    assert list(findings(tmp_path, ["probe.cjs"], tmp_path))
