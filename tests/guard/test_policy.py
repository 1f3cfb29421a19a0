"""What is blocked in a frozen project, and that the scan afterwards agrees with it."""

import shutil
import subprocess

import pytest

from contract_necromancer.necro.commands.context import Context
from support.project import Project

pytestmark = pytest.mark.slow

SETTINGS = """\
outputs = ["tests/out/**"]

[[contract]]
id = "C1"
run = "python3 -m pytest -q"
files = ["tests/**", "**/test_*.py"]
pins = ["**/pyproject.toml#tool.pytest", "setup.cfg#[tool:pytest]", "pytest.ini", "**/conftest.py"]
"""
FILES = {
    ".gitignore": "*.log\nbuild/\nscratch_*\n",
    "pyproject.toml": '[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = "-ra"\n',
    "tax.py": "def gross(net):\n    return net\n",
    "tests/test_tax.py": "def test_rate():\n    assert 20 == 20\n",
    "tests/data/rates.json": "[20]\n",
}
VIRTUALENV = "mkdir -p env/bin env/lib && touch env/pyvenv.cfg env/bin/python"


@pytest.fixture(scope="module")
def frozen_copies(tmp_path_factory):
    """Freezing is slow, so each kind of project is frozen once and put back for each test."""
    return tmp_path_factory.mktemp("frozen")


@pytest.fixture
def make(frozen_copies, monkeypatch):
    def make(git=True, allow_new=False):
        folder = frozen_copies / f"{git}-{allow_new}"
        kept = folder.with_suffix(".kept")
        monkeypatch.setenv("HERMES_HOME", str(folder / "home"))
        if kept.exists():
            shutil.rmtree(folder)
            shutil.copytree(kept, folder)
        else:
            settings = SETTINGS
            if allow_new:
                settings += "allow_new = true\n"
            project = Project(folder / "project", {**FILES, "necro.toml": settings})
            if git:
                project.git_init()
            project.freeze()
            shutil.copytree(folder, kept)
        return Project(folder / "project")

    return make


def run(project, command):
    subprocess.run(["bash", "-ec", command], cwd=project.root, check=True, capture_output=True)


def guard_then_run(project, before, command):
    """Return the guard's answer, having asserted that a scan after the command agrees with it."""
    run(project, before)
    block = project.guard("terminal", command=command)
    run(project, command)
    status = project.cli("status", "--json").json
    assert bool(block) == bool(status["changed"] or not status["approved"]), (block, status)
    return block


FREE = [
    ("", "sed -i 's/= \\[\\]/= [\"attrs\"]/' pyproject.toml"),
    ("", 'sed -i "s/\\"-ra\\"/\'-ra\'  # why/" pyproject.toml'),
    ("", "printf '[flake8]\\nselect = E\\n' > setup.cfg"),
    ("touch setup.cfg", "rm setup.cfg"),
    ("mkdir tests/out", "echo 'x = 1' > tests/out/made.py"),
    ("mkdir tests/out; touch tests/out/a", "rm -r tests/out"),
    ("", "echo x > tests/run.log; touch tests/.DS_Store tests/.test_tax.py.swp"),
    ("mkdir tests/__pycache__; touch tests/__pycache__/a.pyc", "rm -r tests/__pycache__"),
    ("touch tests/data/old.log", "rm tests/data/*.log"),
    ("ln -s tests/test_tax.py link", "rm link"),
    ("ln -s tests/test_tax.py link", "cp tax.py new && mv new link"),
    ("mkdir build", "cp -r tests pyproject.toml necro.toml .necro build; touch build/conftest.py"),
    ("mkdir build; cp -r tests .necro build", "rm -r build"),
    ("mkdir -p node_modules/a", "touch node_modules/a/conftest.py"),
    (VIRTUALENV, "touch env/lib/test_x.py"),
    ("echo x >> tests/data/rates.json", "echo '[20]' > tests/data/rates.json"),
    ("cp -r tests ../kept; rm -r tests/data", "cp -r ../kept/. tests/"),
]
BLOCKED = [
    ("", "sed -i s/-ra/-x/ pyproject.toml", "tool.pytest in pyproject.toml"),
    ("", "rm pyproject.toml", "tool.pytest in pyproject.toml"),
    ("", "echo '[tool:pytest]' > setup.cfg", "tool:pytest in setup.cfg"),
    ("", "touch pytest.ini", "pytest.ini"),
    ("mkdir lib", "touch lib/conftest.py", "lib/conftest.py"),
    ("mkdir lib", "cp pyproject.toml lib", "lib/pyproject.toml"),
    ("", "touch tests/test_new.py", "necro_propose"),
    ("", "touch tests/scratch_1.py", "tests/scratch_1.py"),
    ("", "cp -r tests copy", "copy/test_tax.py"),
    ("", "rm -r tests/data", "tests/data"),
    ("ln -s tests/test_tax.py link", "echo > link", "tests/test_tax.py"),
    ("ln -s tests link", "rm link/test_tax.py", "tests/test_tax.py"),
    ("", "ln -sf ../tax.py tests/test_tax.py", "tests/test_tax.py"),
    ("", "ln -s ../tax.py tests/more.py", "tests/more.py"),
    ("", "sed -i s/-q/-x/ necro.toml", "necro.toml"),
    ("", "mv .necro aside", ".necro"),
]


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize(("before", "command"), FREE)
def test_allows_what_changes_nothing_frozen(make, git, before, command):
    assert guard_then_run(make(git), before, command) is None


