"""Added tests are told from every other change, by the old file's outline alone."""

import pytest

from contract_necromancer.necro.syntax.base import SourceTree
from contract_necromancer.necro.syntax.javascript.reader import build_outline, find_other_change
from support.tools import write_files

OLD = """\
/** @jest-environment node */
import { describe, expect, it } from 'vitest'
import { Cart, tax } from './shop'
const { rate } = require('./rates')
const cart = new Cart()
let count = 0
function makeRow() { return { price: 1 } }
function reset() { count = 0 }
//TOP
describe('tax', () => {
  beforeEach(() => { reset() })
  //SUITE
  it('is a tenth', () => {
    expect(tax(100)).toBe(rate * 100)
    return
    fetch()
  })
  describe('rows', () => {
    it.each([[1, 2], [3, 4]])('of %s', (x) => expect(<p>one two</p>).toBe(x))
    //INNER
  })
})
"""
OTHER_FILES = {
    "shop.ts": "",
    "makers.ts": "export const defineStore = () => beforeEach(() => {})",
    "hooks.ts": "export const a = 1\nbeforeEach(() => {})",
    "globals.ts": "export const a = 1\nglobalThis.expect = a",
    "b.test.ts": "export const a = 1",
}
USE = "\nit('new', () => a)"
MAKERS = "import { defineStore, ref, useFakeClock, within } from './makers'\n"


@pytest.fixture
def judge(tmp_path):
    def judge(new, old=OLD, path="a.test.tsx"):
        files = {**OTHER_FILES, path: new}
        tree = SourceTree(write_files(tmp_path, files), list(files))
        return find_other_change(tree, path, build_outline(path, old))

    return judge


def add_suite(body):
    return f"{OLD}{MAKERS}describe('new', () => {{\n{body}{USE}\n}})\nit('uses', () => ref)"


@pytest.mark.parametrize("place", ["//TOP", "//SUITE", "//INNER"])
@pytest.mark.parametrize(
    "code",
    [
        "it('new', () => { Math.random = vi.spyOn(cart, 'add'); count++ })",
        "it.each([makeRow(), { price: vi.fn(), b: expect.any(Number) }])('new %s', () => {})",
        "it.each`\na\n${1}`('new $a', () => {})",
        "it.skip('new', async () => {}, 5000); it.todo('later')",
        "describe('new', function () { this.timeout(9); beforeEach(reset); it('a', () => {}) })",
        "describe('tax', () => { it('new', () => {}) })",
        "describe('rows', () => { it('new', () => {}) })",
        "describe.each([1, 2])('new %s', (a) => { it('b', () => a) })",
        "function a() { cart.clear() }" + USE,
        "const a = async <T,>(b: T): Promise<void> => { count = 1 }" + USE,
        "type A = { b(): void }\ninterface B { c: A }\nenum C { D = 1 }",
        "const a = [{ b: -1, c: /d/, e: new Map([[1, 'f'.repeat(2)]]) }] as const" + USE,
        "class A extends Cart { b = 1; add() { count++ } }\nconst a = <A b={1} />" + USE,
        "for (const a of [1, 2]) { if (a) it(`new ${a}`, () => {}) }",
        "for (let i = 0; i < 2; i++) it(`new ${i}`, () => {})",
        ";[1, 2].forEach((a) => { const b = a * 2; it(`new ${b}`, () => {}) })",
        "function share(a) { it(`new ${a}`, () => {}) }\nshare(1)",
    ],
)
def test_an_addition_in_any_place(judge, place, code):
    assert judge(OLD.replace(place, code)) == ""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{ Cart, tax } from './shop'", '{\n  tax,\n  total,\n  Cart,\n} from "./shop";'),
        ("expect, it }", "afterEach, expect, it, vi }"),
        ("{ rate }", "{ limit: top, rate }"),
        ("//TOP", "import type { A } from './hooks'"),
        ("//TOP", MAKERS + "const a = defineStore('a', {})" + USE),
        ("//TOP", "import { join } from 'node:path'\nconst a = join(__dirname, 'b')" + USE),
        ("tax(100))", "\n/* why */ tax(\n100,\n),\n)"),
        ("<p>one two</p>", "<p>\n  one\n  two\n</p>"),
        ("count = 0 }", "count = 0; };"),
        ("/** @jest-environment node */", "/**\n * Tax.\n * @jest-environment node\n */"),
        ("\n", "\r\n"),
        ("/**", "\ufeff/**"),
    ],
)
def test_imports_and_layout_are_free(judge, old, new):
    assert old in OLD
    assert judge(OLD.replace(old, new)) == ""


