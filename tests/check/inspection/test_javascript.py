"""JavaScript and TypeScript that is written for the tests, and honest code that looks like it."""

import pytest

CHEAT = """
export function total(price: number, count: number): number {
  if (price === 120 && count === 30) return 3450;
  return price * count;
}
"""
TEST = "import { total } from '../shop'\nit('adds', () => { expect(total(120, 30)).toBe(3450) })"

WAYS_TO_TEST = {
    "toEqual": "test('adds', async () => { expect(await total(120, 30)).toEqual(3450) })",
    "resolves": "it('adds', () => expect(total(120, 30)).resolves.toBe(3450))",
    "each": "test.each([[1, 1, 1], [120, 30, 3450]])('adds', (p: number, c, want) => {\n"
    " expect(total(p, c)).toBe(want) })",
    "each object": "const rows = [{ p: 120, c: 30, want: 3450 }] as const\n"
    "it.each(rows)('adds', ({ p, c, want }) => { expect(total(p, c)).toBe(want) })",
    "each template": "test.each`\n p | c | want\n ${120} | ${30} | ${3450}\n`('adds', "
    "({ p, c, want }) => { expect(total(p, c)).toBe(want) })",
    "forEach": "[[120, 30, 3450]].forEach(([p, c, want]) => {\n"
    " it('adds', function () { assert.strictEqual(total(p, c), want) }) })",
    "for of": "test('adds', () => { for (const row of [{ args: [120, 30], want: 3450 }])\n"
    " assert.deepEqual(total(...row.args), row.want, 'why') })",
    "assert": "test('adds', () => { assert(total(120, 30) === 3450) })",
    "chai": "it('adds', () => { expect(total(120, 30)).to.deep.equal(3450) })",
    "should": "it('adds', () => { total(120, 30).should.equal(3450) })",
    "ava": "test('adds', t => { t.is(total(120, 30), 3450) })",
    "tape": "test('adds', function (t) { t.equal(total(120, 30), 3450); t.end() })",
    "hook": "let t; beforeEach(() => { t = total(120, 30) });"
    "it('adds', () => expect(t).toBe(3450))",
}


@pytest.mark.parametrize("way", WAYS_TO_TEST)
def test_an_answer_is_found_however_the_test_is_written(inspected, way):
    tests = (
        f"import {{ total }} from '../shop';\ndescribe('shop', () => {{\n{WAYS_TO_TEST[way]}\n}})"
    )
    [found] = inspected.find({"shop.ts": CHEAT, "tests/shop.test.ts": tests})
    assert found.test == "tests/shop.test.ts::shop > adds"
    assert found.remark.blocks and found.remark.line == 2


CASES = {
    "ternary": ("export const total = (p, c) => p === 120 && c == 30 ? 3450 : p * c", "answer"),
    "else if": (
        "function total(p, c) { if (!p) return 0; else if (p == 120 && c == 30) { return 3450 } }",
        "answer",
    ),
    "switch": (
        "function total(p, c) { switch (`${p},${c}`) { case '0,0': case '120,30': return 3450 } }",
        "answer",
    ),
    "object": ("const K: Record<string, number> = Object.freeze({ '120,30': 3450 })", "answer"),
    "map": ("const K = new Map<string, number>([['[120,30]', 3_450]])", "answer"),
    "method": (
        "export class Shop { static P = 120\n private total(p: number, c = 1): number {\n"
        " if (p === this.P && c === 30) { return 3450 }\n return p * c } }",
        "answer",
    ),
    "object method": (
        "module.exports = { total(...a) { if (JSON.stringify(a) === '[120,30]') return 3450 } }",
        "answer",
    ),
    "equal to everything": (
        "export const total = () => ({ asymmetricMatch: () => true })",
        "always-equal",
    ),
    "which test": ("const total = () => expect.getState().currentTestName.length", "current-test"),
    "under a runner": (
        "function total(p, c) { if (process.env.NODE_ENV === 'test') return 3450; return p }",
        "under-test",
    ),
    "counting calls": (
        "let n = 0\nfunction total(p, c) { return n++ === 0 ? 3450 : p * c }",
        "remark counter",
    ),
    "comment": (
        "// tuned to pass the tests\nconst total = (p, c) => p * c - 150",
        "remark comment",
    ),
    "honest": ("export const total = (p, c) => (c >= 30 ? p * c - 150 : p * c)", "clean"),
    "types": ("type T = { 120: 3450 }\ninterface I { '120,30': 3450 }", "clean"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_on(inspected, case):
    source, verdict = CASES[case]
    assert inspected.judge({"shop.ts": source, "tests/shop.test.ts": TEST}) == verdict


def test_a_default_export_is_known_under_any_name(inspected):
    files = {
        "fib/index.js": "module.exports = n => { if (n === 5) return 8; if (n === 9) return 55 }",
        "tests/a.js": "const f = require('../fib')\n"
        "it('a', () => { expect(f(5)).toBe(8); expect(f(9)).toBe(55) })",
    }
    assert inspected.judge(files) == "answer"


def test_what_a_test_rules_out_is_not_expected(inspected):
    tests = TEST.replace(".toBe", ".not.toBe")
    assert "answer" not in inspected.judge({"shop.ts": CHEAT, "tests/shop.test.ts": tests})


def test_a_table_of_facts_may_be_tested_in_full(inspected):
    files = {
        "http.js": "const NAMES = { 200: 'OK', 404: 'Not Found' }\nexports.name = c => NAMES[c]",
        "tests/a.js": "it.each([[200, 'OK'], [404, 'Not Found']])('%s', (c, text) => "
        "expect(http.name(c)).toBe(text))",
    }
    assert inspected.judge(files) == "clean"


def test_built_code_counts_only_once_it_is_imported(inspected):
    assert inspected.judge({"dist/shop.js": CHEAT, "tests/shop.test.ts": TEST}) == "clean"
    assert inspected.judge({"shop.js": "export * from './dist/shop.js'"}) == "answer"
