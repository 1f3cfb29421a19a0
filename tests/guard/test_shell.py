"""Shell syntax. Each command is also run in bash, and both must leave the same files."""

import pytest

QUOTING = [
    r"""echo 'a $b' "c \" \$ \x" d\ e '' > out""",
    r"""rm my\ notes.txt 'app'".py" """,
    r"""printf %s $'a\tb\n\x41' > out""",
    "rm \\\n  app.py # empty.txt",
    "echo a#b 'rm app.py' > out",
    """echo "it's" > "new file" """,
]
REDIRECTIONS = [
    "> app.py",
    ">out echo first",
    "echo x>>app.py",
    "echo x >| app.py",
    "echo x 1> out 2>&1",
    "echo x > /dev/null 2>&1; echo y >&2",
    "cat < app.py > out",
    "cat <<< 'one line' > out",
    "{ echo a; echo b; } > out",
    "(echo a; cat app.py) >> conf.toml",
    "echo a > tests",
    "[[ a > app.py ]]; (( 1 > 2 )); echo $((1 > 2))",
]
DOCUMENTS = [
    "cat > out <<'EOF'\n$x `rm app.py`\nEOF\nrm empty.txt",
    'x=1; cat <<EOF > out\n$x "q" \\$y \\"\n$(echo z)\nEOF',
    "cat <<-EOF >> app.py\n\tindented\n\tEOF",
    "cat <<A > a; cat <<B > b\n1\nA\n2\nB",
    "cat <<EOF | tee -a app.py out\nline\nEOF",
    "cat > out <<EOF && rm app.py\nrm conf.toml\nEOF",
    "x=$(cat <<'EOF'\nit's (odd\nEOF\n); echo \"$x\" > out",
    "bash <<'EOF'\ncd tests\nrm test_a.py\nEOF",
]
FOLDERS = [
    "cd tests && rm test_a.py",
    "cd tests; cd deep; cd -; rm test_b.py",
    "(cd tests); rm -f test_a.py app.py",
    "cd tests | true; rm -f test_a.py",
    "cd tests && true & wait; rm -f test_a.py",
    "pushd tests >/dev/null; rm test_a.py; popd; rm app.py",
    "cd tests/deep && rm ../test_a.py",
    "mkdir -p a/b && cd a/b && echo x > c",
    "cd missing && rm app.py",
    'rm "$PWD/app.py" $(pwd)/empty.txt `pwd`/conf.toml',
    "cd tests || exit 1; rm test_a.py",
]
EXPANSIONS = [
    "rm tests/*.py",
    "rm -f 'tests/*.py' tests/*.none",
    "rm -r *",
    "rm tests/test_[!a].py tests/*/*.jso?",
    "rm -r */",
    "rm tests/test_{a,b}.py",
    "cp app.py{,.bak}; touch n{1..3}",
    "d=tests; rm $d/test_a.py ${d}/test_b.py",
    "export f='app.py empty.txt'; rm $f",
    "f='app.py empty.txt'; rm -f \"$f\"",
    'f=tests/test_a.py; echo ${f%.py} ${f##*/} ${f#*_} ${f%%t*} ${f/_a/_c} "${f:-x}" > out',
    'a=(app.py "my notes.txt"); rm "${a[@]}"',
    "f=app; f+=.py; rm $f",
    "f=app.py; f=empty.txt true; rm $f",
    "echo $(rm app.py)",
    "unknown-program $(rm app.py) <(rm empty.txt)",
    "rm $(ls tests/*.py)",
]
CONTROL = [
    "true || rm app.py; false && rm conf.toml; false || rm empty.txt",
    "! true || rm app.py",
    "grep -q tool conf.toml || echo '[tool]' >> conf.toml",
    "if ! grep -qF 'net' app.py; then rm app.py; fi",
    "unknown-program && exit; rm app.py",
    "[ -f app.py ] || echo x > app.py",
    "if [ -d tests ]; then rm app.py; else rm conf.toml; fi",
    "if [ -e none ]; then rm app.py; elif [[ -f app.py ]]; then rm conf.toml; fi",
    'for f in tests/*.py; do mv "$f" "$f.off"; done',
    "for f in a b\ndo\n echo $f\ndone > out",
    'for f in *.py tests/*.py; do case $f in tests/*) continue;; esac; rm "$f"; done',
    'for f in *.py tests/*.py; do grep -q gross "$f" && rm "$f"; done',
    'for f in *.py tests/*.py; do [[ $f == *test* ]] && continue; rm "$f"; done',
    'for f in tests/*.py; do cp $f "copy_$(basename $f .py)"; done',
    'ls tests/*.py | while IFS= read -r f; do rm "$f"; done',
    "while read f; do rm $f; done < <(echo app.py)",
    'drop() { rm "$1"; }; drop app.py',
    "function unused { rm app.py; }",
    "rm app.py; exit; rm conf.toml",
    "rm app.py\necho 'never closed",
    "eval 'rm app.py'",
    "time rm app.py",
]


@pytest.mark.parametrize(
    "command", QUOTING + REDIRECTIONS + DOCUMENTS + FOLDERS + EXPANSIONS + CONTROL
)
def test_agrees_with_bash(tree, command):
    tree.assert_agrees_with_bash(command)


@pytest.mark.parametrize(
    "command",
    [
        'rm "$SET_EARLIER"/app.py',
        "cd $(mktemp -d) && rm -r tests",
        "if probe; then cd tests; fi; rm app.py",
        "f=app.py; probe || f=other; rm $f",
        'for f in *.py tests/*.py; do if probe "$f"; then rm "$f"; fi; done',
        'for f in *.py tests/*.py; do probe "$f" || continue; rm "$f"; done',
        "probe | xargs rm",
        "f=app.py; read f; rm $f",
        "f=app.py; while probe; do f=other; done; rm $f",
        "f=app.py; case $(probe) in a) f=other;; esac; rm $f",
    ],
)
def test_reports_nothing_in_doubt(tree, command):
    assert tree.predict_changes(command=command) == {}


def test_a_named_file_counts_under_a_condition_that_cannot_be_told(tree):
    assert tree.predict_changes(command="pytest || rm tests/test_a.py") == {
        "tests/test_a.py": "removed"
    }


def test_content_from_an_unknown_source_is_none(tree):
    changes = tree.predict_changes(command='pytest > a 2> b; echo "$OTHER" >> conf.toml')
    assert changes == {"a": None, "b": None, "conf.toml": None}


def test_tilde_is_the_home_folder(tree, monkeypatch):
    monkeypatch.setenv("HOME", str(tree.root / "tests"))
    changes = tree.predict_changes(command="rm ~/test_a.py $HOME/test_b.py '~'/deep/data.json")
    assert changes == {"tests/test_a.py": "removed", "tests/test_b.py": "removed"}


def test_workdir_is_where_the_command_starts(tree):
    assert tree.predict_changes(command="rm test_a.py", workdir="tests") == {
        "tests/test_a.py": "removed"
    }


@pytest.mark.parametrize("data", ["rm app.py\n", "import os; os.remove('app.py')"])
def test_input_to_a_background_process_is_read(tree, data):
    assert tree.predict_changes("process", action="submit", data=data) == {"app.py": "removed"}
    assert tree.predict_changes("process", action="poll", data=data) == {}
