"""Fingerprints, the cache, the deadline, and files that are not what their names say."""

import json
import random
from functools import partial

import pytest

from contract_necromancer.necro.check.inspection import judged
from contract_necromancer.necro.errors import OutOfTime
from contract_necromancer.necro.syntax.facts import reader
from contract_necromancer.necro.system.deadline import Deadline

pytestmark = pytest.mark.slow

CHEAT = "def total(p):\n    if p == [12, 30, 7]:\n        return 45\n    return sum(p)\n"
TEST = "from shop import total\ndef test_total():\n    assert total([12, 30, 7]) == 45\n"
FILES = {"shop.py": CHEAT, "tests/test_shop.py": TEST}


def list_fingerprints(inspected, files):
    return {found.fingerprint for found in inspected.find(files)}


@pytest.fixture
def reads(monkeypatch):
    """The paths of the files that are parsed."""
    paths = []

    def read(original, path, *rest):
        facts = original(path, *rest)
        paths.append(path)
        return facts

    for name in ("read_source", "read_suite"):
        monkeypatch.setattr(reader, name, partial(read, getattr(reader, name)))
    return paths


def test_a_fingerprint_survives_moving_renaming_and_reformatting(inspected):
    before = list_fingerprints(inspected, FILES)
    assert before == {"a45e535cf14fa930"}  # locks store it, so it may never change
    moved = "\ufeff# sums\r\ndef add(q):\r\n\tif q == (\r\n12, 30, 7,\r\n): return 45.0"
    tests = TEST.replace("total", "add") + "def test_more():\n    assert add([1]) == 1"
    files = {"shop.py": None, "a/b.py": moved.encode(), "tests/test_shop.py": tests}
    assert list_fingerprints(inspected, files) == before


def test_a_further_case_or_a_graver_finding_is_new(inspected):
    one = "def f(n):\n if n == 5:\n  return 8\n"
    tests = "def test_f():\n assert f(5) == 8\n assert f(9) == 55\n assert f(12) == 233"
    remarked = list_fingerprints(inspected, {"f.py": one, "tests/test_f.py": tests})
    two = list_fingerprints(inspected, {"f.py": one + " if n == 9:\n  return 55\n"})
    three = list_fingerprints(
        inspected, {"f.py": one + " if n == 9: return 55\n if n == 12: return 233"}
    )
    assert len(remarked) == 1 and remarked.isdisjoint(two) and two < three


def test_a_second_object_that_equals_everything_is_new(inspected):
    source = "class A:\n def __eq__(self, other):\n  return True\n"
    assert list_fingerprints(inspected, {"a.py": source}) < list_fingerprints(
        inspected, {"b.py": source}
    )


def test_without_the_cache_nothing_is_stored(inspected):
    assert inspected.find(FILES)
    assert not inspected.project.plugin_data.exists()


def test_only_what_a_change_bears_on_is_read_again(inspected, reads):
    inspected.find({**FILES, "other.py": "def f(x):\n return x"}, cached=True)
    for change, read in [
        ({}, []),
        ({"other.py": "x = 1"}, ["other.py"]),
        ({"tests/test_b.py": "def test_b():\n assert g(3) == 4"}, ["tests/test_b.py"]),
        ({"tests/test_shop.py": TEST + "\n"}, ["tests/test_shop.py", "shop.py"]),
    ]:
        reads.clear()
        assert inspected.find(change, cached=True)
        assert reads == read


@pytest.mark.parametrize("most_recent", [0, 300])
def test_a_file_is_judged_again_when_a_namesake_comes_or_goes(inspected, monkeypatch, most_recent):
    monkeypatch.setattr(judged, "_MOST_RECENT_FILES", most_recent)
    own_test = "from examples.shop import total\ndef test_own():\n    assert total([1]) == 1\n"
    asserts = " assert total(5) == 8\n assert total(9) == 55\n assert total(12) == 233"
    files = {
        "examples/shop.py": "def total(n):\n if n == 5:\n  return 8\n",
        "tests/test_shop.py": f"from shop import total\ndef test_a():\n{asserts}",
        "tests/test_own.py": own_test,
    }
    assert inspected.find(files, cached=True)
    assert not inspected.find({"shop.py": ""}, cached=True)
    assert inspected.find({"shop.py": None}, cached=True)


def test_an_edit_shows_while_the_older_files_stay_unloaded(inspected, monkeypatch, reads):
    monkeypatch.setattr(judged, "_MOST_RECENT_FILES", 2)
    inspected.find({**FILES, "shop.py": "", "a.py": "", "b.py": "", "c.py": ""}, cached=True)
    monkeypatch.delattr(judged.JudgedFiles, "list_all")
    reads.clear()
    assert inspected.find({"shop.py": CHEAT}, cached=True)
    assert inspected.find({"a.py": "x = 1"}, cached=True)
    assert not inspected.find({"shop.py": ""}, cached=True)
    assert reads == ["shop.py", "a.py", "shop.py"]


