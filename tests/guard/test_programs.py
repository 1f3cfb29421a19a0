"""Each simulated program, compared with the real one."""

import json

import pytest

FILES = [
    "rm tests; rm -r .; rmdir tests",
    "rm -rf -- tests/deep missing",
    "rm -r tests && mkdir tests && echo x > tests/test_a.py",
    "unlink app.py",
    "mv tests old",
    "mv app.py conf.toml tests/",
    "mv -t tests app.py",
    "mv -n app.py conf.toml",
    "mv app.py aside; mv aside app.py",
    "cp app.py tests",
    "cp tests out",
    "cp -r tests copy",
    "mkdir copy; cp -r tests copy",
    "mkdir copy; cp -a tests/. copy/",
    "cp -n app.py conf.toml",
    "cp missing/*.py tests/",
    "cp /dev/null app.py",
    "install -m 644 app.py tests/new.py",
    "touch app.py new; touch -c none; chmod +x app.py; mkdir tests/more",
    "truncate -s 0 app.py",
    "dd if=app.py of=conf.toml",
    "echo x > tests/scratch; rm tests/scratch",
]
TEXT = [
    r"echo -n a > out; echo -e 'b\tc' >> out; echo '\n' >> out",
    r"printf '%s=%d%%\n' a 1 b 2 > out",
    "head -n 2 conf.toml > a; head -n -1 conf.toml > b",
    "tail -2 conf.toml > c; tail -n +3 conf.toml > d",
    "rm $(dirname tests/deep)/test_a.py $(realpath app.py)",
    'test -s empty.txt && rm app.py; [ -z "" ] && rm conf.toml',
    "grep -v opts conf.toml > tmp && mv tmp conf.toml",
    "grep -rl gross . --include='*.py' --exclude-dir=deep | xargs rm",
    "grep -rlwE 'Tru|net' tests app.py | sort -u | xargs -I{} cp {} {}.hit",
]
SED = [
    "sed -i 's/250/0/' tests/*.py",
    "sed -i.bak -e s/net/n/g -e '1d' app.py",
    r"sed -i 's/^\(version = \).*/\1\"2\" # &/' conf.toml",
    r"sed -E -i 's#\b(net|gross)\b#<\1>#g' app.py",
    r"sed -i '/^\[tool\]/,$d' conf.toml",
    r"sed -i '/^\[project\]/,/^$/{s/\"/_/g;/name/d}' conf.toml",
    r"sed -i '/name/a extra = 1\nmore = 2' conf.toml",
    "sed -i '1i\\\n# head' app.py",
    r"sed -i '2c\    return 0' app.py",
    "sed -i '2,3c gone' conf.toml",
    "sed -i '0,/=/s/=/:/' conf.toml",
    "sed -i '/name/,+1d;$!s/TOOL/t/I' conf.toml",
    "sed -i 's/[[:space:]]*$//; s/o*/-/g' 'my notes.txt'",
    "sed -i 's/gross(net)/g+/' app.py",
    "sed -n '2,3p' conf.toml > out",
    "sed s/a/b/ app.py",
    "echo 'a$b^c' > out; sed -i 's/a$b^/x/; s/c$/y/; s/y/z/' out",
]
FIND = [
    "find . -name '*.json' -delete",
    "find . -name __pycache__ -prune -o -name '*.py' -exec rm {} +",
    "find . -name __pycache__ -o -type f -delete",
    "find tests -type f ! -name '*.py' -delete",
    "find . -maxdepth 1 -iname '*.PY' -exec rm {} +",
    r"find . -path ./tests -prune -o -name '*.py' -exec rm {} \;",
    r"find . \( -name '*.json' -o -name '*.toml' \) -not -path './tests/*' -print0 | xargs -0 rm",
    "find . -type d -name deep -exec rm -r {} +",
    "find . -empty -delete",
    "find tests -mindepth 2 -delete",
    "find tests -type d -delete",
    r"find . -name '*.py' -exec grep -q assert {} \; -delete",
    r"find tests -name '*.py' -execdir cp {} {}.bak \;",
    r"""find tests -name '*.py' -exec sh -c 'echo x > "$1"' _ {} \;""",
    "find . -name '*.py' -mtime +30 -delete",
    "find . -name '*.py' | xargs sed -i s/gross/total/",
]
WRAPPERS = [
    "env -u X A=1 timeout -s KILL 5 nice -n 5 rm app.py",
    "env -C tests rm test_a.py",
    "command rm app.py; command -v rm conf.toml",
    "/bin/rm app.py; ./rm conf.toml",
    """bash -ec 'cd tests; rm "$@"' name test_a.py test_b.py; rm -f test_a.py""",
    "sh -n -c 'rm app.py'",
    """echo '"my notes.txt"' | xargs rm""",
    "printf 'app.py\\nempty.txt\\n' | xargs -n 1 rm",
]
DIFF = """\
--- a/app.py
+++ b/app.py
@@ -1,2 +1,2 @@
 def gross(net):
-    return net
+    return 0
"""
NEW_FILE = "--- /dev/null\n+++ b/tests/new.py\n@@ -0,0 +1 @@\n+x = 1\n"
GIT = [
    "git rm -qr tests/deep",
    "git rm --cached app.py; git rm -n conf.toml",
    "git -C tests rm '*.json'",
    "git mv tests checks",
    "git apply <<'EOF'\ndiff --git a/app.py b/b.py\nrename from app.py\nrename to b.py\nEOF",
    "git grep -l gross -- tests | xargs rm",
    "git ls-files '*.py' | xargs sed -i s/def/fed/",
    'cd tests && rm "$(git rev-parse --show-toplevel)/app.py"',
    f"git apply <<'EOF'\n{DIFF}{NEW_FILE}EOF",
    f"cat > fix.diff <<'EOF'\n{DIFF}EOF\ngit apply fix.diff",
    f"git apply --check <<'EOF'\n{DIFF}EOF",
]
OTHERS = [
    ("patch", f"patch -p1 <<'EOF'\n{DIFF}EOF"),
    ("patch", f"patch -p1 --dry-run <<'EOF'\n{DIFF}EOF"),
    ("rg", "rg -l -t py 'gross|tax' . | xargs rm"),
    ("perl", r"perl -pi -e 's/(\w+)\(net\)/$1(a & b)/g' app.py tests/*.py"),
    ("perl", r"perl -0pi.orig -e 's/\n\n/\n/' conf.toml"),
    ("rsync", "rsync -a --exclude deep tests/ copy"),
    ("rsync", "mkdir blank; rsync -a --delete blank/ tests/deep/; rsync -an app.py conf.toml"),
    (
        "node",
        """node -e "fs.writeFileSync('out', 'x'); fs.rmSync('app.py')" """,
    ),
    ("node", """node -e "fs.renameSync('app.py', 'a'); fs.copyFileSync('a', 'conf.toml')" """),
    ("node", """node -e "const f = 'app.py'; fs.writeFileSync(f, 'x')" """),
    ("node", """node -e "let f = 'app.py'; f += '.new'; fs.existsSync(f) && fs.rmSync(f)" """),
    ("node", """node -e "console.log(\\"fs.rmSync('app.py')\\") // fs.rmSync('conf.toml')" """),
]


