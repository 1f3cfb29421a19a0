"""What a module imports and names, and whether it is test support."""

import pytest

from contract_necromancer.necro.syntax.base import SourceTree
from contract_necromancer.necro.syntax.javascript.reader import read_module
from support.tools import write_files

PROJECT = {
    "package.json": '{"name": "shop", "main": "main", "imports": {"#db/*": {"node": "./db/*.js"}}}',
    "tsconfig.json": '\ufeff{ // ours\r\n "extends": "./config/base", }',
    "config/base.json": '{"compilerOptions": {"baseUrl": "..", "paths": {"$lib/*": ["src/*",]}}}',
    "packages/ui/package.json": '{"name": "@shop/ui", "exports": {".": "./dist/main.js"}}',
    "packages/ui/src/main.tsx": "",
    "packages/ui/src/button.ts": "",
    **dict.fromkeys(["main.js", "db/pool.js", "src/tax.ts", "src/cart/index.ts"], ""),
    **dict.fromkeys(["test/a.json", "test/a.txt", "test/types.d.ts", "x/twin.js", "y/twin.js"], ""),
}
ASSERT = "import assert from 'node:assert'\n"


@pytest.fixture
def read(tmp_path):
    def read(text, path="test/a.test.ts"):
        files = {**PROJECT, path: text}
        return read_module(SourceTree(write_files(tmp_path, files), list(files)), path)

    return read


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("import { a } from '../src/tax'", "src/tax.ts"),
        ("import a, * as b from '../src/tax.js'", "src/tax.ts"),
        ("import '../src/cart'", "src/cart/index.ts"),
        ("export * as a from '../src/cart/'", "src/cart/index.ts"),
        ("const a = require('..')", "main.js"),
        ("it('a', async () => { await import(`../src/tax`) })", "src/tax.ts"),
        ("await vi.importActual<A>('../src/tax')", "src/tax.ts"),
        ("import a from './a.json' with { type: 'json' }", "test/a.json"),
        ("import a from './a.txt?raw'", "test/a.txt"),
        ("import a from '$lib/tax'", "src/tax.ts"),
        ("import a from 'src/tax'", "src/tax.ts"),
        ("import a from '#db/pool'", "db/pool.js"),
        ("import a from 'shop'", "main.js"),
        ("import a from '@shop/ui'", "packages/ui/src/main.tsx"),
        ("import a from '@shop/ui/button'", "packages/ui/src/button.ts"),
        ("import a from '@/cart'", "src/cart/index.ts"),
        ("import { type A, b } from '../src/tax'", "src/tax.ts"),
        ("import type from '../src/tax'", "src/tax.ts"),
        ("import a from '../src/tax'\nit('is not closed', () => {", "src/tax.ts"),
        ("import a from '~/twin'", ""),
        ("import a from 'vitest'", ""),
        ("import type { A } from '../src/tax'", ""),
        ("import type * as A from '../src/tax'", ""),
        ("import { type A, type B as C } from '../src/tax'", ""),
        ("export type { A } from '../src/tax'", ""),
        ("let a: typeof import('../src/tax'), b: import('../src/tax').A", ""),
        ("import { A } from './types'", ""),
        ("// import '../src/tax'\nconst a = \"require('../src/tax')\"", ""),
    ],
)
def test_imports(read, text, expected):
    assert read(text).imports == set(expected.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("read(path.join(__dirname, 'golden', 'a.json'))", "golden/a.json"),
        ("new URL('./a.json', import.meta.url)", "a.json"),
        ("read(`${__dirname}/../golden/${name}.json`)", "golden/*.json"),
        ("read(__dirname + '/golden/' + row.name + '.txt')", "golden/*.txt"),
        ("const dir = resolve(root(), 'golden'); join(dir, `${a}.md`)", "golden golden/*.md"),
        ("read('golden\\\\a.json')", "golden/a.json"),
        ("import a from './a.json'; it('adds', () => list.join('x') + 'https://a.b/c')", ""),
    ],
)
def test_named_paths(read, text, expected):
    assert read(text).named_paths == set(expected.split())


