"""What a bare freeze takes from a project that uses Playwright."""

import json

import pytest

from support.proposals import JS_TEST, Proposed

CONFIG = """import shared from './playwright.shared';
import { PORT } from './src/port';
export default defineConfig({ ...shared, testDir: path.join(__dirname, 'browser-tests'),
  globalSetup: require.resolve('./tools/seed'), globalTeardown: ['./tools/later.ts'],
  // globalSetup: './src/old.ts',
  reporter: [['json', { outputFile: './out.js' }], ['list'], ['tools/mine.ts']], webServer: {
  command: './server.js' }, outputDir: path.join('browser-tests', 'out'),
});"""


def build_manifest(**scripts):
    return json.dumps({"scripts": scripts, "devDependencies": {"@playwright/test": "1"}})


def test_the_config_and_what_it_loads_are_held_and_the_server_is_free(tmp_path):
    held = ["playwright.shared.ts", "tools/seed.ts", "tools/mine.ts", "browser-tests/pages/cart.ts"]
    absent = ["playwright.config.js", "tools/seed.js", "tools/seed/index.js", "tools/later.ts"]
    free = ["server.js", "out.js", "src/port.ts", "src/old.ts", "browser-tests/out/a/trace.zip"]
    files = {
        **dict.fromkeys([*held, *free], ""),
        "package.json": build_manifest(test="playwright test"),
        "playwright.config.ts": "\ufeff" + CONFIG.replace("\n", "\r\n"),
        "browser-tests/cart.spec.ts": JS_TEST,
    }
    proposed = Proposed(tmp_path, files)

    assert proposed.runs == ["npm test"]
    assert list(filter(proposed.holds, [*held, *absent, *free])) == [*held, *absent]


@pytest.mark.parametrize(
    ("setting", "snapshot"),
    [
        ("", "src/a.spec.ts-snapshots/home.aria.yml"),
        ("snapshotDir: './shots'", "shots/a.spec.ts-snapshots/home.png"),
        ("snapshotPathTemplate: 'ui/shots{/projectName}/{arg}{ext}'", "ui/shots/big/home.png"),
        ("expect: { toHaveScreenshot: { pathTemplate: '{testDir}/shots/{arg}' } }", "src/shots/a"),
        ("snapshotPathTemplate: 'src/{testFileName}-snapshots/{arg}'", "src/a.spec.ts-snapshots/a"),
    ],
)
def test_a_snapshot_yet_to_be_written_is_held_and_the_source_is_not(tmp_path, setting, snapshot):
    files = {
        "package.json": build_manifest(test="playwright test"),
        "playwright.config.ts": f"export default {{ testDir: 'src', {setting} }};",
        "src/a.spec.ts": "test('a', ({ page }) => expect(page).toHaveScreenshot());",
        "src/app.ts": "",
    }
    proposed = Proposed(tmp_path, files)

    assert proposed.holds(snapshot) and not proposed.holds("src/app.ts")


@pytest.mark.parametrize(
    ("scripts", "run"),
    [
        ({}, "node_modules/.bin/playwright test"),
        ({"test": "jest", "e2e": "playwright test"}, "npm test"),
    ],
)
def test_playwright_is_chosen_only_where_there_are_no_unit_tests(tmp_path, scripts, run):
    files = {"package.json": build_manifest(**scripts), "tests/a.spec.js": JS_TEST}

    assert Proposed(tmp_path, files).runs == [run]


@pytest.mark.parametrize("flag", ["-c ui", "--config=ui/playwright.config.ts"])
def test_a_config_that_the_command_names_is_held_and_no_browser_is_installed(tmp_path, flag):
    files = {
        "package.json": build_manifest(
            pretest="playwright install", test=f"playwright test {flag}"
        ),
        "ui/playwright.config.ts": "export default { globalSetup: './seed.ts' };",
        "ui/a.spec.ts": JS_TEST,
    }
    proposed = Proposed(tmp_path, files)

    assert proposed.runs[0] == "npm test --ignore-scripts"
    assert proposed.holds("ui/playwright.config.ts") and proposed.holds("ui/seed.ts")
