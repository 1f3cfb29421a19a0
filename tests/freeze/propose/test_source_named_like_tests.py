import json

import pytest

from support.proposals import JS_TEST, PYTEST, Proposed

CODE = "def helper():\n    return 1\n"
GO_TEST = "package p\nfunc TestA(t *testing.T) {}\n"


def manifest(test="vitest run", **fields):
    return {"package.json": json.dumps({"scripts": {"test": test}, **fields})}


# Each is a typed command or None, the files that stay free, and those that are frozen.
SOURCE = {
    "a package that a build script names": (
        None,
        manifest("vitest run && npm run -C packages/testing build")
        | {"packages/testing/package.json": "{}", "packages/testing/src/index.js": ""},
        {"packages/testing/src/cart.spec.js": JS_TEST},
    ),
    "a package that the runner is given": (
        None,
        manifest("vitest run packages/testing")
        | {
            "packages/testing/package.json": '{"main": "dist/a.js"}',
            "packages/testing/src/a.js": "",
        },
        {"packages/testing/src/cart.spec.js": JS_TEST},
    ),
    "a package named test, with its own script": (
        None,
        {
            "packages/test/package.json": '{"main": "a.js", "scripts": {"test": "jest"}}',
            "packages/test/a.js": "assert(a)",
        },
        {"packages/test/test/a.js": JS_TEST},
    ),
    "an entry point of the package": (
        None,
        manifest(exports={"./testing": {"import": "./testing/index.js"}})
        | {"testing/index.js": ""},
        {"testing/cart.test.js": JS_TEST},
    ),
    "a feature named tests": (
        None,
        manifest() | {"src/app.ts": "import {List} from '@/tests/List'", "src/tests/List.tsx": ""},
        {"src/tests/List.test.tsx": JS_TEST},
    ),
    "a command named test": (
        None,
        manifest() | {"src/cli.js": "require('./test')", "src/test/index.js": ""},
        {"src/test/flags.test.js": JS_TEST},
    ),
    "football fixtures": (
        None,
        manifest() | {"src/a.ts": "export * from './fixtures/list.js'", "src/fixtures/list.ts": ""},
        {"src/a.test.ts": JS_TEST},
    ),
    "an API specification": (
        None,
        manifest() | {"src/a.ts": "import s from './api.spec'", "src/api.spec.ts": "export {}"},
        {"src/a.test.ts": JS_TEST},
    ),
    "a library that keeps its tests apart": (
        "pytest num/testing",
        {"num/__init__.py": "", "num/testing/__init__.py": "", "num/testing/utils.py": CODE},
        {"num/testing/tests/test_utils.py": PYTEST},
    ),
    "words that only contain a test word": (
        "pytest checkout latest units inspector",
        {f"{name}/a.py": CODE for name in ("checkout", "latest", "units", "inspector")},
        {f"{name}/test_b.py": PYTEST for name in ("checkout", "latest", "units", "inspector")},
    ),
    "checks that the product imports": (
        "pytest app/checks",
        {
            "app/__init__.py": "",
            "app/a.py": "from .checks import (\n  b,\n)",
            "app/checks/b.py": "",
        },
        {"app/checks/test_c.py": PYTEST},
    ),
    "tests beside their subjects": (
        None,
        {"spec/parser.py": CODE},
        {"spec/test_parser.py": PYTEST},
    ),
    "the project's own name": (
        None,
        {"pyproject.toml": "[project]\nname = 'e2e'", "e2e/cipher.py": CODE},
        {"e2e/test_keys.py": PYTEST},
    ),
    "statistics": (
        None,
        {
            "app.py": "\ufeffimport ab_test\r\n",
            "ab_test.py": "def test_significance(a, b):\n    return a > b\n",
            "load_test.py": "def check_load(n):\n    return n\n",
        },
        {"test_app.py": PYTEST},
    ),
    "a Go package": (
        None,
        {"go.mod": "module a.b/m", "a.go": 'import "a.b/m/spec"', "spec/b.go": ""},
        {"spec/c_test.go": GO_TEST},
    ),
    "translations": ("./opaque", {"t/de.json": "", "src/it/a.json": ""}, {"tests/a.c": ""}),
}
TESTS = {
    "a package of tests": manifest("vitest run packages/e2e")
    | {"packages/e2e/package.json": '{"main": "index.js"}', "packages/e2e/a.test.js": JS_TEST}
    | {"packages/e2e/data.json": ""},
    "a helper with a test of its own": {
        "app/tests/test_utils.py": PYTEST,
        "app/tests/utils.py": CODE,
        "app/tests/data.json": "",
    },
    "tests that a package runs on request": {
        "app/__init__.py": "def test():\n    from .test import test_a\n",
        "app/test/test_a.py": PYTEST,
        "app/test/data.json": "",
    },
    "tests that only tools import": {
        "runtests.py": "import testing.test_a",
        "scripts/seed.py": "from testing import data",
        "testing/test_a.py": PYTEST,
        "testing/data.json": "",
    },
    "fixtures that tests and stories import": manifest()
    | {"src/a.test.js": "import './fixtures/b'", "src/a.stories.js": "import './fixtures/b'"}
    | {"src/fixtures/b.js": "", "src/fixtures/data.json": ""},
    "a top folder that the product imports by mistake": manifest()
    | {"a.js": "require('./test/b')", "test/b.js": "", "test/data.json": ""},
}


@pytest.mark.parametrize(("command", "free", "tests"), SOURCE.values(), ids=SOURCE)
def test_source_is_free_and_the_tests_in_it_are_frozen(tmp_path, command, free, tests):
    assert Proposed(tmp_path, free | tests, command).frozen_files == set(tests)


@pytest.mark.parametrize("files", TESTS.values(), ids=TESTS)
def test_a_test_folder_that_looks_a_little_like_source_is_frozen_whole(tmp_path, files):
    [data] = [path for path in files if path.endswith("data.json")]
    assert data in Proposed(tmp_path, files).frozen_files
