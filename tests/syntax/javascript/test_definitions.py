"""A file's tests, by the names that a run gives them."""

import pytest

from contract_necromancer.necro.syntax.javascript.reader import read_tests
from support.node import RUNNERS, NodeProject, list_outcomes


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("describe('a', () => { context(`b`, function () { it('c', f) }) })", ["a > b > c"]),
        ("test.each([1])('a %s', f); it.each`b`('c $b', f)", ["a %s", "c $b"]),
        ("describe.each<A>(rows)('a %s', () => it.concurrent.only('b', f))", ["a %s > b"]),
        ("for (const a of b) it(`has ${a}`, () => {}); it(a.b, () => {})", ["`has ${a}`", "a.b"]),
        ("test('a', async (t) => { await t.test('b', (st) => {}) })", ["a", "a > b"]),
        ("const tape = require('tape'); tape('a', (t) => {})", ["a"]),
        (
            "import check, { suite as group } from 'node:test'\ngroup('a', () => check('b', f))",
            ["a > b"],
        ),
        ("test(function adds() {})", ["adds"]),
        ("import { test as base } from 'vitest'\nconst db = base.extend({})\ndb('a', f)", ["a"]),
        (
            "test.describe.serial('a', () => { test.use({}); test.skip(isSlow, 'why')\n"
            "test.beforeEach('b', f); test('c', async () => { await test.step('d', f) }) })",
            ["a > c"],
        ),
        ("pattern.test('a'); function test(a) {}; test('b', f); c = { it(d) {} }", []),
    ],
)
def test_names(text, names):
    assert [test.name for test in read_tests("a.ts", text)] == names


@pytest.mark.parametrize(
    ("text", "may_skip"),
    [
        ("it('a', () => { list.skip(1) })", False),
        ("test('a', { skip: false }, () => {})", False),
        ("it.only('a', f); it('b', f)", False),
        ("it('a', f); it.only('b', f)", True),
        ("it('a')", True),
        ("it.todo('a')", True),
        ("xit('a', f)", True),
        ("it.skipIf(b)('a', f)", True),
        ("test.failing('a', f)", True),
        ("test('a', { skip: isSlow }, () => {})", True),
        ("describe.skip('a', () => it('b', f))", True),
        ("it('a', function () { if (b) this.skip() })", True),
        ("test('a', (t) => t.todo())", True),
        ("const maybe = isLinux ? it : it.skip\nmaybe('a', f)", True),
    ],
)
def test_skips(text, may_skip):
    assert read_tests("a.js", text)[0].may_skip is may_skip


def test_line_text_and_assertions():
    body = (
        "expect.assertions(1); expect(a).toBe(1); assert.ok(b); t.equal(c, 1); assertPaid(d); e()"
    )
    text = f"it.each([\n1])('a', (t) => {{ {body} }})"
    (test,) = read_tests("a.js", f"// one\n\n{text};\n")
    assert (test.line, test.text, test.assertions) == (3, text, 4)


@pytest.mark.slow
@pytest.mark.parametrize("runner", RUNNERS)
def test_names_are_those_of_a_real_run(tmp_path, runner):
    project = NodeProject(tmp_path, runner)
    project.tests(
        a=r"""
        describe('tax', () => {
          describe("it's " + 'größer', () => { it('has\n  two lines \u00e9', () => {}) })
          it('on 2024-01-02T03:04:05Z at localhost:43210 in /tmp/a', () => {})
          it.skip(`is 0.30000000000000004`, () => {})
        })"""
    )
    tests = read_tests("a.test.js", (tmp_path / "test/a.test.js").read_text())
    assert {test.name for test in tests} == list_outcomes(project.report()).keys()
