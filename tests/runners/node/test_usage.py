"""Which project files a Node run is seen to load, read and write."""

import pytest

from contract_necromancer.necro.runners.usage import FileRead
from support.node import NodeProject

pytestmark = pytest.mark.slow

TEST = "test/a.test.js"
WAYS_TO_READ = ("sync", "buffer", "callback", "promise", "stream", "handle", "promisified")
HELPER = """const fs = require('fs');
    exports.readAll = () => Promise.all([
      fs.readFileSync('data/sync.txt', 'utf8'),
      fs.readFileSync(Buffer.from(`${__dirname}/../data/buffer.txt`)),
      new Promise((done) => fs.readFile('data/callback.txt', done)),
      fs.promises.readFile(require('url').pathToFileURL('data/promise.txt')),
      new Promise((done) => fs.createReadStream('data/stream.txt').on('close', done).resume()),
      fs.promises.open('data/handle.txt').then((handle) => handle.close()),
      require('util').promisify(fs.readFile)('data/promisified.txt'),
      fs.promises.readFile('data/absent.txt').catch(() => {}),
      fs.readFileSync('src/linted.js'),
      fs.writeFileSync('out.txt', 'x'),
      fs.promises.appendFile('log.txt', 'x'),
    ]);"""
FILES = {
    "src/helper.cjs": HELPER,
    "src/linted.js": "",
    "src/unused.js": "",
    "data/rates.json": "{}",
    **{f"data/{way}.txt": way for way in WAYS_TO_READ},
}


def trace(project, command=None, **options):
    run = project.run(command, traced=("node",), **options)
    assert run.process.code == 0, run.process.tail
    return run.usage


def list_data_reads(usage):
    return {read for read in usage.reads if read.path.startswith(("data/", "src/"))}


def list_snapshots(usage):
    return {read.path for read in usage.reads if read.snapshot}


@pytest.mark.parametrize(
    ("runner", "command"),
    [
        ("node-test", "node --test"),
        ("mocha", "c8 --all --temp-directory node_modules/.c8 mocha"),
        ("mocha", "mocha --parallel --jobs 2"),
        ("jest", "jest --runInBand"),
        ("jest", "jest --maxWorkers 2 --no-cache"),
        ("vitest", "vitest --pool=forks"),
        ("vitest", "vitest --pool=threads"),
    ],
)
def test_each_runner_shows_what_ran_and_who_read_what(tmp_path, runner, command):
    project = NodeProject(tmp_path, runner)
    project.write(FILES)
    imports = "const helper = require('../src/helper.cjs'); require('../data/rates.json');"
    if runner == "vitest":
        imports = "import helper from '../src/helper.cjs'; import '../data/rates.json';"
    project.tests(a=f"{imports} it('reads', () => helper.readAll());", b="it('b', () => {});")
    usage = trace(project, command)

    assert usage.loaded == {TEST, "test/b.test.js", "src/helper.cjs"}
    assert FileRead("package.json", TEST) not in usage.reads
    assert usage.written == {"out.txt", "log.txt"}
    assert list_data_reads(usage) - {FileRead("data/rates.json", "")} == {
        FileRead("data/rates.json", TEST),
        *(FileRead(f"data/{way}.txt", "src/helper.cjs") for way in WAYS_TO_READ),
    }


def test_a_script_is_traced_with_no_runner(tmp_path):
    project = NodeProject(tmp_path, "node-test")
    project.write(
        {
            **FILES,
            "compare.mjs": """import { readFileSync } from 'node:fs';
                import { execFileSync } from 'node:child_process';
                import { Worker } from 'node:worker_threads';
                import './src/één 1.mjs';
                readFileSync(new URL('data/sync.txt', import.meta.url));
                await import('./src/late.mjs?again');
                new Worker('./src/worker.cjs');
                execFileSync('node', ['bin/tool']);""",
            "src/één 1.mjs": "import './first.cjs'; import './second.cjs';",
            "src/first.cjs": "require('../data/rates.json');",
            "src/second.cjs": "require('../data/rates.json');",
            "src/late.mjs": "",
            "src/worker.cjs": "",
            "bin/tool": "",
        }
    )
    usage = trace(project, "node compare.mjs", runners=())

    names = ("één 1.mjs", "first.cjs", "second.cjs", "late.mjs", "worker.cjs")
    assert usage.loaded == {"compare.mjs", "bin/tool", *(f"src/{name}" for name in names)}
    assert usage.reads == {
        FileRead("data/sync.txt", "compare.mjs"),
        FileRead("data/rates.json", "src/first.cjs"),
        FileRead("data/rates.json", "src/second.cjs"),
    }


