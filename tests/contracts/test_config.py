"""necro.toml: reading it as editors save it, refusing it helpfully, and writing it."""

import codecs
import re
import sys
import tomllib
from dataclasses import fields

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

from contract_necromancer.necro import limits
from contract_necromancer.necro.contracts.config import Contract, Waiver, parse_config, read_config
from contract_necromancer.necro.errors import BadFile
from contract_necromancer.necro.freeze import config_writer
from support.project import UNITTEST_FILES, Project, config
from support.tools import CHECKOUT

CLEAN = config(says="Café")
SAVED_AS = {
    "BOM": codecs.BOM_UTF8 + CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16 LE": codecs.BOM_UTF16_LE + CLEAN.replace("\n", "\r\n").encode("utf-16-le"),
    "UTF-16 BE": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "comments": "# ours\n" + CLEAN.replace("\n", "  # why\n"),
    "odd spacing": CLEAN.replace(" = ", "\t=   ").replace("\n", " \n\n  ").rstrip(),
    "inline": 'contract = [{files=["tests/**"], run="sh tests/run.sh", says="Café", id="C1"}]',
    "no-break space": CLEAN.replace("sh tests", "sh\xa0tests"),
    "backslashes": CLEAN.replace('"tests/**"', r"'.\tests\**'"),
    "defaults spelt out": CLEAN + 'cwd = "./"\nallow_new = false\npins = []\n',
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_saving_it_another_way_is_not_tampering(shell_project, how):
    shell_project.write({"necro.toml": CLEAN}).freeze().write({"necro.toml": SAVED_AS[how]})
    assert shell_project.check()["verdict"] == "pass"
    assert "same lock as before" in shell_project.chat("freeze")


MISTAKES = [
    (config(fils=["a"]), "contract 1: unknown key 'fils'. Did you mean files?"),
    (config() + config(id="C2", Timeout=5), "contract 2: unknown key 'Timeout'. Did you mean time"),
    (config(**{"allow-new": True}), "Did you mean allow_new?"),
    (config(command="x"), "Did you mean run?"),
    (config(zzz=1), "Known keys: id, run,"),
    (config(sources=["src/**"]), "Move it above the first [[contract]]"),
    ('id = "C1"\nrun = "x"\n', "Put a line [[contract]] above it"),
    (config().replace("contract", "contracts"), "Did you mean contract?"),
    (config().replace("[[contract]]", "[contract]"), "with double brackets"),
    (config() + '[[waiver]]\ntest = ["a"]\n', "waiver 1: unknown key 'test'. Did you mean tests?"),
    (config() + "[[waiver]]\n", "waiver 1: tests must name at least one test"),
    ("contract = [1]", "contract 1: must be a table"),
    ("", "has no [[contract]]"),
    (config() * 2, "two contracts have the id 'C1'"),
    (config(id=1), "contract 1: id must be text"),
    (config(run=" "), "run is missing"),
    (config(run='""'), "run names no program"),
    (config(run=["pytest"]), "run must be text"),
    (config(run="pytest -k 'a"), "run cannot be split into words"),
    (config(run="true && false"), "holds &&, but no shell reads it"),
    (config(run="sh tests/run.sh | tee log"), "holds |"),
    (config(files="tests/**"), "files must be a list of text"),
    (config(files=[""]), "files holds an empty entry"),
    (config(files=["nothing/**"]), "files (`nothing/**`) matches nothing"),
    (config(files=["../other/**"]), "'`../other/**`' leaves the project"),
    (config(files=["tests/../../x"]), "leaves the project"),
    (config(files=["C:\\work\\tests"]), "leaves the project"),
    (config(files=["tests/**", "more\test_a.py"]), "write a path with /"),
    (config().replace("tests/**", "tests\\unit"), "In double quotes, write a path with /"),
    (config().replace('"C1"', "“C1”"), "Write straight quotes"),
    (config().replace("id = ", "id\xa0= "), "no-break space"),
    (config(pins=["../setup.cfg#[a]"]), "pins entry '../setup.cfg#[a]' leaves the project"),
    (config(pins=["a.json#"]), "names no field after #"),
    (config(pins=["a.json#a..b"]), "has a field that cannot be read"),
    (config(pins=["ci.yml#jobs"]), "pin the whole file"),
    (config(cwd="../other"), "cwd '../other' leaves the project"),
    (config(cwd="missing"), "the folder missing does not exist"),
    (config(env=["A=1"]), "env takes names of variables only"),
    (config(timeout="60"), "timeout must be a number of seconds, without quotes"),
    (config(timeout=0), "above zero"),
    (config() + "timeout = nan\n", "above zero"),
    (config(timeout=True), "timeout must be a number"),
    (config(allow_new="yes"), "allow_new must be true or false"),
    (config() + "says = \n", "line 5"),
    (f"```toml\n{config()}```\n", "pasted with its code fence"),
    ("<" * 7 + " HEAD\n" + config(), "has a merge conflict"),
    ((config() + "# café\n").encode("cp1252"), "line 5 is not UTF-8"),
    (config().encode("utf-16-le"), "Save the file as UTF-8"),
]


@pytest.mark.parametrize(("text", "message"), MISTAKES, ids=[message for _, message in MISTAKES])
def test_a_mistake_is_named_and_nothing_is_frozen(shell_project, text, message):
    reply = shell_project.write({"necro.toml": text}).chat("freeze")
    assert message in reply and "necro.toml" in reply
    assert not (shell_project.root / ".necro").exists()


def test_quoted_operators_are_ordinary_words(shell_project):
    shell_project.write({"necro.toml": config("sh -c 'true && sh tests/run.sh' \"a | $b\" \\;")})
    assert shell_project.freeze().check()["verdict"] == "pass"


def test_a_cwd_that_is_a_link_out_of_the_project_is_refused(shell_project, tmp_path):
    shell_project.write({"necro.toml": config("true", cwd="out")}).link("out", tmp_path)
    assert "the cwd of C1 is a link that leaves the project" in shell_project.chat("freeze")


@pytest.mark.parametrize(
    "edit", [{"run": "true"}, {"timeout": 5}, {"outputs": ["tests/**"]}, {"allow_new": True}]
)
def test_a_changed_setting_is_tampering(shell_project, edit):
    answer = shell_project.freeze().write({"necro.toml": config(**edit)}).check()
    assert (answer["verdict"], answer["contracts"][0]["changed"]) == ("tampered", ["necro.toml"])


def test_cwd_env_and_timeout_shape_the_run(tmp_path, monkeypatch):
    script = 'test -f here && test "$WANTED,$UNWANTED,$CI" = 1,, && sleep $(cat here)\n'
    settings = config("sh run.sh", ["app/run.sh"], cwd="app", env=["WANTED"], timeout=2)
    project = Project(tmp_path, {"app/run.sh": script, "app/here": "0", "necro.toml": settings})
    monkeypatch.setenv("WANTED", "1")
    monkeypatch.setenv("UNWANTED", "1")
    assert project.freeze().check()["verdict"] == "pass"
    answer = project.write({"app/here": "600"}).check()
    assert answer["verdict"] == "unchecked" and "did not end within 2 s" in answer["notes"][0]


WORDS = st.text(st.characters(codec="utf-8"))
VALUES = st.recursive(
    WORDS | st.booleans() | st.integers() | st.floats() | st.sampled_from(["tests/**", "a#b"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=5,
)


@given(st.dictionaries(st.sampled_from([field.name for field in fields(Contract)]), VALUES))
def test_any_document_is_refused_or_reads_back_the_same(keys):
    try:
        read = parse_config(tomli_w.dumps({"contract": [{"id": "C1", "run": "x", **keys}]}))
    except BadFile as error:
        assert error.name == "necro.toml"
    else:
        assert parse_config(config_writer.render_new_file(read)) == read


@given(WORDS, st.lists(WORDS), st.booleans(), st.integers(1, 10**8) | st.floats(0.001, 1e8))
def test_the_fallback_writer_means_what_tomli_w_does(text, texts, flag, number):
    values = {"says": text, "files": texts, "allow_new": flag, "timeout": number}
    assert tomllib.loads(config_writer.render_keys_without_tomli_w(values)) == values
    assert tomllib.loads(tomli_w.dumps(values)) == values


def test_a_first_freeze_writes_the_same_file_without_tomli_w(tmp_path, monkeypatch):
    with_it = Project(tmp_path / "a", UNITTEST_FILES).freeze("python3 -m unittest")
    monkeypatch.setitem(sys.modules, "tomli_w", None)
    without = Project(tmp_path / "b", UNITTEST_FILES).freeze("python3 -m unittest")
    assert without.read("necro.toml") == with_it.read("necro.toml")


def test_adding_to_the_users_file_keeps_its_comments_line_endings_and_mode(tax_project):
    theirs = ("# ours\n" + tax_project.read("necro.toml") + "allow_new = false\n").encode()
    path = tax_project.write({"necro.toml": theirs.replace(b"\n", b"\r\n")}).root / "necro.toml"
    path.chmod(0o600)
    tax_project.freeze("--allow-new")
    written = path.read_bytes()
    assert written.startswith(b"# ours\r\n") and written.count(b"\n") == written.count(b"\r\n")
    assert read_config(tax_project.root).contracts[0].allow_new
    assert path.stat().st_mode & 0o777 == 0o600


def list_doc_examples():
    for page in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]:
        blocks = re.findall(r"(?ms)^ *```toml\n(.*?)^ *```", page.read_text())
        yield from (pytest.param(text, id=f"{page.name}-{n}") for n, text in enumerate(blocks, 1))


@pytest.mark.parametrize("example", list(list_doc_examples()))
def test_each_example_in_the_docs_loads(example):
    """An example may show only a waiver, or a few keys of a contract."""
    if "[[contract]]" not in example:
        above = example.startswith("sources")
        example = example + config() if above else config(files=[]).replace("files = []\n", example)
    assert parse_config(example).contracts


def test_the_docs_name_every_key_and_limit():
    page = (CHECKOUT / "docs/necro-toml.md").read_text()
    keys = ["sources", *(field.name for kind in (Contract, Waiver) for field in fields(kind))]
    assert [key for key in keys if f"| `{key}` |" not in page] == []
    sizes = (
        "TOML_OR_INI_CHARS",
        "SETTINGS_BYTES",
        "STORED_BYTES",
        "REPORT_BYTES",
        "KEPT_COPY_BYTES",
    )
    counts = ("NESTING", "COMMAND_CHARS", "CONTRACTS", "PATTERNS", "PATTERN_CHARS")
    figures = [f"{getattr(limits, name) // limits.MIB} MiB" for name in sizes]
    figures += [f"{getattr(limits, name):,}" for name in counts]
    assert [figure for figure in figures if f"| {figure}" not in page] == []
