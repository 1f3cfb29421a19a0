"""Text becomes the tokens and statements that JavaScript itself would see."""

import random

import pytest

from contract_necromancer.necro.syntax.base import SourceTree
from contract_necromancer.necro.syntax.javascript import reader
from contract_necromancer.necro.syntax.javascript.scanner import scan
from contract_necromancer.necro.syntax.javascript.statements import split_statements
from contract_necromancer.necro.syntax.javascript.tokens import read_string
from support.tools import write_files


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.js", "a / b / c", "a / b / c"),
        ("a.js", "a = /[/)]\\//g.test(b)", "a = /[/)]\\//g . test ("),
        ("a.js", "if (a) /'/.test(b)", "if ( /'/ . test ("),
        ("a.js", "f(a) / 2 /* ) */ // (", "f ( / 2"),
        ("a.js", "a.return / 2 / b++ / 3", "a . return / 2 / b ++ / 3"),
        ("a.ts", "a! / 2 / 3", "a ! / 2 / 3"),
        ("a.js", "`a ${`}` + '`'} \\`` + 1", "` + 1"),
        ("a.js", "#!/usr/bin/env node\na", "a"),
        ("a.js", "a // b\u2028c", "a c"),
        ("a.jsx", "a = <p b='{'>it's {c} // (</p>; d", "a = <> ; d"),
        ("a.tsx", "a = <><B<C> d={<e/>} /></>", "a = <>"),
        ("a.tsx", "f = <T,>(a: T) => a", "f = < ( => a"),
        ("a.tsx", "f = <T extends U>(a) => a", "f = < ( => a"),
        ("a.ts", "a = <B>c", "a = < c"),
        ("a.ts", "f<Map<A, B[]>>(c)", "f < ("),
        ("a.ts", "a < b, c > d", "a < b , c > d"),
        ("a.js", "größe = 1_0.5e-3 + .5", "größe = 1_0.5e-3 + .5"),
    ],
)
def test_tokens(path, text, expected):
    script = scan(path, text)
    assert script.is_whole
    assert " ".join(token.text for token in script.tokens) == expected


@pytest.mark.parametrize(
    "statements",
    [
        ["a = 1", "b = 2"],
        ["a\n.b()\n(c)", "d"],
        ["return", "a"],
        ["a", "++b", "c++", "!d"],
        ["if (a)\nb()\nelse\nc()", "d"],
        ["if (a) b(); else c()", "d"],
        ["if (a) b = function () {}\n(c)", "d"],
        ["try {}\ncatch {}\nfinally {}", "[a].map(b)"],
        ["do {} while (a)", "b"],
        ["function f(): { a: 1 }\n{}", "+g()"],
        ["const f = () => {}", "(g)()"],
        ["const a = b as const", "type C = D<E>", "type F = void", "g()"],
        ["import {\na }\nfrom 'b'", "(c)()"],
        ["export class A\nextends B {}", "var a = 1\n, b = 2"],
    ],
)
def test_statements_without_semicolons(statements):
    script = scan("a.ts", "\n".join(statements))
    assert [script.quote(tokens) for tokens in split_statements(script.tokens)] == statements


def test_escapes_are_decoded():
    (token,) = scan("a.js", r"'\x41\u00e9\u{1F600}\ud83d\ude00\n\''").tokens
    assert read_string(token) == "Aé😀😀\n'"


@pytest.mark.parametrize("text", ["f(", "f)", "(]", "'a\n'", "`a", "/* a", "a = /b\n", "a = <b c>"])
def test_what_is_left_open_does_not_parse(text):
    assert reader.read_tests("a.js", text) is None
    assert reader.build_outline("a.js", text) is None


def read_in_every_way(root, path, text):
    write_files(root, {path: text})
    tree = SourceTree(root, [path])
    assert reader.read_module(tree, path).bases == frozenset()
    outline = reader.build_outline(path, text)
    assert (reader.read_tests(path, text) is None) == (outline is None)
    assert isinstance(reader.find_other_change(tree, path, reader.build_outline(path, "")), str)
    if outline:
        assert reader.find_other_change(tree, path, outline) == ""


def test_any_sequence_of_tokens_is_read(tmp_path):
    words = (
        "it describe test expect const var function class import export from require async await "
        "if else for of do while return throw type enum new a b 'x' `y${a}` 1 /r/ <a/> = => , ; : "
        "? . .each .skip .map .toThrow ... * + ! < > \\ get static assert join module.exports \n"
    )
    rng = random.Random(1)

    def generate(depth):
        pieces = []
        for _ in range(rng.randrange(7)):
            if depth and rng.random() < 0.3:
                brackets = rng.choice(["()", "()", "{}", "[]"])
                pieces.append(brackets[0] + generate(depth - 1) + brackets[1])
            else:
                pieces.append(rng.choice(words.split(" ")))
        return " ".join(pieces)

    frames = ["%s", "describe('a', () => { %s })", "const a = %s", "import %s", "it(%s)"]
    for _ in range(200):
        text = rng.choice(frames) % generate(3)
        read_in_every_way(tmp_path, rng.choice(["a.js", "a.ts", "a.tsx"]), text)


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("(", ")"),
        ("`${", "}`"),
        ("<a>", "</a>"),
        ("a<", ">"),
        ("a<(", ")>"),
        ("describe('a', () => {", "})"),
        ("a => ", ""),
        ("if (a) ", ""),
        ("join('a', ", ")"),
        ("'a' + ", ""),
    ],
)
@pytest.mark.parametrize("depth", [55, 118, 1100])
def test_deep_nesting_is_read_or_refused(tmp_path, opening, closing, depth):
    read_in_every_way(tmp_path, "a.tsx", f"{opening * depth}assert(a){closing * depth}")
