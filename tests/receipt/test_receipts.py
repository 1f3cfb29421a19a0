"""Which receipts are kept where, how large they get, and what reading one survives."""

import errno
import hashlib
import json
import os
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from contract_necromancer.necro import limits
from contract_necromancer.necro.errors import BadFile
from contract_necromancer.necro.receipt import store
from contract_necromancer.necro.receipt.format import (
    FolderDigests,
    Receipt,
    ReceiptEntry,
    collapse_folders,
    parse_receipt,
)
from support.project import Project

pytestmark = pytest.mark.slow

SHARING_FIXTURES = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def list_in_project(project):
    return [path.stem for path in project.receipts()]


def list_all(project):
    return [entry["receipt"] for entry in project.cli("receipts", "--json").json["receipts"]]


def pass_with(project, readme):
    return project.write({"README.md": readme}).check()["receipt"]


def test_the_name_is_the_sha256_of_the_file(shipped):
    (path,) = shipped.receipts()
    assert hashlib.sha256(path.read_bytes()).hexdigest() == path.stem


def test_a_commit_gains_one_receipt_and_the_rest_are_still_found(shop):
    (committed,) = list_in_project(shop.ship())
    first, second, third = (pass_with(shop, readme) for readme in "123")
    assert shop.git("status", "--porcelain", ".necro") == f"?? .necro/receipts/{third}.json"
    assert list_all(shop) == [third, second, first, committed]
    assert shop.verify(first[:12])["changed"] == ["README.md"]
    answer = shop.write({"README.md": "1"}).verify()
    assert (answer["verdict"], answer["receipt"]) == ("CONFIRMED", first)
    assert shop.write({"README.md": "4"}).verify()["receipt"] == third


def test_the_same_lock_and_files_get_their_receipt_back(shop, monkeypatch):
    first = pass_with(shop.git_init().freeze(), "1")
    monkeypatch.setattr(store, "_format_time", lambda: "2999-01-01T00:00:00Z")
    assert pass_with(shop, "2") != first
    assert pass_with(shop, "1") == first
    assert list_in_project(shop) == [first]


def test_outside_git_every_receipt_stays(shop):
    made = {pass_with(shop.freeze(), readme) for readme in "12"}
    assert set(list_in_project(shop)) == made and len(made) == 2


def test_an_altered_receipt_is_left_in_sight_and_hides_no_other(shop):
    first = pass_with(shop.git_init().freeze(), "1")
    shop.receipts()[0].write_text("altered")
    second = pass_with(shop, "2")
    assert set(list_in_project(shop)) == {first, second}
    assert shop.verify()["verdict"] == "CONFIRMED"


def test_a_failure_leaves_no_receipt(shop):
    assert shop.freeze().break_source().check()["receipt"] is None
    assert shop.receipts() == []


def test_a_planted_receipt_that_covers_less_is_not_adopted(shop):
    def uncover(document):
        del document["files"]["README.md"]
        document["written"] = ["README.md"]
        document["padding"] = ""
        document["padding"] = "x" * (size - len(json.dumps(document, indent=1)) - 1)

    size = shop.ship().receipts()[0].stat().st_size
    shop.forge(uncover)
    assert shop.receipts()[0].stat().st_size == size
    name = shop.check()["receipt"]
    assert shop.write({"README.md": "B"}).verify(name)["changed"] == ["README.md"]


def test_receipts_are_never_written_through_a_link(shop, tmp_path):
    (tmp_path / "outside").mkdir()
    (shop.freeze().root / ".necro/receipts").symlink_to(tmp_path / "outside")
    answer = shop.check()
    assert answer["verdict"] == "unchecked" and "link" in answer["notes"][0]
    assert not list((tmp_path / "outside").iterdir())


def test_what_the_run_wrote_is_not_covered(shop, tmp_path):
    shop.git_init().freeze()
    log = "import os\nif not os.path.exists('run.log'):\n    open('run.log', 'w').close()\n"
    first = shop.write({"tax.py": log + shop.read("tax.py")}).check()["receipt"]
    assert shop.write({"run.log": "other"}).check()["receipt"] == first
    assert pass_with(shop, "2") != first
    (shop.root / "run.log").unlink()
    assert pass_with(shop, "3")
    (shop.root / "run.log").unlink()
    assert shop.commit().clone(tmp_path / "clone").verify("--run")["verdict"] == "CONFIRMED"


