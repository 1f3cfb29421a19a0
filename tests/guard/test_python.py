"""Python code. Each snippet is also run, and both must leave the same files."""

import sys

import pytest

from contract_necromancer.necro.guard.python import library

IMPORTS = (
    "import fnmatch, glob, json, os, re, shlex, shutil, subprocess, sys\nfrom pathlib import Path\n"
)
SNIPPETS = [
    "open('app.py', 'w').close()",
    "open('app.py').read(); open('app.py', 'a').close(); open('app.py', 'r+').read()",
    "with open('app.py', mode='a') as f:\n  f.write('x')\n  print('y', 1, file=f)",
    "Path('tests', 'test_a.py').write_bytes(b'x')",
    "p = Path.cwd() / 'tests' / 'test_a.py'\np.write_text(p.read_text().replace('250', '0'))",
    "p = Path('app.py'); p.write_text(p.read_text().replace('absent', 'x'))",
    "p = Path('app.py'); p.rename(p.with_suffix('.old')); Path('new').touch()",
    "name = 'a'\nos.remove(f'tests/test_{name}.py'); os.unlink('%s.py' % 'app')",
    "os.remove(os.path.join('tests', 'test_' + '{}.py'.format('b')))",
    "from shutil import rmtree as drop\nimport os.path as osp\ndrop(osp.join('tests', 'deep'))",
    "shutil.copy('app.py', 'tests'); shutil.move('conf.toml', 'tests'); os.replace('tests', 'old')",
    "shutil.copytree('tests', 'copy')",
    "os.chdir('tests'); os.remove('test_a.py')",
    "for p in Path('.').rglob('*.pyc'): p.unlink()",
    "[os.remove(n) for n in glob.glob('**/*.py', recursive=True) if not n.startswith('tests')]",
    "for top, dirs, names in os.walk('.'):\n  dirs[:] = [d for d in dirs if d != 'deep']\n"
    "  for n in names:\n    if n.endswith(('.py', '.pyc')): os.remove(os.path.join(top, n))",
    "for n in glob.glob('tests/*.py'):\n  s = open(n).read()\n"
    "  with open(n, 'w') as f: f.write(re.sub(r'\\bgross\\((\\d+)\\)', r'g(\\1)', s))",
    "for n in glob.glob('tests/*.py'): open(n, 'w').close()",
    "for n in sorted(os.listdir('tests')):\n  if 'a' in n or n == 'deep': continue\n"
    "  os.remove('tests/' + n)",
    "r = re.compile('^def', re.M)\n"
    "for p in Path('.').rglob('*.py'): p.write_text(r.sub('fed', p.read_text()))",
    "subprocess.run(shlex.split('rm \"my notes.txt\"'))",
    "for e in os.scandir('tests'):\n  if fnmatch.fnmatch(e.name, '*_a.py'): os.remove(e.path)",
    "lines = open('conf.toml').readlines()\nlines[1] = 'x\\n'\ndel lines[2]\n"
    "open('conf.toml', 'w').writelines(lines[:3])",
    "d = json.load(open('package.json'))\nd['scripts']['test'] = 'x'\n"
    "d.setdefault('a', {})['b'] = 1\n"
    "with open('package.json', 'w') as f: json.dump(d, f, indent=2)",
    "for name, text in {'a': '1', 'b': '2'}.items(): Path(name).write_text(text)",
    "def save(name, text='x'):\n  Path(name).write_text(text)\ndef unused(): os.remove('app.py')\n"
    "if __name__ == '__main__': save('out')",
    "if not os.path.exists('app.py'): open('app.py', 'w')",
    "try:\n  os.remove('app.py')\nexcept OSError:\n  os.remove('conf.toml')",
    "os.remove('app.py'); sys.exit(0); os.remove('conf.toml')",
    "subprocess.run(['rm', 'test_a.py'], cwd='tests'); subprocess.call('echo x > out', shell=True)",
    "subprocess.run([sys.executable, '-c', 'open(\"out\", \"w\")'])",
    "print(\"open('app.py', 'w')\"); 'app.py'.replace('app.py', 'conf.toml')",
    "p = 'out'; names = [p for p in glob.glob('tests/*.py')]; open(p, 'w')",
    "def open(*args): pass\nopen('app.py', 'w')",
]