@pytest.mark.parametrize(
    "body",
    [
        "const a = defineStore('a', { state: () => ({ n: 0 }), actions: { up() { this.n++ } } })",
        "const a = defineStore('a', () => { const n = ref(0); return { up: () => n.value++ } })",
        "let cart, a; beforeEach(() => { cart = a = vi.spyOn(Math, 'random') })",
        "const a = vi.fn(() => count++).mockReturnValue(1)",
        "const a = new Cart(rate)",
    ],
)
def test_a_new_suite_may_make_what_it_needs(judge, body):
    assert judge(add_suite(body)) == ""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("rate * 100", "10"),
        ("    expect(tax", "    return\n    expect(tax"),
        ("return\n    fetch", "return fetch"),
        ("[3, 4]]", "[3, 4], [5, 6]]"),
        ("[3, 4]]", "[3, 4],,]"),
        ("it('is a", "it.skip('is a"),
        ("describe('rows'", "describe.skip('rows'"),
        ("  describe('rows'", "})\ndescribe('tax', () => {\n  describe('rows'"),
        ("  beforeEach(() => { reset() })\n", ""),
        ("const cart = new Cart()\nlet count = 0", "let count = 0\nconst cart = new Cart()"),
        ("let count = 0", "let count = 0\n;[1].length\n"),
        ("let count = 0", "let count = 0\n(it('new', () => {}))"),
        ("Cart, tax }", "Cart, total as tax }"),
        ("'./shop'", "'./makers'"),
        ("one two", "one  two"),
        ("environment node", "environment jsdom"),
        ("/** @jest", "it('new', () => {})\n/** @jest"),
        ("//TOP", "it('@vitest-environment jsdom', () => {})"),
        ("//TOP", "it('new', () => {"),
    ],
)
def test_a_change_to_frozen_code(judge, old, new):
    assert old in OLD
    assert judge(OLD.replace(old, new)) != ""


@pytest.mark.parametrize(
    ("place", "code", "phrase"),
    [
        ("//TOP", "afterEach(() => {})", "line 9 adds a hook"),
        ("//INNER", "test.beforeEach(() => {})", "line 20 adds a hook"),
        ("//TOP", "function b() { beforeEach(reset) }\nb()", "adds a hook"),
        ("//TOP", "import { afterAll as b } from 'vitest'\nb(reset)", "adds a hook"),
        ("//SUITE", "it('is a tenth', () => {})", "second test"),
        ("//TOP", "describe('tax', () => it('is a ' + 'tenth', () => {}))", "second test"),
        ("//SUITE", "const tax = () => 10", "name tax"),
        ("//INNER", "function expect() {}", "name expect"),
        ("//TOP", "const { b: [fetch] } = {}", "name fetch"),
        ("//SUITE", "if (rate) { var tax = 1 }", "name tax"),
        ("//SUITE", "for (var tax of [1]) it(`${tax}`, () => {})", "name tax"),
        ("//TOP", "import { beforeEach } from './shop'", "name beforeEach"),
        ("//TOP", "import { total as test } from './shop'", "name test"),
        ("//TOP", "it.only('new', () => {})", ".only"),
        ("//TOP", "fdescribe('new', () => {})", ".only"),
        ("//TOP", "it('new', { only: true }, () => {})", ".only"),
        ("//TOP", "it('new', () => { vi.mock('./shop') })", "vi.mock"),
        ("//TOP", "function b() { jest.mock('./shop') }", "jest.mock"),
        ("//TOP", "const b = vi.hoisted(() => 1)", "vi.hoisted"),
        ("//TOP", "expect.extend({})", "expect.extend"),
        ("//TOP", "import './makers'", "loads a module"),
        ("//TOP", "import {} from './makers'", "loads a module"),
        ("//TOP", "require('./makers')", "calls require"),
        ("//TOP", "import a from './makers'", "no test uses"),
        ("//TOP", "import { a } from './hooks'" + USE, "sets up tests"),
        ("//TOP", "import { a } from './globals'" + USE, "sets up tests"),
        ("//TOP", "import { a } from './b.test'" + USE, "sets up tests"),
        ("//TOP", "const a = tax(1)" + USE, "calls tax"),
        ("//SUITE", "return", "not a test"),
        ("//SUITE", "this.retries(9)", "setting"),
        ("//TOP", "it('new', () => { a = {} / 1 }); reset(); it('b', () => { 1 / 1 })", "two ways"),
        ("//TOP", "type A = <T>(b: T) => void; reset() // </T>", "two ways"),
        ("//SUITE", "var t\\u0061x = 1", "line 12"),
    ],
)
def test_what_is_no_addition_is_named(judge, place, code, phrase):
    assert phrase in judge(OLD.replace(place, code))


