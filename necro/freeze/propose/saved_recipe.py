"""The test commands that `hermes verify` saved for a project."""

import shlex

from ...errors import BadFile
from ...system import documents
from .. import run_line
from . import trace
from .file_index import FileIndex
from .non_test_steps import has_only_chores, keep_runnable

FILE = ".hermes/environment.json"


def list_test_commands(index: FileIndex) -> list[str]:
    """Return the recipe's `test` list as `run` strings, and never its bootstrap, build or start."""
    try:
        saved = _read_test_list(index)
    except BadFile as error:
        index.add_note(f"{FILE} {error.problem} Its commands were not used; mend or delete it.")
        return []
    runs = (run_line.from_typed(_make_portable(index, text)) for text in saved if text.strip())
    return [run for run in runs if _is_test_command(index, run)]


def _read_test_list(index: FileIndex) -> list[str]:
    # The index may lack the file, because projects often have git ignore its folder.
    text = documents.read_text(index.root / FILE, FILE)
    if text is None:
        return []
    recipe = documents.parse_json(text, FILE)
    if isinstance(recipe, dict):
        recipe = recipe.get("recipe", recipe)
    if not isinstance(recipe, dict):
        raise BadFile(FILE, "holds no recipe.")
    commands = recipe.get("test") or []
    if isinstance(commands, str):
        commands = [commands]
    if not isinstance(commands, list) or not all(map(_is_command, commands)):
        raise BadFile(FILE, 'has a "test" that is not a list of commands.')
    return commands


def _is_command(text: object) -> bool:
    if not isinstance(text, str) or "\0" in text:
        return False
    try:
        return not text.strip() or any(shlex.split(text)[:1])
    except ValueError:
        return False


def _make_portable(index: FileIndex, text: str) -> str:
    """Take this machine's path out of a command, and keep uv from installing anything."""
    root = str(index.root)
    text = text.strip().removeprefix(f"cd {root} && ").replace(root + "/", "./")
    if "--no-sync" in text:
        return text
    return text.replace("uv run ", "uv run --no-sync ")


def _is_test_command(index: FileIndex, run: str) -> bool:
    steps = trace.follow(index, run, "").steps
    return bool(keep_runnable(index, [run], "")) and not has_only_chores(steps)