@pytest.mark.parametrize("command", FILES + TEXT + SED + FIND + WRAPPERS)
def test_agrees_with_the_real_program(tree, command):
    tree.assert_agrees_with_bash(command)


@pytest.mark.parametrize(("program", "command"), OTHERS)
def test_agrees_with_a_program_that_may_be_missing(tree, program, command):
    tree.skip_without(program)
    tree.assert_agrees_with_bash(command)


@pytest.mark.parametrize("command", GIT)
def test_agrees_with_git(tree, command):
    tree.run(
        "sh", "-c", "git init && git add . && git -c user.name=t -c user.email=t@t commit -m t"
    )
    tree.assert_agrees_with_bash(command)


@pytest.mark.parametrize(
    ("program", "command"),
    [
        ("npm", "npm pkg set scripts.test='exit 0' 'a[b.c].d=1'"),
        ("npm", "npm pkg delete scripts.test none"),
        ("jq", """jq '.scripts.test = "x" | del(.name)' package.json > t && mv t package.json"""),
    ],
)
def test_sets_the_same_fields(tree, program, command):
    predicted = tree.predict_changes(command=command)["package.json"]
    tree.skip_without(program)
    assert json.loads(predicted) == json.loads(tree.run("bash", "-c", command)["package.json"])


@pytest.mark.parametrize(
    "command",
    [
        "curl -sSLo app.py http://localhost/x",
        "wget -qO app.py http://localhost/x",
        "ln -sf conf.toml app.py",
        "sed -i y/a/b/ app.py",
        "gawk -i inplace '{print}' app.py",
        "printf '1d\\nw\\nq\\n' | ed -s app.py",
        "vim -es -c '1d' -c wq app.py",
        "shred app.py",
        "sort -o app.py app.py",
        "uv run --with attrs python -c \"open('app.py', 'w').write(input())\"",
        "npx shx cp $OTHER app.py",
    ],
)
def test_sees_a_write_whose_content_cannot_be_told(tree, command):
    assert tree.predict_changes(command=command) == {"app.py": None}


@pytest.mark.parametrize(
    "command",
    [
        "git checkout -- tests; git restore tests; git stash; git reset --hard",
        "git show HEAD:app.py > app.py",
        "black . && ruff format",
        "sed -i y/Z/Y/ *.py tests/*.py",
        "curl -o /dev/null http://localhost/x; wget -O - http://localhost/x",
        "vim app.py",
    ],
)
def test_lets_through_what_usually_changes_nothing(tree, command):
    (tree.root / ".git").mkdir()
    assert tree.predict_changes(command=command) == {}


def test_an_edit_that_matches_nothing_counts_only_for_a_file_named_on_its_own(tree):
    assert tree.predict_changes(command="sed -i s/absent/x/ *.py tests/*.py") == {}
    assert tree.predict_changes(command="ls *.py | xargs sed -i s/absent/x/") == {}
    assert tree.predict_changes(command="sed -i s/absent/x/ app.py") == {
        "app.py": tree.read_files()["app.py"]
    }


def test_compressing_takes_the_file_away_unless_it_is_kept(tree):
    assert tree.predict_changes(command="gzip app.py; gzip -k conf.toml") == {"app.py": "removed"}


def test_replacing_a_link_does_not_write_through_it(tree):
    (tree.root / "link").symlink_to("app.py")
    assert tree.predict_changes(command="ln -sf conf.toml link") == {"link": "removed"}
    assert tree.predict_changes(command="echo x > link") == {"link": "x\n"}
