"""Which calls may write at all, and what the guard itself keeps away from."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from contract_necromancer.hooks.hermes.tool_names import translate_call
from contract_necromancer.necro.guard import disk
from contract_necromancer.necro.guard.predict import may_write


@pytest.mark.parametrize(
    "command",
    [
        "ls -la tests/*.py",
        "cd tests && grep -rn 'a > b' . 2>/dev/null | sort | uniq -c | head -5",
        "git --no-pager log --oneline -5; git -C tests status; git diff HEAD 2>&1; git branch -a",
        "sed -n '1,20p' app.py",
        'for f in $(find . -name "*.py"); do wc -l "$f"; done',
        "cat <<'EOF'\n$(rm app.py)\nEOF",
    ],
)
def test_readers_cannot_write(tree, command):
    assert not may_write(translate_call("terminal", {"command": command}, Path.cwd()))
    before = tree.read_files()
    assert tree.run("bash", "-c", command) == before


@pytest.mark.parametrize(
    "command",
    [
        "pytest",
        "./ls",
        "ls > out",
        "ls >& out",
        "ls 2> $LOG",
        "{ ls; } >> out",
        "echo $(make)",
        "echo ${x:-$(make)} $((1 + $(make)))",
        "cat <<EOF\n`make`\nEOF",
        "diff <(make) a",
        "find . -delete",
        "find . $ACTION",
        "sed -i 1p a",
        "sed -n '1w out' a",
        "sort -uo a a",
        "uniq a b",
        "git checkout .",
        "git diff --output=a",
        "git -c core.pager=make log",
        "git stash",
        "GIT_EXTERNAL_DIFF=make git diff",
        "ls() { make; }",
        "ls 'never closed",
    ],
)
def test_any_other_command_may_write(command):
    assert may_write(translate_call("terminal", {"command": command}, Path.cwd()))


def test_only_known_tools_are_readers():
    assert not any(
        may_write(translate_call(tool, {}, Path.cwd()))
        for tool in ("read_file", "search_files", "todo")
    )
    assert all(
        may_write(translate_call(tool, {}, Path.cwd()))
        for tool in ("terminal", "execute_code", "mcp_files_save")
    )


def test_never_opens_a_credential_a_pipe_or_a_huge_file(tree, monkeypatch):
    (tree.root / "server.pem").write_text("private")
    (tree.root / "link").symlink_to("server.pem")
    os.mkfifo(tree.root / "pipe")
    (tree.root / "huge").write_bytes(b"x" * (disk.FILE_BYTES + 1))
    opened = []
    real_open = os.open

    def record_open(path, *args):
        opened.append(path.name)
        return real_open(path, *args)

    monkeypatch.setattr(os, "open", record_open)
    changes = tree.predict_changes(
        command="cp server.pem a; cp link b; cp pipe c; cp huge d; cp app.py e"
    )
    assert [name for name, content in changes.items() if content is None] == ["a", "b", "c", "d"]
    assert tree.predict_changes("write_file", path="server.pem", content="private")
    assert set(opened) == {"huge", "app.py"}  # the first only to learn its size


def test_an_ordinary_command_lists_no_folder(tree, monkeypatch):
    monkeypatch.setattr(os, "scandir", lambda path: pytest.fail(f"listed {path}"))
    command = "pytest tests/*.py | tail; grep -rl x . | head; find . -name '*.py' | wc -l; ls *"
    command += "; find . -name '*.pyc' -delete -o -name __pycache__ -exec rm -r {} +"
    assert tree.predict_changes(command=command) == {}


def test_importing_the_guard_loads_no_reader_and_no_runner():
    code = (
        "import sys\nfrom contract_necromancer.necro.guard import places, predict\n"
        "print(*(name.rpartition('necro.')[2] for name in sys.modules))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "guard.predict" in loaded
    slow_to_load = {"guard.shell", "guard.python", "system.documents", "runners", "subprocess"}
    assert not slow_to_load & set(loaded)
