"""format-1.golden is a frozen project as it was first released. Later releases must still read it,
and must write the same unless they raise the format's version."""

import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from contract_necromancer.necro.contracts import lock
from contract_necromancer.necro.receipt import store
from contract_necromancer.necro.state import approvals
from contract_necromancer.necro.state.project import Project
from support.project import holds
from support.tools import CHECKOUT

_, *SECTIONS = re.split(
    r"^-- (.+) --\n", (Path(__file__).parent / "format-1.golden").read_text(), flags=re.M
)
GOLDEN = dict(zip(SECTIONS[::2], SECTIONS[1::2], strict=True))
PROJECT = {
    name.removeprefix("project/"): text
    for name, text in GOLDEN.items()
    if name.startswith("project/")
}
(RECEIPT,) = (name for name in PROJECT if name.startswith(".necro/receipts/"))
RECEIPT_OF_FORMAT_2 = (Path(__file__).parent / "receipt-2.golden").read_text()
LOCK = ".necro/lock.json"
LOCK_OF_FORMAT_2 = (Path(__file__).parent / "lock-2.golden").read_text()
DOCS = (CHECKOUT / "docs/formats.md").read_text()


@pytest.fixture
def golden(shop, tmp_path):
    return type(shop)(tmp_path / "golden", PROJECT).git_init()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def portable(lock):
    """Without what depends on the machine, or on the release of pathspec."""
    for pattern, regex in json.loads(lock)["patterns"].items():
        lock = lock.replace(f"{json.dumps(pattern)}: {json.dumps(regex)}", pattern)
    return re.sub(r'"platform": .*', "platform", lock)


def test_the_stored_receipt_is_still_confirmed(golden):
    assert golden.necro("verify", "--run").code == 0


def test_necro_toml_still_makes_this_lock(golden):
    assert portable(golden.freeze().read(LOCK)) == portable(LOCK_OF_FORMAT_2)


def test_the_lock_of_format_2_holds_all_that_the_first_did():
    first, second = lock.parse(PROJECT[LOCK].encode()), lock.parse(LOCK_OF_FORMAT_2.encode())
    for old, new in zip(first.contracts, second.contracts, strict=True):
        assert new.frozen == old.frozen
        assert replace(new.baseline, traced=(), outlines={}) == old.baseline


def test_a_pass_reuses_the_stored_receipt(golden):
    assert golden.check("--run")["receipt"] == Path(RECEIPT).stem


def test_a_pass_still_makes_this_receipt(golden, monkeypatch):
    (golden.root / RECEIPT).unlink()
    monkeypatch.setattr(store, "_format_time", lambda: json.loads(PROJECT[RECEIPT])["time"])
    golden.check("--run")
    assert [path.read_text() for path in golden.receipts()] == [RECEIPT_OF_FORMAT_2]


def test_the_stored_approval_still_reads_and_writes_the_same(private_home):
    project = Project(Path("/srv/shop"), private_home / "plugin-data/contract-necromancer")
    record = private_home / "plugin-data/contract-necromancer/projects"
    record /= f"{sha256(b'/srv/shop')[:20]}/approvals.json"
    record.parent.mkdir(parents=True)
    record.write_text(GOLDEN["approvals.json"])
    (project.plugin_data / "key").write_bytes(bytes(range(32)))
    read = approvals.read(project)
    assert read.branches["main"].lock == sha256(PROJECT[LOCK].encode())
    record.unlink()
    approvals.write(project, read)
    assert record.read_text() == GOLDEN["approvals.json"]


@pytest.mark.parametrize("command", [name for name in GOLDEN if name.startswith("necro ")])
def test_the_json_output_keeps_its_fields(golden, command):
    actual = golden.cli(*command.split()[1:]).json
    assert holds(actual, json.loads(GOLDEN[command])), actual
    assert [key for key in keys_of(actual) if f"`{key}`" not in DOCS] == []


def keys_of(output):
    listed = (item for value in output.values() if isinstance(value, list) for item in value)
    return {*output, *(key for item in listed if isinstance(item, dict) for key in item)}


