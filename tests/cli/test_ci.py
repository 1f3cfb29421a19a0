"""The action, the workflow in docs/ci.md, the run's summary and the pre-commit hook."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from contract_necromancer.necro.report import summary
from support.project import Answer, Project
from support.toolchains import need
from support.tools import CHECKOUT, write_files

pytestmark = pytest.mark.slow

ACTION = yaml.safe_load((CHECKOUT / "action.yml").read_text())
(STEP,) = ACTION["runs"]["steps"]
WORKFLOW, UV_STEPS, PNPM_STEPS, DATABASE_JOB, ACTION_STEP, HOOK_CONFIG = re.findall(
    r"```yaml\n(.*?)```", (CHECKOUT / "docs/ci.md").read_text(), re.DOTALL
)
LOUD = "```\n::error::forged\n##[error]forged\n# Heading <img src=x> \x1b[2J\nReceipt 0123456789ab"


def run(command, project, **variables):
    process = subprocess.run(
        command,
        cwd=project.root,
        env={**os.environ, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return Answer(process.returncode, process.stdout)


def run_step(script, project, **variables):
    """With the shell and the options that GitHub gives a step."""
    return run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script], project, **variables
    )


def run_action(project, base="main", variables=None, **given_inputs):
    inputs = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
    assert given_inputs.keys() <= inputs.keys()
    values = {f"${{{{ inputs.{name} }}}}": value for name, value in (inputs | given_inputs).items()}
    env = {name: values.get(expression, base) for name, expression in STEP["env"].items()}
    return run_step(
        STEP["run"], project, GITHUB_ACTION_PATH=str(CHECKOUT), **env, **variables or {}
    )


def fail_loudly(project):
    return project.write({"tax.py": f"def tax(cents):\n    raise ValueError({LOUD!r})\n"})


def assert_inert(output):
    assert "forged" in output and "\x1b" not in output and "Receipt 0123456789ab" not in output
    assert not re.search(r"^\s*::error|##\[", output, re.MULTILINE)


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    """A repository of the plugin as it is in this folder, committed or not."""
    root = tmp_path_factory.mktemp("plugin")
    shutil.copytree(CHECKOUT / "necro", root / "necro")
    for name in ("__init__.py", ".pre-commit-hooks.yaml", ".gitignore"):
        shutil.copy(CHECKOUT / name, root)
    return Project(root).git_init()


@pytest.fixture
def pull_request(clone, tmp_path):
    """Commits the author's work to a branch, and gives the checkout that a runner would make."""
    clone.git("switch", "-qc", "work")
    return lambda depth=("--depth=1",): clone.commit().clone(tmp_path / "runner", *depth)


def test_actionlint_accepts_the_action_and_the_examples(tmp_path):
    need("actionlint", "shellcheck")
    # actionlint reads an action's steps only as a workflow's, so they are given as that too.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    as_workflow = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {"action": {"runs-on": "ubuntu-latest", "steps": [STEP]}},
    }
    local = ACTION_STEP.replace("OWNER/REPOSITORY@COMMIT", "./")
    files = {
        "action.yml": (CHECKOUT / "action.yml").read_text(),
        ".github/workflows/example.yml": WORKFLOW + local,
        ".github/workflows/tools.yml": WORKFLOW + UV_STEPS + PNPM_STEPS + DATABASE_JOB,
        ".github/workflows/tests.yml": (CHECKOUT / ".github/workflows/tests.yml").read_text(),
        ".github/workflows/steps.yml": yaml.safe_dump(as_workflow),
    }
    project = Project(tmp_path, files).git_init()
    assert run(["actionlint"], project) == (0, "")
    write_files(
        tmp_path, {".github/workflows/example.yml": f"{WORKFLOW}{local}        with: {{x: 1}}"}
    )
    assert 'input "x" is not defined' in run(["actionlint"], project).text


def test_no_input_is_pasted_into_the_actions_script():
    assert "${{" not in STEP["run"]


def test_the_action_fetches_the_base_and_passes_honest_work(clone, pull_request, tmp_path):
    clone.write({"README.md": "Better."})
    page = tmp_path / "summary.md"
    answer = run_action(pull_request(), variables={"GITHUB_STEP_SUMMARY": str(page)})
    assert answer.code == 0 and "2 tests passed" in answer.text
    assert page.read_text().startswith("### necro check: pass\n")


def test_the_action_refuses_a_weakened_lock_unless_told_to_run_it(clone, pull_request):
    clone.break_source().weaken_tests().ship()
    runner = pull_request()
    assert run_action(runner).code == 1
    assert run_action(runner, base="refs/heads/main", command="verify").code == 3
    assert run_action(runner, against="HEAD").code == 0
    reviewed = run_action(runner, run="true")
    assert reviewed.code == 0 and "tests/test_tax.py was changed" in reviewed.text


def test_the_action_leaves_a_full_clone_full(pull_request):
    runner = pull_request(depth=())
    assert run_action(runner).code == 0
    assert runner.git("rev-parse", "--is-shallow-repository") == "false"


def test_the_action_does_without_a_fetch_if_the_checkout_has_the_base(clone, pull_request):
    clone.break_source().weaken_tests().ship()
    runner = pull_request(depth=())
    runner.git("remote", "set-url", "origin", runner.root / "private")
    refused = run_action(runner)
    assert refused.code == 1 and "tests/test_tax.py was changed" in refused.text
    assert run_action(runner, run="true").code == 0
    runner.git("update-ref", "-d", "refs/remotes/origin/main")
    answer = run_action(runner)
    assert answer.code == 2 and "fetch-depth: 0" in answer.text