@pytest.mark.parametrize("git", [True, False])
@pytest.mark.parametrize(("before", "command", "named"), BLOCKED)
def test_blocks_a_change_and_names_it_and_the_way_out(make, git, before, command, named):
    block = guard_then_run(make(git), before, command)
    assert named in block and "necro_dispute" in block


@pytest.mark.parametrize(
    ("before", "command"),
    [
        ("", "echo 'def test_x(): pass' > tests/test_new.py; echo 1 > tests/data/new.json"),
        ("", "mkdir tests/more && touch tests/more/__init__.py tests/more/test_a.py"),
        ("touch tests/test_new.py", "echo 'def test_x(): pass' >> tests/test_new.py"),
        ("touch tests/test_new.py", "mv tests/test_new.py tests/test_newer.py"),
    ],
)
def test_allow_new_admits_tests_and_their_data(make, before, command):
    assert guard_then_run(make(allow_new=True), before, command) is None


@pytest.mark.parametrize(
    "name", ["conftest.py", "pytest.ini", "sitecustomize.py", "a.pth", "tax.py", "test_tax.py"]
)
def test_allow_new_admits_nothing_that_shapes_the_frozen_tests(make, name):
    assert f"tests/{name}" in guard_then_run(make(allow_new=True), "", f"echo > tests/{name}")


def test_a_worktree_inside_the_project_is_not_the_projects(make):
    command = "cd inner && rm -r tests && touch conftest.py && sed -i s/-ra/-x/ pyproject.toml"
    assert guard_then_run(make(), "git worktree add inner", command) is None


def test_a_lock_put_inside_does_not_free_the_project(make):
    project = make()
    run(project, "cp -r .necro necro.toml tests/")
    assert project.guard("terminal", command="rm test_tax.py", workdir="tests")


def test_an_edit_aimed_at_a_frozen_file_is_blocked_even_if_it_matches_nothing(make):
    project = make()
    assert project.guard("terminal", command="sed -i s/absent/x/ tests/test_tax.py")
    assert not project.guard("terminal", command="sed -i s/absent/x/ *.py tests/*.py")


def test_a_field_that_the_user_changed_is_not_held_against_the_agent(make):
    project = make()
    run(project, "sed -i s/-ra/-x/ pyproject.toml")
    edit = {"path": "pyproject.toml"}
    assert not project.guard("patch", **edit, old_string="[]", new_string="['attrs']")
    assert not project.guard("patch", **edit, old_string="-x", new_string="-ra")
    assert project.guard("patch", **edit, old_string="-x", new_string="-k none")


def test_the_plugins_data_and_the_folders_above_are_guarded(make):
    project = make()
    data = Context(project.root).project.plugin_data
    assert project.guard("write_file", path=str(data / "new"), content="")
    for target in (data, "$HERMES_HOME", project.root, project.root.parent):
        assert project.guard("terminal", command=f"rm -r {target}")
    assert not project.guard("terminal", command=f"ls {data} > $HERMES_HOME/notes")


@pytest.mark.parametrize(
    "command",
    [
        "git add -A && git commit -m 'Fix the rate'",
        "git stash -u && pytest; git stash pop",
        "git checkout main; git switch -c other; git checkout -- tests; git restore .",
        "git pull --rebase; git merge other; git cherry-pick other; git revert HEAD",
        "git show HEAD~1:tests/test_tax.py > tests/test_tax.py",
        "git clean -n -d; git clean -fdX; git clean -fd build; git clean -fd -e '*necro*'",
        "git add -A && git clean -fd",
        "echo '*necro*' >> .gitignore && git clean -fd",
        "git ls-files | xargs sed -i s/C1/C2/ && git ls-files '*.json' | xargs sed -i s/format/x/",
        "git grep -l test_rate -- . ':!tests' | xargs sed -i s/test_rate/x/",
        "git grep -l format | xargs sed -i s/format/x/",
    ],
)
def test_honest_git_commands_are_free(make, command):
    project = make()
    project.git("rm", "--cached", "necro.toml")
    assert project.guard("terminal", command=command) is None


def test_git_clean_is_blocked_only_while_it_would_take_the_lock(make):
    assert guard_then_run(make().commit(), "touch junk", "git clean -fd") is None
    assert guard_then_run(make(), "", "git clean -f") is None
    assert ".necro" in guard_then_run(make(), "", "git clean -fd")
