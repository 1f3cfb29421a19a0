"""Playwright's outcomes, selectors and snapshots. Only the last test opens a page."""

import shutil

import pytest

from support.node import NodeProject
from support.toolchains import list_outcomes, need

pytestmark = pytest.mark.slow

A, B = "test/a.test.js", "test/b.test.js"


@pytest.fixture
def project(tmp_path):
    return configure(NodeProject(tmp_path / "my project", "playwright"))


def configure(project, settings=""):
    project.write({"playwright.config.js": f"module.exports = {{ workers: 1, {settings} }};"})
    return project


def read_tests(project):
    return {path: path.read_bytes() for path in project.root.glob("test/**/*") if path.is_file()}


def test_each_outcome_is_reported_past_the_first_failure(project):
    project.tests(
        a="""test.describe('tax', () => {
          test('fails', () => expect(100).toBe(120));
          test('passes', () => {});
          test.skip('skipped', () => {});
          test.fixme('unfinished', () => {});
          test('skips itself', () => test.skip(true, 'no printer'));
          test.fail('known bug', () => expect(1).toBe(2));
          test.fail('mended bug', () => {});
        });
        test.describe(() => {
          test.beforeAll(() => test.skip());
          for (const n of [1, 2]) test(`skipped by a hook ${n}`, () => {});
        });
        test.describe.serial('steps', () => {
          test('first', () => expect.soft(1).toBe(2));
          test('second', () => {});
        });
        test('exits', () => process.exit(0));
        test('filtered @slow', () => {});"""
    )
    run = project.run("playwright test -x --grep-invert @slow --ui --last-failed")
    report = run.reports["playwright"]
    cases = {case.name: case for case in report.cases}

    assert {name: case.outcome.value for name, case in cases.items()} == {
        "tax > fails": "failed",
        "tax > passes": "passed",
        "tax > skipped": "skipped",
        "tax > unfinished": "skipped",
        "tax > skips itself": "skipped",
        "tax > known bug": "xfailed",
        "tax > mended bug": "failed",
        "skipped by a hook 1": "skipped",
        "skipped by a hook 2": "skipped",
        "steps > first": "failed",
        "steps > second": "failed",
        "exits": "failed",
    }
    assert "Expected: 120 Received: 100" in cases["tax > fails"].summary
    assert f"{A}:3" in cases["tax > fails"].detail
    assert cases["tax > skips itself"].summary == "no printer"
    assert cases["tax > unfinished"].declared_in == cases["tax > known bug"].declared_in == A
    assert (report.finished, report.canary_failed, run.process.code) == (True, None, 1)


def test_a_retry_is_flaky_and_the_projects_own_reporters_stay(project):
    configure(project, "retries: 1, reporter: [['./mine.js'], ['html', { open: 'always' }]]")
    project.write({"mine.js": "module.exports = class { onEnd() { console.log('mine ran'); } };"})
    project.tests(
        a="test('steady', () => {}); test('shaky', ({}, info) => expect(info.retry).toBe(1));"
    )
    run = project.run()

    assert [(case.name, case.outcome.value, case.flaky) for case in run.cases] == [
        ("steady", "passed", False),
        ("shaky", "passed", True),
    ]
    assert run.process.code == 0 and "mine ran" in run.process.tail
    assert (project.root / "playwright-report/index.html").exists()


def test_selectors_reach_each_project_and_spare_the_one_that_prepares(project):
    configure(
        project,
        """projects: [{ name: 'setup', testMatch: /login/ },
          ...['big', 'small'].map((name) => ({ name, dependencies: ['setup'] }))]""",
    )
    project.write(
        {"test/login.js": "require('@playwright/test').test('in', () => console.log('IN'));"}
    )
    project.tests(a="test('x', () => {}); test('y', () => {});", b="throw new Error('loaded');")

    run = project.run(leave_out=(B, f"{A}::x", f"{A}::y[small]"))
    assert list_outcomes(run) == {"test/login.js::in[setup]": "passed", f"{A}::y[big]": "passed"}
    assert (run.process.code, run.reports["playwright"].left_out) == (0, 3)

    run = project.run(only=(f"{A}::x",))
    assert list_outcomes(run) == {f"{A}::x[big]": "passed", f"{A}::x[small]": "passed"}
    assert run.process.code == 0 and "IN" in run.process.tail

    run = project.run(only=("test/helper.js",))
    assert (run.process.code, run.cases, run.unloaded) == (0, [], [])


def test_what_only_puts_aside_is_skipped(project):
    configure(project, "projects: [{ name: 'big' }]")
    project.tests(a="test.only('easy', () => {});", b="test('hard', () => expect(1).toBe(2));")

    assert list_outcomes(project.run()) == {
        f"{A}::easy[big]": "passed",
        f"{B}::hard[big]": "skipped",
    }