def test_tape_is_traced(tmp_path):
    project = NodeProject(tmp_path, "tape")
    body = "require('tape')('reads', () => require('../src/helper.cjs').readAll());"
    project.write({**FILES, TEST: body})
    usage = trace(project, f"tape {TEST}", runners=("tape",))

    assert usage.loaded == {TEST, "src/helper.cjs"}
    assert FileRead("data/stream.txt", "src/helper.cjs") in usage.reads


def test_jest_snapshots_are_known_wherever_the_resolver_puts_them(tmp_path):
    project = NodeProject(tmp_path, "jest")
    project.write(
        {
            "package.json": '{"jest": {"snapshotResolver": "./resolver.js"}}',
            "resolver.js": """module.exports = {
                resolveSnapshotPath: (test) => test.replace('.test.js', '.golden'),
                resolveTestPath: (snapshot) => snapshot.replace('.golden', '.test.js'),
                testPathForConsistencyCheck: 'a.test.js' };""",
            "test/a.golden": "// Jest Snapshot v1, https://goo.gl/fbAQLP\n\n"
            'exports[`a 1`] = `1`;\nexports[`throws 1`] = `"sync"`;\n',
            "data/sync.txt": "sync",
        }
    )
    project.tests(
        a="""it('a', () => expect(1).toMatchSnapshot());
        const fail = () => { throw new Error(require('fs').readFileSync('data/sync.txt')); };
        it('throws', () => expect(fail).toThrowErrorMatchingSnapshot());""",
        b="it('b', () => {});",
    )

    assert list_snapshots(trace(project, "jest -i")) == {"test/a.golden", "test/b.golden"}


def test_vitest_snapshots_and_raw_imports_are_data_whatever_their_suffix(tmp_path):
    project = NodeProject(tmp_path, "vitest")
    project.write(
        {
            "vitest.config.mjs": "export default {};",
            "src/page.out.js": "1",
            "src/input.js": "1",
        }
    )
    project.tests(
        a="""import input from '../src/input.js?raw';
        it('a', () => expect(input).toMatchFileSnapshot('../src/page.out.js'));"""
    )
    usage = trace(project)

    assert list_snapshots(usage) == {"src/page.out.js", "test/__snapshots__/a.test.js.snap"}
    assert FileRead("src/input.js", TEST) in usage.reads
    assert usage.loaded - {"src/input.js"} == {TEST, "vitest.config.mjs"}


def test_the_tests_cannot_tell_that_they_are_traced(tmp_path):
    project = NodeProject(tmp_path, "node-test")
    project.write(
        {
            **FILES,
            "check.js": """const assert = require('assert'), fs = require('fs');
                const { mock } = require('node:test');
                process.on('warning', assert.ifError);
                assert.match(String(fs.readFileSync), /^function readFileSync/);
                const spies = [[fs, 'writeSync'], [fs, 'openSync'], [fs, 'realpathSync'],
                  [process, 'cwd'], [JSON, 'stringify']].map((spied) => mock.method(...spied));
                Error.prepareStackTrace = () => 'changed';
                Error.stackTraceLimit = 0;
                Object.freeze(Error);
                fs.readFile('data/sync.txt', assert.ifError);
                assert.deepEqual(spies.map((spy) => spy.mock.callCount()), [0, 0, 0, 0, 0]);
                assert.throws(() => fs.readFileSync('data/absent.txt'), { code: 'ENOENT' });
                assert.ok(new (require('vm').Script)('1') instanceof require('vm').Script);""",
        }
    )
    usage = trace(project, "node --pending-deprecation --throw-deprecation check.js", runners=())

    assert usage.reads == {FileRead("data/sync.txt", "check.js")}