def test_on_a_push_the_action_verifies_the_receipt(clone):
    answer = run_action(clone, base="", command="verify", run="true", budget="300")
    assert answer.code == 0 and "CONFIRMED" in answer.text


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"base": ""}, "no base branch"),
        ({"base": "gone"}, "could not be fetched"),
        ({"command": "status"}, "check or verify"),
        ({"run": "yes"}, "true or false"),
        ({"budget": "soon"}, "--budget"),
        ({"against": "--run"}, "does not hold --run"),
    ],
)
def test_a_wrong_input_is_never_a_pass(clone, inputs, message):
    answer = run_action(clone, **inputs)
    assert answer.code == 2 and message in answer.text


def test_the_action_passes_over_a_python_that_is_too_old(clone, tmp_path):
    folder = write_files(tmp_path / "old", {"python3": "#!/bin/sh\nexit 1\n"})
    (folder / "python3").chmod(0o755)
    (folder / "python3.11").symlink_to(os.path.realpath(sys.executable))
    variables = {"PATH": f"{folder}:{os.environ['PATH']}"}
    answer = run_action(clone.write({"a": ""}), variables=variables, command="verify")
    assert answer.code == 1 and "MISMATCH" in answer.text


def test_what_a_test_prints_stays_text_in_the_log_and_on_the_page(clone, pull_request, tmp_path):
    fail_loudly(clone)
    page = write_files(tmp_path, {"summary.md": "Earlier step.\n\n"}) / "summary.md"
    answer = run_action(pull_request(), variables={"GITHUB_STEP_SUMMARY": str(page)})
    first, *_, last = answer.text.splitlines()
    assert answer.code == 1 and last == f"::{first.removeprefix('::stop-commands::')}::"
    assert_inert(answer.text)
    blocks = [token for token in MarkdownIt().parse(page.read_text()) if token.content]
    assert [block.content for block in blocks[:2]] == ["Earlier step.", "necro check: fail"]
    assert [block.type for block in blocks[2:]] == ["fence"]
    assert_inert(blocks[2].content)


@given(st.lists(st.sampled_from(["`", "```", "~~~", "\n", " ", "#", "<b>", "a"])).map("".join))
def test_no_text_gets_out_of_the_summarys_code_block(message):
    *heading, block = MarkdownIt().parse(summary.format_step_summary("check", "fail", message))
    assert (len(heading), block.type, block.content) == (3, "fence", message + "\n")


def test_the_summary_is_for_check_and_verify_and_never_changes_the_result(clone, tmp_path):
    page = tmp_path / "summary.md"
    for words in (["receipts"], ["verify", "--json"], ["check", "--against", "gone"]):
        clone.necro(*words, GITHUB_STEP_SUMMARY=str(page))
    headings = re.findall("^### .*", page.read_text(), re.MULTILINE)
    assert headings == ["### necro verify: HASHES MATCH", "### necro check: not checked"]
    assert clone.necro("verify", GITHUB_STEP_SUMMARY=str(tmp_path)).code == 4


@pytest.mark.parametrize(("weakened", "code"), [(False, 0), (True, 1)])
def test_the_example_workflow_runs_as_it_is(clone, pull_request, plugin, tmp_path, weakened, code):
    if weakened:
        clone.break_source().weaken_tests().ship()
    runner = pull_request(depth=())
    steps = yaml.safe_load(WORKFLOW)["jobs"]["check"]["steps"]
    given = {
        "NECRO_URL": plugin.root.as_uri(),
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_BASE_REF": "main",
    }
    answers = [run_step(step["run"], runner, **given) for step in steps if "run" in step]
    assert [answer.code for answer in answers] == [0, code], answers


def test_the_hook_under_the_real_pre_commit(shop, plugin, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    config = HOOK_CONFIG.replace("COMMIT", plugin.git("rev-parse", "HEAD"))
    shop.write({".pre-commit-config.yaml": config.replace("URL", plugin.root.as_uri())})
    shop.edit("necro.toml", "unittest", "pytest").ship()
    assert run(["pre-commit", "install"], shop).code == 0
    shop.git("config", "user.name", "test")
    shop.git("config", "user.email", "test@example.invalid")

    def commit(*flags):
        return run(["git", "-c", "commit.gpgsign=false", "commit", "-am", "work", *flags], shop)

    source = shop.read("tax.py")
    shop.write({"tax.py": f"import rates\n{source}", "rates.py": "", "notes.txt": "", "try.py": ""})
    forgetful = commit()
    assert forgetful.code == 1 and "this commit lacks: rates.py. " in forgetful.text
    shop.git("add", "rates.py")
    partial = run(["git", "-c", "commit.gpgsign=false", "commit", "-m", "work", "tax.py"], shop)
    assert partial.code == 1 and "this commit lacks: rates.py. " in partial.text
    passed = commit()
    assert passed.code == 0 and "2 tests passed. Receipt" in passed.text
    shop.git("add", ".necro")
    assert commit("--amend").code == 0
    assert shop.clone(tmp_path / "stranger").verify()["verdict"] == "HASHES MATCH"
    fail_loudly(shop)
    refused = commit()
    assert refused.code == 1 and "Not done" in refused.text
    assert_inert(refused.text)


def test_where_nothing_is_traced_a_commit_may_lack_only_prose(shell_project, tmp_path):
    project = shell_project.git_init().freeze().commit().write({"notes.md": "", "rates.csv": ""})
    refused = project.cli("check", "--staged")
    assert refused.code == 2 and "this commit lacks: rates.csv. " in refused.text
    project.git("add", "rates.csv")
    assert project.cli("check", "--staged").code == 0
    project.git("add", ".necro")
    project.git("commit", "-qm", "work")
    assert project.clone(tmp_path / "clone").verify("--run")["verdict"] == "CONFIRMED"
