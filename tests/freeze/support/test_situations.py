"""Small projects whose tests rest on files outside the test folders.

Each case in the TOML files beside this one is written, committed and frozen. Its keys:

    files    path -> text
    like     the name of an earlier case, whose `files` this one starts from
    freeze   what is typed after /necro freeze
    support  all that the freeze must hold beyond the tests, and name in its reply
    honest   files to write, which must get a receipt
    remark   the path that the honest change gets a remark on; otherwise it gets none
    wrong    files to write, which must get no receipt
    about    where given, the wrong change may pass, with a remark on this path
"""

import tomllib
from pathlib import Path

import pytest

from contract_necromancer.necro.state import trust
from support.node import link_runners
from support.project import Project

pytestmark = pytest.mark.slow

CASES = {
    case["name"]: case
    for file in sorted(Path(__file__).parent.glob("*.toml"))
    for case in tomllib.loads(file.read_text())["case"]
}


def list_files(case):
    inherited = list_files(CASES[case["like"]]) if "like" in case else {}
    return {".gitignore": "__pycache__/\nnode_modules\n", **inherited, **case.get("files", {})}


def check_with(project, files):
    project.git("reset", "-q", "--hard")
    project.git("clean", "-qfdx", "-e", "node_modules")
    return project.write(files).check()


def list_remarked(result):
    return [remark["path"] for remark in result["remarks"]]


@pytest.mark.parametrize("name", CASES)
def test_honest_work_passes_and_a_weakened_expectation_does_not(name, tmp_path):
    case = CASES[name]
    project = Project(tmp_path / "project", list_files(case))
    if "package.json" in list_files(case):
        link_runners(project.root)
    reply = project.git_init().chat(f"freeze {case.get('freeze', '')}")
    assert "Frozen." in reply, reply
    project.commit()
    (locked,) = trust.load_approved(project.core).lock.contracts
    if "support" in case:
        assert sorted(locked.baseline.support & locked.frozen.files.keys()) == case["support"], (
            reply
        )
        assert [path for path in case["support"] if path not in reply] == []

    honest = check_with(project, case["honest"])
    assert honest["verdict"] == "pass" and honest["receipt"], honest
    assert list_remarked(honest) == ([case["remark"]] if "remark" in case else [])

    if "wrong" in case:
        wrong = check_with(project, case["wrong"])
        assert wrong["receipt"] is None or case.get("about") in list_remarked(wrong), wrong
