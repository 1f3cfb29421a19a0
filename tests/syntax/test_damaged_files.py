"""No reader fails on a damaged file, and none takes the loss of a word for an addition."""

import random
import re

import pytest

from contract_necromancer.necro.syntax.table import find_reader
from support.source_trees import write_tree

FILES = {
    "test_a.py": """\
import a.b as c
from . import d
@c.mark(f"{d!r:>{c}}", key=lambda e: [e for e in d])
class TestA(c.Base[int]):
    rows = ROOT / "a" / "b.json"
    def test_a(self, e=1):
        with self.assertRaises(AssertionError):
            assert d.same(e)
""",
    "a_test.go": """\
package a
import ( b "c/d" )
type ( e struct{ f func() } )
var g, h = []func() int{ nil }, len("i")
func (j *e) k() {}
func TestA(t *testing.T) { l := filepath.Join("m", n + `o`); t.Fatal(l) }
""",
}


@pytest.mark.parametrize("path", FILES)
def test_damage_is_survived_and_seen(tmp_path, path):
    reader, text, dice = find_reader(path), FILES[path], random.Random(1)
    outline = reader.build_outline(path, text)
    words = re.findall(r"\w+|.|\n", text)
    for _ in range(150):
        start = dice.randrange(len(words))
        end = start + dice.randint(1, 4)
        damaged = "".join(words[:start] + words[end:])
        for version in (text + damaged.partition("\n")[2], damaged):
            tree = write_tree(tmp_path, {path: version})
            reader.read_module(tree, path)
            reader.read_tests(path, version)
            reader.find_other_change(tree, path, outline[:1])
        if re.findall(r"\w", damaged) != re.findall(r"\w", text):
            assert reader.find_other_change(tree, path, outline), damaged
