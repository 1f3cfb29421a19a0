"""What the reader tells of Go files."""

import pytest

from contract_necromancer.necro.syntax.go.reader import build_outline, read_tests
from contract_necromancer.necro.syntax.go.tokens import tokenize
from support.source_trees import find_change, read_module

TEST = "tax/tax_test.go"
OLD = """\
package tax

import (
	"fmt"
	"testing"
)

type fake struct{ n int }

func TestTax(t *testing.T) {
	got := Tax(len("}"))
	if got != Missing() {
		t.Errorf("%v", fmt.Errorf("a").Error())
	}
}

func ExampleTax() {
	fmt.Println(Tax(1))
	// Output: 1
}
"""
FILES = {
    TEST: OLD,
    "go.mod": "module example.com/shop\n",
    "tax/tax.go": "package tax\nfunc Tax(n int) int { return n }\nvar rate = 1\n",
    "tax/other_test.go": "package tax\nfunc TestOther(t *testing.T) { Unwritten() }\n",
    "tax/testdata/a.txt": "",
    "tax/testdata/.hidden": "",
    "kit/kit.go": "package kit\nfunc Make() {}\n",
    "kit/kit_test.go": "package kit\n",
    "eager/eager.go": "package eager\nfunc init() {}\n",
}


def test_line_ends_become_semicolons_where_go_has_them():
    tokens = tokenize("a := f(`;\n`, // x\n'\\'') +\n1e+3 /* \n */ return")
    assert " ".join(token.text for token in tokens) == "a := f ( `;\n` , '\\'' ) + 1e+3 ; return ;"
    assert tokens[-1].line == 5


def test_a_file_imports_the_packages_of_its_module_and_what_it_embeds(tmp_path):
    text = """package tax
        import (k "example.com/shop/kit"; "other.org/eager")
        //go:embed testdata
        var files embed.FS
        func TestA(t *testing.T) {
            dir := filepath.Join("..", "golden")
            read(filepath.Join(dir, name+".json"), fmt.Sprintf("in/%d.txt", n), "b.csv", "word")
        }"""
    module = read_module(tmp_path, {**FILES, TEST: text}, TEST)
    assert module.imports == {"kit/kit.go", "tax/testdata/a.txt"}
    assert module.named_paths == {"golden", "golden/*.json", "in/*.txt", "b.csv"}


@pytest.mark.parametrize(
    "code, expected",
    [
        ('import "testing"\nfunc Same(t *testing.T, a int) {}', True),
        ('import tt "testing"\nfunc Same(t tt.TB) {}', True),
        ("type T interface { Helper(); Fatalf(string, ...any) }", True),
        ('import "testing"\nfunc Slow() bool { return testing.Testing() }', False),
        ('// Use with *testing.T.\nfunc Fare(km int) { if km < 0 { panic("km") } }', False),
        ("func ((((" * 500 + "`", False),
    ],
    ids=range(6),
)
def test_only_code_that_is_given_a_test_asserts(tmp_path, code, expected):
    assert read_module(tmp_path, {"a.go": f"package a\n{code}"}, "a.go").asserts is expected


def test_tests_have_the_names_that_go_gives():
    more = """
        func needDB(t *testing.T) { t.Skip() }
        func TestDB(t *testing.T) { needDB(t); require.True(t, ok) }
        func TestMain(m *testing.M) {}
        func Testify() {}
        func ExampleSilent() {}"""
    tests = read_tests(TEST, OLD + more)
    assert [(test.name, test.line, test.assertions, test.may_skip) for test in tests] == [
        ("TestTax", 10, 1, False),
        ("ExampleTax", 17, 1, False),
        ("TestDB", 23, 1, True),
    ]
    assert tests[0].text == "\n".join(OLD.split("\n")[9:15])


@pytest.mark.parametrize("text", ["", "package a\nfunc A() {", 'package a\nvar a = "', "a := 1"])
def test_a_file_that_does_not_parse_has_no_tests_and_no_outline(text):
    assert read_tests(TEST, text) is None
    assert build_outline(TEST, text) is None


def test_the_outline_does_not_depend_on_how_the_file_was_saved():
    saved = "\ufeff// é\n" + OLD.replace("\t", "  ").replace("\n", "\r\n").rstrip()
    assert build_outline(TEST, saved) == build_outline(TEST, OLD)


RUNS = "line 21 runs code when the package starts"


@pytest.mark.parametrize(
    "added, phrase",
    [
        ("func TestNew(t *testing.T) { rate = 2 }", ""),
        ("func got() {}", ""),
        ('type spy struct{}\nfunc (s *spy) String() string { return "" }', ""),
        ("var rows = []struct{ f func() int }{{func() int { return Tax(1) }}, {nil}}", ""),
        ('var raw = []byte("a")\nconst (a = iota; b)', ""),
        ("func init() {}", "line 21 adds init, which runs before every test"),
        ("func TestMain(m *testing.M) {}", "line 21 adds TestMain, which runs before every test"),
        ('func (f fake) String() string { return "" }', "line 21 adds a method to fake"),
        ("type a = fake\nfunc (a) Get() {}", "line 22 adds a method to a"),
        ("func len(s string) int { return 0 }", "line 21 shadows len"),
        ("func Missing() int { return 0 }", "line 21 shadows Missing"),
        ("func Unwritten() {}", "line 21 shadows Unwritten"),
        ("func TestOther(t *testing.T) {}", "line 21 declares TestOther a second time"),
        ("var _ = Tax(1)", RUNS),
        ("var a = func() int { rate = 0; return 1 }()", RUNS),
        ("var a = []func() int{pick()}", RUNS),
        ("var a = map[string]func() int{`a`: pick()}", RUNS),
        ("//go:linkname a b\nfunc a()", "line 22 comes with a directive for the compiler"),
    ],
)
def test_only_what_cannot_reach_the_outlined_tests_is_an_addition(tmp_path, added, phrase):
    assert find_change(tmp_path, FILES, TEST, OLD + added) == phrase


@pytest.mark.parametrize(
    "old, new, phrase",
    [
        ('"fmt"\n\t"testing"', '"testing"\n"example.com/shop/kit"\n"fmt"', ""),
        ('"fmt"', '"fmt"; _ "embed"', "line 4 imports embed as _"),
        ('"fmt"', '"fmt"; . "os"', "line 4 imports os as ."),
        (
            '"fmt"',
            '"fmt"; "example.com/shop/eager"',
            "line 4 imports example.com/shop/eager, which runs code",
        ),
        ("\tgot :=", "\tt.Skip()\n\tgot :=", "line 10 changes TestTax"),
        ("Output: 1", "Output: 2", "line 17 changes ExampleTax"),
        (
            "package",
            "//go:build never\n\npackage",
            "line 3 changes the package or its build constraints",
        ),
    ],
)
def test_every_outlined_part_must_stay_as_it_was(tmp_path, old, new, phrase):
    assert find_change(tmp_path, FILES, TEST, OLD.replace(old, new)) == phrase
