import pytest

from support.proposals import PYTEST, Proposed


def propose_variables(root, monkeypatch, name, files):
    monkeypatch.setenv(name, "1")
    proposed = Proposed(root, {"tests/test_a.py": PYTEST, **files})
    return proposed.best[0].env, proposed.proposal.suggested_env


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("db.py", "os.environ['SHOP_DB']"),
        ("db.py", "class S(BaseSettings):\n    shop_db: str\n"),
        ("db.ts", "process.env.SHOP_DB"),
        ("db.js", "const { A, SHOP_DB } = process.env"),
        ("db.go", 'os.Getenv("SHOP_DB")'),
        ("db.sh", "psql ${SHOP_DB}"),
    ],
)
def test_one_that_is_set_and_named_is_passed(tmp_path, monkeypatch, path, code):
    assert propose_variables(tmp_path, monkeypatch, "SHOP_DB", {path: code}) == (("SHOP_DB",), ())


@pytest.mark.parametrize(
    "files",
    [{"a.py": "'SHOP_DB_2'"}, {"a.py": "# SHOP_DB"}, {"a.md": "'SHOP_DB'"}, {".env": "A=$SHOP_DB"}],
)
def test_one_that_no_code_names_is_not(tmp_path, monkeypatch, files):
    assert propose_variables(tmp_path, monkeypatch, "SHOP_DB", files) == ((), ())


@pytest.mark.parametrize(
    "name",
    ["FORCE_COLOR", "PYTEST_ADDOPTS", "NODE_OPTIONS", "PWD", "HERMES_X", "NECRO_X", "TZ", "CI"],
)
def test_those_of_the_terminal_and_the_runners_are_not(tmp_path, monkeypatch, name):
    assert propose_variables(tmp_path, monkeypatch, name, {"a.py": repr(name)}) == ((), ())


@pytest.mark.parametrize("name", ["SHOP_API_KEY", "GITHUB_TOKEN", "DB_PASS"])
def test_one_named_like_a_secret_is_only_suggested(tmp_path, monkeypatch, name):
    assert propose_variables(tmp_path, monkeypatch, name, {"a.py": repr(name)}) == ((), (name,))


def test_one_that_django_reads_is_passed(tmp_path, monkeypatch):
    name = "DJANGO_SETTINGS_MODULE"
    assert propose_variables(tmp_path, monkeypatch, name, {"a.py": "import django"}) == (
        (name,),
        (),
    )


def test_one_from_hermes_is_only_suggested(tmp_path, monkeypatch, private_home):
    (private_home / ".env").write_text("export SHOP_DB=1\n")
    assert propose_variables(tmp_path, monkeypatch, "SHOP_DB", {"a.py": "'SHOP_DB'"}) == (
        (),
        ("SHOP_DB",),
    )