def test_a_receipt_cannot_leave_out_a_frozen_file(shop):
    shop.write({"tests/rates.txt": "1"}).ship()
    shop.forge(
        lambda r: r.update(written=[r["files"].pop("tests/rates.txt") and "tests/rates.txt"])
    )
    assert shop.verify()["changed"] == ["tests/rates.txt"]


def test_sources_and_outputs_narrow_a_receipt_and_frozen_files_stay_in(shop):
    narrow = 'sources = ["tax.py", "*.txt"]\noutputs = ["report.txt"]\n'
    shop.write({"necro.toml": narrow + shop.read("necro.toml"), "report.txt": "1"}).ship()
    files = json.loads(shop.receipts()[0].read_text())["files"]
    assert list(files) == ["tax.py", "tests/__init__.py", "tests/test_tax.py"]
    assert shop.write({"README.md": "B", "report.txt": "2"}).verify()["verdict"] == "CONFIRMED"


SHAPES = {
    "even": "src/{hundreds}/{number}.py",
    "with credentials": "src/{hundreds}/{number}.py",
    "flat": "{number}.py",
    "wide": "{number}/a.py",
    "deep": "a/b/c/d/e/f/{hundreds}/" + "long" * 40 + "{number}.py",
    "not ascii": "данные/{hundreds}/файл-с-длинным-именем-{number}.txt",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_receipt_for_30000_files_is_at_most_200_kb_and_covers_each_once(shape):
    paths = [SHAPES[shape].format(number=n, hundreds=n // 100) for n in range(30_000)]
    files = dict.fromkeys(paths, "0" * 64)
    if shape == "with credentials":
        files |= {f"certificates/{number}.pem": "size:1" for number in range(1500)}
    entries = collapse_folders(files)
    assert len(Receipt("", "", (), entries, ()).to_bytes()) <= 200_000
    folders = FolderDigests(files)
    covered = [p for e in entries for p in (folders.list_below(e) if e.endswith("/") else [e])]
    assert sorted(covered) == sorted(files)


def test_a_folder_too_large_to_open_keeps_no_other_shut():
    paths = [f"flat/{n}" for n in range(4000)] + [f"src/{n // 500}/{n}" for n in range(5000)]
    assert {"flat/", "src/9/"} <= set(collapse_folders(dict.fromkeys(paths, "0" * 64)))


@pytest.fixture
def large(shop):
    """A project just past the size at which a receipt collapses."""
    shop.write({f"data/{number}.txt": f"{number}\n" for number in range(limits.RECEIPT_FILES)})
    shop.write({".gitattributes": "*.bat eol=crlf\n", "data/run.bat": "echo\r\n"})
    return shop


def test_a_large_receipt_names_the_file_here_and_the_folder_elsewhere(large, tmp_path):
    clone = large.write({"data/server.pem": "1"}).ship().clone(tmp_path / "clone")
    assert "data/" in json.loads(clone.receipts()[0].read_text())["files"]
    (clone.root / "data/server.pem").unlink()
    assert clone.necro("verify", "--run").code == 0
    for project in (large, clone):
        project.write({"data/7.txt": "8\n", "README.md": "B"})
    assert large.verify()["changed"] == ["README.md", "data/7.txt"]
    assert sorted(clone.verify()["changed"]) == ["README.md", "data/"]
    assert "whole folders" in clone.cli("verify").text
    shutil.rmtree(clone.root / "data")
    (name,) = list_in_project(large)
    wrong_listing = {"data/7.txt": large.digest("data/7.txt")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "load_listing", lambda *_: wrong_listing)
        assert "data/" in large.verify(name)["changed"]
    assert "data/" in clone.verify()["changed"]


def test_a_large_receipt_takes_other_line_endings_both_ways(large, tmp_path):
    windows = large.ship().clone(tmp_path / "crlf", "-c", "core.autocrlf=true")
    assert windows.verify()["verdict"] == "HASHES MATCH"
    shutil.copy(
        windows.root / f".necro/receipts/{windows.check('--run')['receipt']}.json", tmp_path
    )
    assert large.verify(str(next(tmp_path.glob("*.json"))))["verdict"] == "CONFIRMED"
    assert windows.write({"data/7.txt": "8\r\n"}).verify(list_in_project(large)[0])["changed"] == [
        "data/"
    ]


def test_a_large_submodule_may_be_absent(large, tmp_path):
    library = Project(shutil.move(large.root / "data", tmp_path / "library")).git_init()
    add = ("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.root, "data")
    large.git_init().git(*add)
    assert large.ship().clone(tmp_path / "clone").verify()["verdict"] == "HASHES MATCH"


segments = st.text(st.characters(exclude_characters="/\0", exclude_categories=["Cs"]), min_size=1)
paths = st.lists(segments.filter(lambda s: s not in (".", "..")), min_size=1, max_size=3).map(
    "/".join
)
counts = st.integers(0, 10**6)
any_receipt = st.builds(
    Receipt,
    st.just("2026-01-02T03:04:05Z"),
    st.text(),
    st.lists(st.builds(ReceiptEntry, *[st.text()] * 3, *[counts] * 4), max_size=3).map(tuple),
    st.dictionaries(paths, st.text(), max_size=4),
    st.lists(paths, max_size=3).map(tuple),
)
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(st.characters()), inner),
    max_leaves=6,
)


@given(any_receipt)
def test_a_receipt_reads_back_as_it_was_written(written):
    assert parse_receipt(written.to_bytes(), "receipt") == written


@given(st.binary() | any_json.map(lambda value: json.dumps(value).encode()))
def test_what_is_no_receipt_is_a_bad_file(data):
    with pytest.raises(BadFile):
        parse_receipt(data, "receipt")


@SHARING_FIXTURES
@given(data=st.data())
def test_a_receipt_with_any_bytes_altered_is_a_mismatch(shipped, clone, data):
    genuine = shipped.receipts()[0].read_bytes()
    start = data.draw(st.integers(0, len(genuine)))
    end = start + data.draw(st.integers(0, 3))
    altered = genuine[:start] + data.draw(st.binary(max_size=3) | st.just(b"\r")) + genuine[end:]
    clone.receipts()[0].write_bytes(altered)
    assert clone.verify("--run")["verdict"] == ("CONFIRMED" if altered == genuine else "MISMATCH")


@SHARING_FIXTURES
@given(data=st.data(), value=any_json | st.dictionaries(paths | st.just("./"), st.text()))
def test_a_hand_made_receipt_with_any_field_gets_a_verdict(shipped, clone, data, value):
    def change(document):
        table = data.draw(st.sampled_from([document, document["contracts"][0], document["files"]]))
        table[data.draw(st.sampled_from(sorted(table.keys() - {"format"})))] = value

    clone.receipts()[0].unlink()
    shutil.copy(shipped.receipts()[0], clone.root / ".necro/receipts")
    clone.forge(change)
    assert clone.verify()["verdict"] in ("MISMATCH", "SUPERSEDED", "HASHES MATCH")
    assert clone.cli("receipts").code == 0


@pytest.mark.parametrize(
    "data", [b"[" * 100_000, b'{"format": ' + b"9" * 5000 + b"}", b"\xff\xfe0"]
)
def test_a_receipt_past_every_limit_is_a_mismatch(clone, data):
    name = hashlib.sha256(data).hexdigest()
    assert clone.write({f".necro/receipts/{name}.json": data}).verify(name)["verdict"] == "MISMATCH"


@pytest.mark.parametrize("command", ["verify", "receipts"])
def test_a_folder_of_receipts_that_cannot_be_listed_is_not_taken_for_empty(
    clone, monkeypatch, command
):
    def list_unless_receipts(path, real=os.listdir):
        if path == clone.root / ".necro/receipts":
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "listdir", list_unless_receipts)
    answer = clone.cli(command)
    assert answer.code == 2 and ".necro/receipts: cannot be listed" in answer.text
