"""The user's own run is the reference: we never pass while the same command fails for them."""

import pytest

from support.project import Project, config
from support.tools import write_files

TEST = """\
import os
import unittest
import warnings


class Fare(unittest.TestCase):
    def test_short(self):
        pass

    {decorator}
    def test_long(self):
        {body}
"""


def build_project(folder, decorator="", body="self.fail()"):
    files = {"tests/__init__.py": "", "necro.toml": config("python3 -m unittest")}
    return Project(folder, {**files, "tests/test_a.py": TEST.format(**locals())})


@pytest.mark.parametrize(
    "condition",
    ["os.environ.get('CI')", "'NO_COLOR' in os.environ", "os.environ.get('TERM') == 'dumb'"],
)
def test_a_red_test_is_not_skipped_by_a_variable_of_ours(tmp_path, monkeypatch, condition):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    project = build_project(tmp_path, f"@unittest.skipIf({condition}, 'slow')").freeze()
    assert project.check()["verdict"] == "fail"


def test_a_variable_that_decides_a_skip_is_passed_though_necro_toml_lacks_it(tmp_path, monkeypatch):
    monkeypatch.setenv("RUN_SLOW", "1")
    project = build_project(tmp_path, "@unittest.skipUnless(os.environ.get('RUN_SLOW'), 'slow')")
    assert "Variables passed: RUN_SLOW." in project.chat("freeze")
    assert project.check()["verdict"] == "fail"


def test_another_variable_that_necro_toml_lacks_is_named_and_not_passed(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_DATABASE", "live")
    reply = build_project(tmp_path, body="assert 'SHOP_DATABASE' not in os.environ").chat("freeze")
    assert "2 pass, 0 fail" in reply and "but not passed: SHOP_DATABASE." in reply


def test_a_toolchain_setting_counts_even_if_it_was_made_after_the_freeze(tmp_path, monkeypatch):
    project = build_project(tmp_path, body="warnings.warn('old', DeprecationWarning)").freeze()
    assert project.check()["verdict"] == "pass"
    monkeypatch.setenv("PYTHONWARNINGS", "error")
    assert project.check()["verdict"] == "fail"


def test_a_lock_cannot_name_a_secret_behind_the_back_of_necro_toml(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "hunter2")
    project = build_project(tmp_path, body="self.assertNotIn('SHOP_API_KEY', os.environ)").freeze()
    lock = project.read(".necro/lock.json")
    assert '"variables": []' in lock
    project.write({".necro/lock.json": lock.replace('bles": []', 'bles": ["SHOP_API_KEY"]')})
    assert project.check("--run")["verdict"] == "pass"


def test_a_password_reaches_neither_the_tests_nor_a_file_and_the_reply_points_to_env(
    tmp_path, monkeypatch, private_home
):
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hunter2@proxy.invalid")
    monkeypatch.setenv("SHOP_DB", "postgres://me:hunter2@db.invalid/shop")
    body = "assert 'hunter2' not in str(os.environ) + os.environ.get('SHOP_DB', '')"
    project = build_project(tmp_path, body=body).remove("necro.toml")
    reply = project.chat("freeze")
    assert (
        "2 pass, 0 fail" in reply and "HTTPS_PROXY, SHOP_DB" in reply and "add it to env" in reply
    )
    assert project.check()["verdict"] == "pass"
    stored = [path for top in (tmp_path, private_home) for path in top.rglob("*") if path.is_file()]
    assert not [path for path in stored if b"me:hunter2" in path.read_bytes()]


def test_a_failure_names_the_variable_that_it_lacked(shell_project, tmp_path, monkeypatch):
    script = 'test -z "$CI" || : "${SHOP_DB:?}"\n'
    shell_project.write({"tests/run.sh": script}).freeze().check()
    for name in ("CI", "SHOP_DB", "SHOP_OTHER"):
        monkeypatch.setenv(name, "1")
    for command in ("verify", "check"):
        reply = shell_project.cli(command).text
        assert "SHOP_DB. If the tests need one, add it to env" in reply
        assert "SHOP_OTHER" not in reply


def test_a_test_tool_that_only_pythonpath_offers_is_found(tmp_path, monkeypatch):
    packages = write_files(tmp_path / "store/site-packages", {"offered.py": ""})
    monkeypatch.setenv("PYTHONPATH", str(packages))
    project = build_project(tmp_path / "project", body="import offered").freeze()
    assert project.check()["contracts"][0]["passed"] == 2
