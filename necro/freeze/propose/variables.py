"""The environment variables that the user's shell set and that the project's code names."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

from ... import limits
from ...contracts.lock import Lock
from ...contracts.results import CheckResult, Note, make_plain_note
from ...errors import BadFile
from ...system import documents
from ...system.environment import build_child_environment, list_withheld_settings, may_be_secret
from ...tree.kinds import is_code
from . import node
from .file_index import MAX_SOURCE_READS, FileIndex, find_side_folder

_MAX_SCAN_CHARS = 32 * limits.MIB

_CODE = (".py", ".go", ".rs", ".java", ".kt", ".gradle", ".kts", ".rb", ".php", ".sh", ".vue")
_SETTINGS = ("Makefile", "package.json", "pom.xml", ".properties", ".prisma")
_NOT_THE_PROJECTS = re.compile(
    r"""(?x)
    (HERMES|NECRO|TERMINAL|TERM|PYTEST|PIP|UV|CONDA|NPM|npm|YARN|NVM|GIT|SSH
     |GPG|XDG|DBUS|TMUX|VSCODE|ITERM|KITTY|WT|BASH|ZSH|LS|LD|DYLD|JEST|VITEST|MOCHA|CARGO|RUSTUP
     |COVERAGE|COV_CORE|TOX|NYC|WSL|PYENV)_\w*
    | PYTHON[A-Z_]* | NODE_(OPTIONS|PATH|DEBUG|V8_COVERAGE|TEST_CONTEXT|DISABLE_COLORS|ENV)
    | GO(FLAGS|OS|ARCH|PROXY|WORK) | RUST\w*FLAGS | (JAVA_TOOL|_JAVA|JDK_JAVA)_OPTIONS
    | (MAVEN|GRADLE)_(OPTS|ARGS) | M(AKE)?(FLAGS|LEVEL) | \w*COLOR\w* | (?i:\w*_proxy) | HIST\w+
    | _ | PWD | OLDPWD | SHLVL | PS\d | IFS | COLUMNS | LINES | TMUX | STY | TTY | DISPLAY
    | WAYLAND_DISPLAY | EDITOR | VISUAL | \w*PAGER | LESS\w* | BROWSER | MAIL | HOSTNAME | USERNAME
    | VIRTUAL_ENV\w* | INIT_CWD | DEBUG | AI_AGENT | MANPATH | INFOPATH | UPDATE_SNAPSHOTS? | ENV
    """
)
_READ_BY_A_LIBRARY = {"DJANGO_SETTINGS_MODULE": "django", "DATABASE_URL": "dj_database_url"}
# A name in quotes, after `env.` or `$`, or taken out of process.env. Not a word in prose.
_MENTION = re.compile(r"""["'`]([A-Za-z_]\w*)["'`]|(?:\benv\??\.|\$[{(]?)([A-Za-z_]\w*)""")
_SKIP = re.compile(r"(?i)skip|xfail|runIf|assume|collect_ignore|(En|Dis)abledIf")
_DESTRUCTURED = re.compile(r"\{([^{}]{0,2000})\}\s*=\s*process\.env")
_SETTINGS_FIELD = re.compile(r"^[ \t]+(\w+)[ \t]*:", re.MULTILINE)
_DEFINED = re.compile(r"^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=", re.MULTILINE)


@dataclass(frozen=True)
class ProjectVariables:
    passed: tuple[str, ...]
    suggested: tuple[
        str, ...
    ]  # they may be secrets, or hold only for this shell, so the user decides


def find_variables(index: FileIndex) -> ProjectVariables:
    offered = _list_offered()
    named: set[str] = set()
    if offered:
        for text in _read_code(index):
            named |= offered.intersection(_find_mentions(text, offered))
    suggested = set(list_withheld_settings())
    if named:
        from_hermes = _read_hermes_names()
        suggested.update(name for name in named if may_be_secret(name) or name in from_hermes)
    return ProjectVariables(tuple(sorted(named - suggested)), tuple(sorted(suggested)))


def note_withheld(lock: Lock, result: CheckResult) -> tuple[Note, ...]:
    """Return a note on the variables that are set here, and that a failed run may have missed."""
    failed = {each.id: each for each in result.contracts if each.findings and not each.changes}
    names = set()
    for locked in lock.contracts:
        if outcome := failed.get(locked.contract.id):
            said = " ".join([outcome.output, *(finding.detail for finding in outcome.findings)])
            words = {*re.findall(r"\b[A-Z][A-Z\d]*_\w+", said), *_READ_BY_A_LIBRARY}
            words.update(locked.baseline.variables)
            passed = [*locked.contract.env, *filterfalse(may_be_secret, locked.baseline.variables)]
            missed = _list_offered().intersection(words).union(list_withheld_settings())
            names.update(missed.difference(passed))
    if not names:
        return ()
    sentence = (
        f"Set here, but not passed: {', '.join(sorted(names))}. "
        "If the tests need one, add it to env in necro.toml and type /necro freeze."
    )
    return (make_plain_note(sentence),)


def find_skip_variables(tests: FileIndex) -> tuple[str, ...]:
    """Return the variables, other than secrets, on which one of these tests may skip itself."""
    skipping = [
        path
        for path in tests.list_under("")
        if is_code(path) and _SKIP.search(tests.read_text(path))
    ]
    return find_variables(FileIndex(tests.root, skipping)).passed


def _list_offered() -> set[str]:
    """Return the variables that are set here, and that reach the tests only if a lock says so."""
    return set(filter(_may_be_the_projects, os.environ)).difference(build_child_environment())


def _may_be_the_projects(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not _NOT_THE_PROJECTS.fullmatch(name)


def _read_code(index: FileIndex) -> Iterator[str]:
    """Yield the text of source files within our bounds, tests and settings first."""
    likeliest = re.compile(r"test|spec|conf|settings|env")
    paths = index.list_under("", (*_CODE, *node.SUFFIXES, *_SETTINGS))
    paths.sort(key=lambda path: (not likeliest.search(path), path.count("/")))
    chars_read = files_read = 0
    for path in paths:
        if files_read >= MAX_SOURCE_READS or chars_read >= _MAX_SCAN_CHARS:
            return
        if "test" in path or not find_side_folder(path):
            text = index.read_text(path)
            files_read += 1
            chars_read += len(text)
            yield text


def _find_mentions(text: str, offered: set[str]) -> Iterator[str]:
    yield from (name for name, library in _READ_BY_A_LIBRARY.items() if library in text)
    if "BaseSettings" in text:  # pydantic reads each field from the variable of its name
        yield from (name.upper() for name in _SETTINGS_FIELD.findall(text))
    if any(name in text for name in offered):
        yield from (quoted or bare for quoted, bare in _MENTION.findall(text))
        yield from re.findall(r"\w+", " ".join(_DESTRUCTURED.findall(text)))


def _read_hermes_names() -> set[str]:
    """Return the names in Hermes's own .env, which it loads into this process, but no value."""
    home = Path(os.environ.get("HERMES_HOME") or os.path.expanduser("~/.hermes"))
    try:
        data = documents.read_bytes(Path(os.path.realpath(home / ".env")), ".env") or b""
        return set(_DEFINED.findall(documents.decode(data, ".env")))
    except BadFile:
        return set(os.environ)  # we cannot tell whose they are, so none is passed unasked