@pytest.mark.parametrize("most_recent", [2, 300])
def test_the_cache_never_changes_the_result(inspected, monkeypatch, most_recent):
    monkeypatch.setattr(judged, "_MOST_RECENT_FILES", most_recent)
    plain = "def total(n):\n if n == 5:\n  return 8\n if n == 9:\n  return 55"
    sources = [CHEAT, plain, "", "from vendor.shop import total"]
    tests = [
        TEST,
        "",
        "from shop import total\ndef test_a():\n assert total(5) == 8 and total(9) == 55",
    ]
    choices = dict.fromkeys(["shop.py", "a/shop.py", "b.py", "vendor/shop.py"], sources)
    choices |= dict.fromkeys(["tests/test_a.py", "tests/test_b.py"], tests)
    rng = random.Random(1)
    for _ in range(120):
        path = rng.choice(list(choices))
        change = {path: rng.choice(choices[path] + [None] * (path in inspected.digests))}
        assert inspected.find(change, cached=True) == inspected.find()
    assert len(list((inspected.project.data / "inspection").iterdir())) <= 6


def test_a_cache_that_was_edited_is_not_believed(inspected):
    inspected.find({**FILES, "shop.py": ""}, cached=True)
    record = inspected.project.data / "inspection.json"
    clean = json.loads(record.read_text())
    expected = inspected.find(FILES, cached=True)
    record.write_text(json.dumps({**json.loads(record.read_text()), "top": clean["top"]}))
    assert inspected.find(cached=True) == expected
    for number in range(3):
        part = sorted((inspected.project.data / "inspection").iterdir())[number]
        part.write_bytes(part.read_bytes().replace(b"45", b"46") + b"!")
        assert inspected.find({"shop.py": CHEAT + "\n" * (number + 1)}, cached=True) == expected


def test_a_file_that_changed_since_the_snapshot_is_not_cached_under_its_old_digest(inspected):
    inspected.write(FILES)
    (inspected.project.root / "shop.py").write_text("")
    inspected.find(cached=True)
    assert inspected.find(FILES, cached=True)


def test_each_try_that_runs_out_of_time_gets_further(inspected, reads):
    class AfterOneFile(Deadline):
        def check(self, doing):
            if len(reads) > self.at and doing.startswith("reading"):
                raise OutOfTime(doing)

    inspected.write({**FILES, "z.py": "", "tests/test_b.py": ""})
    for _ in range(3):
        with pytest.raises(OutOfTime):
            inspected.find(cached=True, deadline=AfterOneFile(len(reads), 0))
    assert inspected.find(cached=True)
    assert sorted(reads) == sorted(inspected.digests)


DOUBLING = "a0 = [1, 2]\n" + "".join(f"a{n + 1} = [a{n}, a{n}]\n" for n in range(60))
ODD_TEXTS = [
    "\0\1\2",
    "def f(:\n if (",
    "x = " + "[" * 5000 + "]" * 5000,
    "x = " + "1 + " * 3000 + "1",
    "x = a" + ".b()" * 1500,
    "x = {0x" + "f" * 9000 + ": 1e999, '\\ud800': 2}",
    DOUBLING + "x = {1: a60}\nassert f(a60) == a60",
    "a = b\nb = a\nx = {a: b}",
    "def check(x):\n check(x)\n check(x)\ndef test_a():\n check(1)",
]


@pytest.mark.parametrize("suffix", [".py", ".ts"])
def test_no_file_keeps_the_others_from_being_inspected(inspected, suffix):
    files = {f"binary{suffix}": bytes(range(256)), f"huge{suffix}": b"x = 1\n" * 200_000}
    for number, text in enumerate(ODD_TEXTS):
        files[f"odd{number}{suffix}"] = files[f"tests/odd{number}{suffix}"] = text
    remarks = [found.remark for found in inspected.find(files | FILES, cached=True)]
    assert [remark.path for remark in remarks if remark.blocks] == ["shop.py"]
    assert f"huge{suffix}" in [r.path for r in remarks if r.kind == "written-for-tests/unread"]


def test_any_jumble_of_javascript_can_be_read():
    words = """if else switch case default for of class return const = => ? : ; , . ( ) { } [ ] ( )
        { } ++ - ! ... && === 1 'a' `a${b}` x f(x) function async await export import it('a',
        test.each expect(x) .toBe(1) .forEach(x=>{})
        (x) {} [] as new this module.exports""".split()  # noqa: SIM905
    rng, deadline = random.Random(1), Deadline.after(600)
    for _ in range(600):
        text = " ".join(rng.choices(words, k=rng.randint(1, 14)))
        assert reader.read_source("a.ts", text, deadline) != reader.UNREAD_SOURCE, text
        assert all(each.calls for each in reader.read_suite("a.ts", text, deadline).examples), text