def test_files_that_do_not_load_are_named_and_the_rest_run(project):
    project.tests(a="test('early', () => {}); require('../missing.js');", b="test('x', () => {});")
    project.write({"test/c.spec.ts": "test('broken', () => {"})
    run = project.run(thorough=True)

    assert sorted(file.file for file in run.unloaded) == [A, "test/c.spec.ts"]
    assert "missing.js" in run.unloaded[0].summary
    assert (list_outcomes(run), run.process.code) == ({f"{B}::x": "passed"}, 1)


def test_a_failing_global_setup_is_named_and_gives_a_freeze_no_list(project):
    configure(project, "globalSetup: './seed.js'")
    project.write({"seed.js": "module.exports = () => { throw new Error('no seed'); };"})
    project.tests(a="test('x', () => {});")

    report = project.report()
    assert [(file.file, file.summary) for file in report.unloaded] == [
        ("playwright.config.js", "Error: no seed")
    ]
    assert report.settings_loaded == ("playwright.config.js", "seed.js")
    report = project.report(thorough=True)
    assert (report.finished, report.unloaded, report.cases) == (False, (), ())


def test_a_failing_global_teardown_fails_the_last_test(project):
    configure(project, "globalTeardown: './sweep.js'")
    project.write({"sweep.js": "module.exports = () => { throw new Error('left over'); };"})
    project.tests(a="test('x', () => {});")

    assert [case.summary for case in project.run().cases] == ["Error: left over"]


def test_an_exit_while_loading_leaves_the_run_unfinished(project):
    project.tests(a="process.exit(0);")
    run = project.run()

    assert (run.process.code, run.reports["playwright"].finished) == (0, False)


def test_a_listing_is_no_run(project):
    project.tests(a="test('x', () => {});")
    run = project.run("playwright test --list")

    assert (run.process.code, run.reports) == (0, {})


@pytest.mark.parametrize(
    ("matcher", "canary_failed"), [("toBe", False), ("toHaveText", False), ("toBeEven", None)]
)
def test_a_replaced_matcher_is_noticed_and_a_new_one_is_fine(project, matcher, canary_failed):
    project.tests(
        a=f"""const stub = {{ {matcher}: async () => {{}} }};
        require('@playwright/test').expect = (value) => Object.assign({{}}, expect(value), stub);
        test('x', () => {{}});"""
    )

    assert project.report().canary_failed is canary_failed


def test_snapshots_are_compared_traced_and_never_written(project):
    configure(project, "updateSnapshots: 'all', snapshotPathTemplate: 'kept/{arg}{ext}'")
    project.write({"kept/right.txt": "1", "kept/wrong.txt": "2"})
    project.tests(
        a="""for (const name of ['right', 'wrong', 'missing'])
          test(name, () => expect('1').toMatchSnapshot(`${name}.txt`));"""
    )
    run = project.run("playwright test -u", traced=("node",))

    assert [case.outcome.value for case in run.cases] == ["passed", "failed", "failed"]
    assert {path.name: path.read_text() for path in project.root.glob("kept/*")} == {
        "right.txt": "1",
        "wrong.txt": "2",
    }
    assert {read.path for read in run.usage.reads if read.snapshot} == {
        f"kept/{name}.txt" for name in ("right", "wrong", "missing")
    }


def test_missing_snapshots_of_a_page_fail_and_stay_missing(project):
    need("chromium")
    launch = (
        f"executablePath: '{shutil.which('chromium')}', args: ['--disable-gpu', '--disable-quic']"
    )
    configure(
        project,
        f"expect: {{ timeout: 500 }}, use: {{ headless: false, launchOptions: {{ {launch} }} }}",
    )
    project.write({"test/a.test.js-snapshots/right.aria.yml": '- heading "Shop"'})
    project.tests(
        a="""test.beforeEach(({ page }) => page.setContent('<h1>Shop</h1>'));
        const aria = (page, name, timeout) =>
          expect(page.locator('body')).toMatchAriaSnapshot({ name, timeout });
        test('right', ({ page }) => aria(page, 'right.aria.yml', 20000));
        test('no picture', ({ page }) => expect(page).toHaveScreenshot('missing.png'));
        test('no outline', ({ page }) => aria(page, 'missing.aria.yml'));"""
    )
    before = read_tests(project)
    run = project.run()

    assert list_outcomes(run) == {
        f"{A}::right": "passed",
        f"{A}::no picture": "failed",
        f"{A}::no outline": "failed",
    }
    assert all("A snapshot doesn't exist" in case.detail for case in run.cases[1:])
    assert read_tests(project) == before
