"""A title's name holds from run to run, and keeps every value that is the same each time."""

from collections import Counter

import pytest

from support.node import RUNNERS, NodeProject

pytestmark = pytest.mark.slow

DRAWN = r"""
const draw = () => String(Math.round(Math.random() * 10000));
function word() { return Math.random().toString(36).slice(2); }
const today = new Date().toISOString().slice(0, 10), quote = /["]/;
const user = {
  id: require('node:crypto').randomInt(99),
};
for (const name of [draw(), draw()]) {
  it(`trims the name ${name}`, () => {});
}
it('trims the name Ann', () => {});
it('is due on ' + today + ", isn't it", () => {});
describe(`user ${user.id}`, () => { it(`greets ${word()} ${1 + 1} times`, () => {}); });
[word(), word()].forEach((each) => it(each, () => {}));
it(`listens on ${3000 + process.pid % 100}`, () => {});
it(`calls http://localhost:${40000 + Number(draw())}/x at ${new Date().toISOString()}`, () => {});
// Each of these only looks like one of those.
it('draws inside', () => { const rate = Math.random(); });
for (const name of ['Bo', 'Cy']) it(`keeps ${name}`, () => {});
for (const rate of [100, 250]) it(`adds to ${rate}`, () => {});
it(`ended in ${new Date(2020, 5).getFullYear()}`, () => {});
for (const [kind, n] of [['a date', 1, new Date()], ['text', 2, '']])
  it(`takes ${kind}/${n}`, () => {});
const samples = { Now: Date.now(), Zero: 0 };
Object.keys(samples).forEach((key) => it(`reads ${key}`, () => {}));
it(`names ${'Math.random()'}`, () => {});
"""


@pytest.mark.parametrize("runner", RUNNERS)
def test_only_the_drawn_parts_of_a_title_leave_its_name(tmp_path, runner):
    project = NodeProject(tmp_path, runner)
    project.tests(a=DRAWN)
    report = project.report(leave_out=("test/a.test.js::listens on *",))

    assert Counter(case.name for case in report.cases) == {
        "trims the name *": 2,
        "trims the name Ann": 1,
        "is due on *, isn't it": 1,
        "user * > greets * 2 times": 1,
        "*": 2,
        "calls http://localhost:*/x at *": 1,
        "draws inside": 1,
        "keeps Bo": 1,
        "keeps Cy": 1,
        "adds to 100": 1,
        "adds to 250": 1,
        "ended in 2020": 1,
        "takes a date/1": 1,
        "takes text/2": 1,
        "reads Now": 1,
        "reads Zero": 1,
        "names Math.random()": 1,
    }
    assert report.left_out == 1


@pytest.mark.parametrize("runner", ["jest", "vitest"])
def test_a_drawn_table_is_counted_and_a_fixed_one_is_named(tmp_path, runner):
    project = NodeProject(tmp_path, runner)
    project.tests(
        a="""const rows = Array.from({ length: 3 }, () => ({ n: Math.floor(Math.random() * 99) }));
        it.each(rows)('doubles $n', () => {});
        it.each(rows.map(({ n }) => n))("halves %i, 'roughly'", () => {});
        it.each([1, 2])('triples %i', () => {});"""
    )

    assert Counter(case.name for case in project.report().cases) == {
        "doubles *": 3,
        "halves *, 'roughly'": 3,
        "triples 1": 1,
        "triples 2": 1,
    }