@pytest.mark.parametrize(
    "body",
    [
        "Cart.prototype.add = () => {}",
        "count = 1",
        "{ let count } count++",
        "reset()",
        "const a = reset()",
        "const a = (count = 1)",
        "const a = delete cart.b",
        "const a = vi.spyOn(cart, 'add')",
        "const a = sinon.stub(Math, 'random')",
        "const a = useFakeClock()",
        "const a = Object.assign(Cart, {})",
        "const a = Object.freeze(cart)",
        "const a = cart.clear()",
        "const b = cart, a = within(b)",
        "const unused = within(1)",
        "const a = within(() => { Math.random = () => 0 })",
        "const a = within(() => { const b = Math; b.random = () => 0 })",
        "const a = within(reset)",
        "const a = within(() => vi.useFakeTimers())",
        "const a = [1].map(() => count++)",
        "const a = [1].map(reset)",
        "const a = new Promise(() => { cart.b = 1 })",
        "const a = `${{ toString() { count++ } }}`",
        "const a = { get b() { count++ } }.b",
        "const a = { join: reset }.join()",
        "const a = { [reset()]() {} }",
        "const a = <p b={reset()} />",
        "const { a = reset() } = {}",
        "class A { static b = reset() }",
        "class A { constructor() { count++ } }\nconst a = new A()",
        "(() => { count++ })()",
        "function b() {}\n+reset()",
        "type B = C\n(reset())",
        "let b: C\n[reset()]",
        "const it = (b, c) => c()",
        "it(`${reset()}`, () => {})",
        "it.each([cart.b = 1])('b', () => {})",
        "describe('b', reset)",
        "describe('b', (c = reset()) => {})",
        "describe.each([cart])('b', (c) => { const a = within(c) })",
        "const b = { test(c, d) { d() } }; b.test('c', () => count++)",
    ],
)
def test_code_that_could_change_something_while_the_file_loads(judge, body):
    assert judge(add_suite(body)).startswith(("line 25 ", "line 26 "))


def test_a_script_stays_strict_and_stays_a_script(judge):
    old = "'use strict'\nvar a = require('a')\n  , c = require('c');\ntest('a', (t) => {})\n"
    more = old.replace(", c", ", b = require('b')\n  , c") + "test('b', (t) => b)"
    assert judge(more, old, "a.js") == ""
    assert "use strict" in judge(f"test('b', () => {{}});\n{old}", old, "a.js")
    assert "ES module" in judge(f"{old}import b from 'b'\ntest('b', () => b)", old, "a.js")


def test_a_suite_in_a_loop_takes_tests(judge):
    old = "for (const a of b) {\n  describe(a, () => {\n    it('c', f)\n  })\n}"
    assert judge(old.replace("f)", "f); it('d', f)"), old) == ""
    assert (
        judge(old.replace("f)", "f); a.clear()"), old) == "line 3 calls clear while the file loads"
    )


def test_an_outline_is_the_same_everywhere():
    assert build_outline("a.js", "import a from 'a'\ndescribe('b', () => { it('c', a) })") == [
        "97cf8e357b3e1bef",
        "3cab7ea869d9882d",
        "728973c294a616bc",
        "c7f00ae55d3344ec",
        "361e48d0308f20e3",
        "361e48d0308f20e3",
    ]
