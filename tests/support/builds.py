"""Small projects whose tests load a build."""

import json
import subprocess

from support.project import Project

COPY = "mkdir -p dist && cp src/fare.js dist/"
FARE = "exports.fare = (km) => 3 * km;\n"
WRONG_FARE = {"src/fare.js": FARE.replace("3", "4")}
_TEST = """\
const assert = require('node:assert');
const { test } = require('node:test');
const { fare } = require('../dist/fare.js');
test('short trip', () => assert.equal(fare(2), 6));
"""
C_EXTENSION = {
    ".gitignore": "__pycache__/\n*.so\nbuild/\n",
    "setup.py": "from setuptools import Extension, setup\n"
    "setup(name='fast', py_modules=[], ext_modules=[Extension('fast', ['fast.c'])])\n",
    "answer.h": "#define ANSWER 41\n",
    "fast.c": """\
#include <Python.h>
#include "answer.h"
static PyObject *answer(PyObject *s, PyObject *a) { return PyLong_FromLong(ANSWER); }
static PyMethodDef m[] = {{"answer", answer, METH_NOARGS, 0}, {0}};
static struct PyModuleDef d = {PyModuleDef_HEAD_INIT, "fast", 0, -1, m};
PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&d); }
""",
    "tests/test_fast.py": "import fast\n\ndef test_answer():\n    assert fast.answer() == 41\n",
}


def make_package(**scripts):
    return {
        ".gitignore": "dist/\nnode_modules\n",
        "package.json": json.dumps({"scripts": {"test": "node --test", **scripts}}),
        "src/fare.js": FARE,
        "test/fare.test.js": _TEST,
    }


def build_by_hand(project, line):
    subprocess.run(line, shell=True, cwd=project.root, check=True, capture_output=True)
    return project


def prepare(root, files, line):
    return build_by_hand(Project(root, files).git_init(), line)


def list_remarks(result):
    assert result["verdict"] == "pass", result
    return [(remark["kind"], remark["path"]) for remark in result["remarks"]]