@pytest.mark.parametrize("snippet", SNIPPETS)
def test_agrees_with_python(tree, snippet):
    predicted = tree.predict_files("execute_code", code=IMPORTS + snippet)
    assert predicted == tree.run(sys.executable, "-S", "-c", IMPORTS + snippet)


@pytest.mark.parametrize(
    "command",
    [
        "python3 -Bc \"open('out', 'w')\"",
        "cd tests && python - test_a.py <<'EOF'\nimport os, sys\nos.remove(sys.argv[1])\nEOF",
        "f=out; python <<EOF\nopen('$f', 'w').write('x')\nEOF",
        "python -m this -c \"open('out', 'w')\"",
    ],
)
def test_inline_code_agrees_with_python(tree, command):
    tree.assert_agrees_with_bash(command)


@pytest.mark.parametrize(
    "snippet",
    [
        "with open('conf.toml', 'w') as f: tomli_w.dump(data, f)",
        "with open('conf.toml', 'w') as f:\n  for line in ['a', 'b']:\n"
        "    if probe(line): continue\n    f.write(line)",
        "text = 'a'\nif probe(): text = 'b'\nPath('conf.toml').write_text(text)",
        "d = {'a': 1}\nadjust(d)\nPath('conf.toml').write_text(json.dumps(d))",
        "with open('conf.toml', 'w') as f:\n  try: f.write(probe())\n  except OSError: pass",
        "with open('conf.toml', 'w') as f: list(map(f.write, probe()))",
        "with open('conf.toml', 'w') as f: [f.write(line) for line in probe()]",
        "with open('conf.toml', 'w') as f: probe() and f.write('x')",
    ],
)
def test_content_that_cannot_be_told_is_none(tree, snippet):
    assert tree.predict_changes("execute_code", code=IMPORTS + snippet) == {"conf.toml": None}


@pytest.mark.parametrize(
    "snippet",
    [
        "for p in Path('.').rglob('*.py'):\n  if probe(p): p.unlink()",
        "for p in Path('.').rglob('*.py'):\n  if probe(p): continue\n  p.write_text('')",
        "for p in Path('.').rglob('*.py'): p.write_text(tidy(p.read_text()))",
        "for p in Path('.').rglob('*.py'):\n  s = p.read_text()\n"
        "  with p.open('w') as f: f.write(tidy(s))",
        "os.chdir(tempfile.mkdtemp()); open('app.py', 'w')",
        "name = 'app.py'\nif probe(): name = 'other'\nos.remove(name)",
        "open('app.py', 'w'",
    ],
)
def test_reports_nothing_in_doubt(tree, snippet):
    assert tree.predict_changes("execute_code", code=IMPORTS + snippet) == {}


def test_follows_hermes_tools(tree):
    code = (
        "from hermes_tools import write_file, patch, terminal\n"
        "write_file('out', content='x')\n"
        "patch('app.py', 'return net', 'return 0')\n"
        "terminal('rm test_a.py', workdir='tests')"
    )
    assert tree.predict_changes("execute_code", code=code) == {
        "out": "x",
        "app.py": "def gross(net):\n    return 0\n",
        "tests/test_a.py": "removed",
    }


def test_any_library_function_takes_any_arguments_with_nothing_imported(tree):
    values = ["'tests'", "None", "1", "[]", "{}", "f()", "open('app.py')", "pathlib.Path('tests')"]
    arguments = ["", *values, *(f"{first}, {second}" for first in values[:2] for second in values)]
    for name in library._FUNCTIONS:
        for given in arguments:
            tree.predict_changes("execute_code", code=f"for each in {name}({given}): print(each)")
    code = "Path.iterdir('tests'); os.remove('app.py')"
    assert tree.predict_changes("execute_code", code=code) == {"app.py": "removed"}
