"""Which receipts are kept where, and what reading one survives."""

import errno
import hashlib
import json
import os
import shutil
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from contract_necromancer.necro.contracts.results import Remark
from contract_necromancer.necro.errors import BadFile
from contract_necromancer.necro.receipt import store
from contract_necromancer.necro.receipt.format import Receipt, ReceiptEntry, parse_receipt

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
    (genuine,) = shop.ship().receipts()
    size, receipt = genuine.stat().st_size, store.load(genuine).receipt
    files = {path: digest for path, digest in receipt.files.items() if path != "README.md"}
    data = replace(receipt, files=files, written=("README.md",)).to_bytes().ljust(size)
    genuine.unlink()
    shop.write({f".necro/receipts/{hashlib.sha256(data).hexdigest()}.json": data})
    name = shop.check()["receipt"]
    assert shop.write({"README.md": "B"}).verify(name)["changed"] == ["README.md"]


def test_receipts_are_marked_as_generated_even_under_an_older_freeze(shop):
    shop.git_init().freeze()
    (shop.root / ".necro/.gitattributes").unlink(missing_ok=True)
    path = f".necro/receipts/{shop.check()['receipt']}.json"
    assert shop.git("check-attr", "linguist-generated", path).endswith((": set", ": true"))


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
    st.lists(st.tuples(st.text(), st.text()), max_size=2).map(tuple),
    st.text(),
    st.lists(st.builds(Remark, st.text(), paths, st.none() | counts, st.text())).map(tuple),
    counts,
    counts,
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