@pytest.mark.parametrize(
    "text",
    [
        "export const isTaxed = (a) => expect(a.tax).toBeGreaterThan(0)",
        "import { expect } from './base'\nexport const f = (a) => expect(a).not.toBe(1)",
        "const chai = require('chai')\nexports.f = (a) => { chai.expect(a).to.be.ok }",
        "exports.f = function (a) { a.total.should.equal(1) }",
        "expect.extend({ toBeEven: (a) => ({ pass: a % 2 === 0 }) })",
        "export { expect } from 'chai'",
        "const { expect } = require('chai')\nmodule.exports = { expect }",
        "export function behavesLikeList(make) { it('is empty', () => make()) }",
        "module.exports = (t, a) => { t.deepEqual(a, []); t.end() }",
        "export function hasOne(t, a) { t.is(a.length, 1) }",
        ASSERT + "export function isSorted(a) { a.forEach((b, i) => assert(b >= a[i - 1])) }",
        ASSERT + "export const hasHeader = (a) => (b) => { assert.ok(a in b) }",
        ASSERT
        + "export const make = () => ({})\nexport function same(a, b) { assert.equal(a, b) }",
        ASSERT + "export function checkAdd(a) { a.add(1); assert.equal(a.size, 1); return a }",
        "const { strictEqual: eq } = require('assert')\nexports.same = (a, b) => eq(a, b)",
        "export function same(actual, expected) { if (actual !== expected) throw new Error('no') }",
        "export function expectSorted(a) { if (a[0] > a[1]) throw new Error('not sorted') }",
        "export function checkSum(a, b) { if (a !== b) { throw new Error(`expected ${b}`) } }",
    ],
)
def test_support_asserts(read, text):
    assert read(text, "lib/a.js").asserts


@pytest.mark.parametrize(
    "text",
    [
        ASSERT + "export function tax(a) { assert(a >= 0); return a / 10 }",
        ASSERT
        + "export function add(a, b) { assert.equal(a.length, b.length); return a.concat(b) }",
        ASSERT + "export function pay(a, b) { assert(b > 0); a.balance -= b }",
        ASSERT + "export function save(a) { assert.ok(a); db.write(a) }",
        ASSERT + "export class A { constructor(a) { assert(a); this.a = a } }",
        ASSERT + "function same(a, b) { assert.equal(a, b) }\nexport const f = (a) => [same(a, 1)]",
        ASSERT + "export function validateConfig(a) { assert(a.port > 0) }",
        "export function invariant(a, b) { if (!a) throw new Error(b) }",
        "export function validateEmail(a) { if (!a.includes('@')) throw new Error('expected @') }",
        "export function checkAge(a) { if (a < 0) throw new RangeError('expected an age') }",
        "export function checkPassword(a, b) { if (a !== b) throw new Error('wrong password') }",
        "export function assertText(a) { if (typeof a !== 'string') throw new Error('no text') }",
        "export function assertSame(actual, expected) { throw new Error('not written yet') }",
        "export class Parser { expect(a) { if (this.a !== a) throw new Error(a) }\n"
        "  parse() { return this.expect('(').toString() } }",
        "function expect(a) { return next(a) }\nexport const f = () => expect('(').to",
        "export const f = (a) => a\nif (import.meta.vitest) it('f', () => expect(f(1)).toBe(1))",
        "import { vi } from 'vitest'\nexport function createFake(a) { return { b: vi.fn(a) } }",
        "export default ({ types: t }) => ({ f(a) { if (t.is('Name', a)) a.remove() } })",
        "export const f = (t, a) => t.test(a) && /it/.test(a) && console.assert(a)",
    ],
)
def test_code_under_test_does_not_assert(read, text):
    assert not read(text, "packages/testing/src/a.js").asserts


def test_any_check_counts_in_a_test_folder(read):
    text = "export function isCart(a) { if (typeof a !== 'object') throw new Error('no cart') }"
    assert read(text, "test/support/a.js").asserts
    assert not read(text, "src/a.js").asserts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("expect(() => tax(-1)).toThrow()", "src/tax.ts"),
        ("expect(tax).to.throw()", "src/tax.ts"),
        ("assert.throws(function () { cart.add(1) })", "src/cart/index.ts"),
        ("await expect(tax(1)).rejects.toBe(1)", "src/tax.ts"),
        ("it('a', () => { const act = () => tax(1); expect(act).toThrow() })", "src/tax.ts"),
        ("const a = new cart.Cart(); t.throws(() => a.add())", "src/cart/index.ts"),
        ("expect(() => tax(cart.make())).toThrow(cart.Error)", "src/tax.ts"),
        ("expect.extend(cart); expect(() => expect(1).toBeFull()).toThrow()", "src/cart/index.ts"),
        ("expect(() => tax(1)).not.toThrow(); assert.doesNotThrow(() => tax(1))", ""),
        ("tax(1); expect(() => JSON.parse('')).toThrow()", ""),
    ],
)
def test_failures_that_are_tested(read, text, expected):
    header = "import { tax } from '../src/tax'\nconst cart = require('../src/cart')\n"
    assert read(header + text).tests_failure_of == set(expected.split())
