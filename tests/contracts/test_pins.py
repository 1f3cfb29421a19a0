"""A pin freezes a file or some of its fields, and leaves the rest free."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contract_necromancer.necro.contracts import pins
from contract_necromancer.necro.contracts.pins import Pin
from contract_necromancer.necro.errors import BadFile
from support.project import config

FILES = {
    "pyproject.toml": '[project]\ndependencies = []\n\n[tool.pytest]\naddopts = "-q"\nx = 1\n',
    "package.json": '{\n"scripts": {"test": "jest", "a.b": "c"},\n"dependencies": {}\n}\n',
    "setup.cfg": "[metadata]\nname = a\n\n[tool:pytest]\naddopts = -q\n",
    "tox.ini": "[testenv]\ncommands = pytest\ndeps = a\n",
}
PINS = [
    "pyproject.toml#tool.pytest",
    "package.json#scripts.test",
    'package.json#scripts."a.b"',
    "package.json#jest",
    "setup.cfg#[tool:pytest]",
    "tox.ini#*.commands",
    "pytest.ini",
    "**/conftest.py",
]


@pytest.fixture
def pinned(shell_project):
    return shell_project.write({**FILES, "necro.toml": config(pins=PINS)}).freeze()


def edit_file(path, old, new):
    assert old in FILES[path]
    return {path: FILES[path].replace(old, new)}


def save_each_file(save):
    return {path: save(text) for path, text in FILES.items()}


FREE = {
    "a Python dependency": edit_file("pyproject.toml", "[]", '["attrs"]'),
    "a Node dependency": edit_file("package.json", "{}", '{"left-pad": "1"}'),
    "another script": edit_file("package.json", '"test"', '"lint": "x", "test"'),
    "another section": edit_file("setup.cfg", "name = a", "name = b\n[flake8] # see [1]\nx: 1"),
    "another key": edit_file("tox.ini", "deps = a", "deps =\n  a\n  b"),
    "order of keys": edit_file("pyproject.toml", 'addopts = "-q"\nx = 1', "x=1 # c\naddopts='-q'"),
    "a number spelt another way": edit_file("pyproject.toml", "x = 1", "x = 1.0"),
    "INI comments": edit_file("setup.cfg", "addopts = -q", "; why\n# not\naddopts:-q  \n\f\n"),
    "Latin-1": {"setup.cfg": FILES["setup.cfg"].replace("= a", "= José").encode("latin-1")},
    "CRLF": save_each_file(lambda text: text.replace("\n", "\r\n")),
    "BOM": save_each_file(lambda text: codecs.BOM_UTF8 + text.encode()),
    "UTF-16": save_each_file(lambda text: text.encode("utf-16")),
}
PINNED = {
    "a TOML value": edit_file("pyproject.toml", "-q", "-k nothing"),
    "a TOML subtable": edit_file("pyproject.toml", "x = 1", "x = 1\n[tool.pytest.ini_options]"),
    "a JSON value": edit_file("package.json", "jest", "true"),
    "a key with a dot": edit_file("package.json", '"c"', '"d"'),
    "a repeated key": edit_file("package.json", '"a.b"', '"test": "true", "a.b"'),
    "an absent field": edit_file("package.json", '"dependencies"', '"jest": null, "dependencies"'),
    "an INI value": edit_file("setup.cfg", "-q", "-q\n  -k nothing"),
    "an INI section": edit_file("setup.cfg", "[tool:pytest]", "[other]"),
    "any key": edit_file("tox.ini", "deps = a", "[testenv:new]\ncommands = true"),
    "an absent file": {"pytest.ini": ""},
    "a glob": {"src/deep/conftest.py": ""},
    "a file that no longer parses": edit_file("package.json", "}\n}", "}"),
    "after a false header": edit_file("setup.cfg", "-q\n", "-q\n[a] b\ntestpaths = none\n"),
    "after a form feed": edit_file("setup.cfg", "-q\n", "-q\n# \ftestpaths = none\n"),
    "under a header with a comment": edit_file(
        "setup.cfg", "-q\n", "-q\n[tool:pytest] # ]\nx = 1\n"
    ),
}


@pytest.mark.parametrize("edit", FREE)
def test_the_rest_of_a_pinned_file_is_free(pinned, edit):
    assert pinned.write(FREE[edit]).check()["verdict"] == "pass"


@pytest.mark.parametrize("edit", PINNED)
def test_a_change_to_what_is_pinned_is_tampering(pinned, edit):
    answer = pinned.write(PINNED[edit]).check()
    assert (answer["verdict"], answer["contracts"][0]["changed"]) == ("tampered", [*PINNED[edit]])


def test_removing_a_pinned_file_or_making_it_a_link_is_tampering(pinned):
    pinned.write({"copy.json": FILES["package.json"]}).link("package.json", "copy.json")
    assert pinned.remove("tox.ini").status()["changed"] == ["package.json", "tox.ini"]


@pytest.mark.parametrize(
    "field", ["[tool.pytest]", "tool . pytest", "'tool'.\"pytest\"", "*.pytest.addopts"]
)
def test_a_field_may_be_written_as_in_the_file(shell_project, field):
    shell_project.write({**FILES, "necro.toml": config(pins=[f"pyproject.toml#{field}"])}).freeze()
    assert shell_project.write(PINNED["a TOML value"]).status()["changed"] == ["pyproject.toml"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"package.json": '{"a": 1, // why\n}'}, "package.json: is not valid JSON"),
        ({"pyproject.toml": "[tool"}, "pyproject.toml: is not valid TOML"),
        ({"setup.cfg": "a = 1\n"}, "setup.cfg: is not valid INI (line 1 is in no [section])"),
    ],
)
def test_a_pinned_file_that_does_not_parse_is_named_at_the_freeze(shell_project, files, message):
    assert message in shell_project.write({**files, "necro.toml": config(pins=PINS)}).chat("freeze")


@given(st.lists(st.text("a.*\"'[]\\ #\n"), min_size=1, max_size=3))
def test_any_key_can_be_named(keys):
    assert Pin.parse(f"a.json#{pins.format_field(*keys)}").keys == keys


PIECES = st.sampled_from([*"[]{}=:.,\"'#; \n\t\\\0", "a", "1", "[a]\n", "é"]).map(str.encode)


@given(st.sampled_from(sorted(FILES)), st.lists(PIECES | st.binary(max_size=2)).map(b"".join))
def test_any_content_is_read_or_refused_by_name(path, data):
    try:
        document = pins.parse_fields(path, data)
    except BadFile as error:
        assert error.name == path
    else:
        assert json.dumps(pins.digest_fields(document, Pin(path, "*.*")))