def test_the_docs_name_every_stored_key():
    old, new = json.loads(PROJECT[LOCK]), json.loads(LOCK_OF_FORMAT_2)
    keys = {*new, *old["frozen"]["C1"], *new["frozen"]["C1"]}
    keys.update(*filter(None, new["frozen"]["C1"]["files"].values()))
    keys.update(keys_of(json.loads(RECEIPT_OF_FORMAT_2)))
    assert [key for key in keys if f"`{key}`" not in DOCS] == []


def second_opinion(project):
    """Whether the hashes match, going by docs/formats.md and by none of our code."""
    (path,) = project.receipts()
    receipt, lock = json.loads(path.read_bytes()), json.loads(project.read(LOCK))
    assert (path.stem, receipt["lock"]) == (project.digest(path), project.digest(LOCK))

    def matches(patterns, name):
        hits = [text for text in patterns if re.match(lock["patterns"][text], name, re.DOTALL)]
        return bool(hits) and not hits[-1].startswith("!")

    def digest(name):
        file = project.root / name
        if file.is_symlink():
            return "link:" + sha256(bytes(file.readlink()))
        return f"size:{file.stat().st_size}" if name.endswith(".pem") else project.digest(name)

    config, frozen = lock["config"], lock["frozen"].values()
    records = [item for entry in frozen for item in entry["files"].items() if item[1]]
    whole = {name for name, record in records if "digest" in record or "" in record.get("pins", {})}
    outputs = [
        [*config.get("outputs", []), *c.get("outputs", []), *lock["frozen"][c["id"]]["outputs"]]
        for c in config["contract"]
    ]
    files = {
        name: digest(name)
        for name in project.git("ls-files", "-z", "-co", "--exclude-standard").split("\0")[:-1]
        if not name.startswith(".necro/")
        if name in whole
        or not (
            ("sources" in config and not matches(config["sources"], name))
            or name in receipt["written"]
            or any(matches(patterns, name) for patterns in outputs)
        )
    }

    def digest_with_lf(name):
        data = (project.root / name).read_bytes() if len(files[name]) == 64 else b"\0"
        return files[name] if b"\0" in data else sha256(data.replace(b"\r\n", b"\n"))

    def hash_lines(digests):
        return sha256("".join(f"{name}\0{digests[name]}\n" for name in sorted(digests)).encode())

    found, behind = {}, {key: [] for key in receipt["files"] if key.endswith("/")}
    for name in files:
        around = [key for key in behind if name.startswith(key.removeprefix("./"))]
        if name in receipt["files"] or files[name].startswith("size:") or not around:
            found[name] = files[name]
        else:
            behind[max(around, key=lambda key: len(key.removeprefix("./")))].append(name)
    exact = {}
    for key, names in behind.items():
        found[key] = hash_lines({name: digest_with_lf(name) for name in names})
        exact[key] = hash_lines({name: files[name] for name in names})
    return found == receipt["files"] and (not behind or hash_lines(exact) == receipt["exact"])


def test_a_verifier_written_from_the_docs_agrees(golden):
    golden.remove(RECEIPT).freeze().check()
    assert second_opinion(golden)
    assert not second_opinion(golden.write({"tax.py": ""}))


def test_a_verifier_written_from_the_docs_agrees_on_whole_folders(golden):
    golden.remove(RECEIPT).freeze().write({f"data/{number}é": str(number) for number in range(200)})
    golden.write({"data/crlf": "1\r\n", "data/binary": b"\0\r\n", "data/server.pem": "1"})
    assert golden.link("link", "data").check("--run")["verdict"] == "pass"
    assert second_opinion(golden)
    assert not second_opinion(golden.write({"data/1é": ""}))


def test_a_pinned_fields_digest_is_as_the_docs_say():
    pins = json.loads(PROJECT[LOCK])["frozen"]["C1"]["pins"]
    assert pins["tool.json"] == {"test": sha256(b'{"name":"caf\\u00e9","strict":true}')}
