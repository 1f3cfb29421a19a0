"""Whatever the project, its receipt fits in 8 kB and covers every file that it should."""

import hashlib
import random

import pytest

from contract_necromancer.necro.contracts.results import CheckResult, ContractResult, Counts, Remark
from contract_necromancer.necro.receipt import build, folders
from contract_necromancer.necro.receipt.format import is_like, parse_receipt
from contract_necromancer.necro.system.deadline import Deadline

SHAPES = [
    "src/{hundreds}/{number}",
    "{number}",
    "{number}/a",
    "a/b/c/d/e/f/{hundreds}/" + "long" * 60 + "{number}",
    "данные/{hundreds}/файл-😀-\udce9-{number}",
    "/".join(["é" * 100] * 15) + "/{number}",
    '{hundreds} "quoted"\n/{number}',
]
AMOUNTS = [0, 0, 1, 3, 10, 60, 3000]
DIGEST = hashlib.sha256().hexdigest()


def make_paths(chance, suffix, amount=None):
    shape, amount = chance.choice(SHAPES), amount or chance.choice(AMOUNTS)
    if len(shape) > 1000:
        amount = min(amount, 60)
    return [shape.format(number=n, hundreds=n // 100) + suffix for n in range(amount)]


def make_result(chance):
    counts = Counts(*[chance.choice([1, 10**9])] * 5)
    contracts = [
        ContractResult(f"{n}".rjust(chance.choice([1, 64]), "c"), "", "tests", (), (), counts, 1.0)
        for n in range(chance.choice([1, 8, 200]))
    ]
    text = "Ünusual. " * chance.choice([1, 30, 3000])
    remarks = [Remark("kind", path, 1, text) for path in make_paths(chance, ".py")]
    return CheckResult(tuple(contracts), remarks=tuple(remarks[: 3_000_000 // len(text) // 20]))


def make_receipt(tmp_path, result, files, written=(), submodules=()):
    others = [path for path in files if path not in written]
    begun = build.begin_receipt("2026-01-02T03:04:05Z", DIGEST, result)
    begun = build.add_written(begun, written, others)
    covered = {
        path: digest
        for path, digest in files.items()
        if path not in begun.written and not any(is_like(path, *e) for e in begun.written_like)
    }
    assert covered.keys() >= set(others)
    lf_digests = folders.LfDigests(tmp_path, Deadline.after(60), {DIGEST: DIGEST})
    return build.add_files(begun, covered, lf_digests, submodules), covered


@pytest.mark.parametrize("seed", range(40))
def test_any_receipt_fits_and_covers_each_file_once(seed, tmp_path):
    chance = random.Random(seed)
    result, written = make_result(chance), set(make_paths(chance, ".log"))
    submodules = [f"vendor/{n}/" for n in range(chance.choice(AMOUNTS))]
    paths = [*make_paths(chance, ".py", 30_000 if seed < 3 else None), *written]
    paths += [*make_paths(chance, "-kept.log"), *(folder + "lib.c" for folder in submodules)]
    files = dict.fromkeys(paths, DIGEST) | dict.fromkeys(make_paths(chance, ".pem"), "size:1")

    receipt, covered = make_receipt(tmp_path, result, files, written, submodules)
    data = receipt.to_bytes()
    assert len(data) <= 8000 and data.count(b"\n") == 13
    assert parse_receipt(data, "receipt") == receipt
    assert len(receipt.remarks) + receipt.more_remarks == len(result.remarks)
    assert len(receipt.contracts) + receipt.more_contracts == len(result.contracts)
    alone, groups = folders.split_files(covered, receipt.files, submodules)
    assert sorted([*alone, *(p for group in groups.values() for p in group)]) == sorted(covered)
    assert alone | {key: folders.digest_files(groups[key]) for key in groups} == receipt.files


def test_a_root_with_too_many_files_still_has_its_folders_named(tmp_path):
    paths = [f"{n}.txt" for n in range(4000)] + [f"src/{n // 500}/{n}" for n in range(5000)]
    receipt, _ = make_receipt(tmp_path, CheckResult(), dict.fromkeys(paths, DIGEST))
    assert {"./", "src/9/"} <= receipt.files.keys()


def test_many_written_files_are_left_out_and_the_files_among_them_are_not(tmp_path):
    written = {f"out/{n}/run.log" for n in range(2000)} | {f"run-{n}.txt" for n in range(2000)}
    kept = ["README.txt", "run-notes.txt", "out/1/main.py", "out/old.log"]
    files = dict.fromkeys([*written, *kept], DIGEST)
    assert make_receipt(tmp_path, CheckResult(), files, written)[1].keys() == set(kept)
