"""The test commands that `hermes verify` saved for a project."""

import shlex

from ...errors import BadFile
from ...system import documents
from .. import run_line
from . import trace
from .file_index import FileIndex
from .non_test_steps import fit_to_run, is_only_chores

FILE = ".hermes/environment.json"


def commands(layout: FileIndex) -> list[str]:
    """The `test` list as `run` strings. Never bootstrap, build or start."""
    try:
        listed = _read(layout)
    except BadFile as error:
        layout.note(f"{FILE} {error.problem} Its commands were not used; mend or delete it.")
        return []
    runs = (run_line.from_typed(_portable(layout, text)) for text in listed if text.strip())
    return [run for run in runs if _is_a_test(layout, run)]


def _read(layout: FileIndex) -> list[str]:
    # Not through the layout: projects often have git ignore this folder.
    text = documents.read_text(layout.root / FILE, FILE)
    if text is None:
        return []
    document = documents.parse_json(text, FILE)
    recipe = document.get("recipe", document) if isinstance(document, dict) else None
    if not isinstance(recipe, dict):
        raise BadFile(FILE, "holds no recipe.")
    listed = recipe.get("test") or []
    listed = [listed] if isinstance(listed, str) else listed
    if not isinstance(listed, list) or not all(map(_is_command, listed)):
        raise BadFile(FILE, 'has a "test" that is not a list of commands.')
    return listed


def _is_command(text: object) -> bool:
    if not isinstance(text, str) or "\0" in text:
        return False
    try:
        return not text.strip() or any(shlex.split(text)[:1])
    except ValueError:
        return False


def _portable(layout: FileIndex, text: str) -> str:
    root = str(layout.root)
    text = text.strip().removeprefix(f"cd {root} && ").replace(root + "/", "./")
    return text if "--no-sync" in text else text.replace("uv run ", "uv run --no-sync ")


def _is_a_test(layout: FileIndex, run: str) -> bool:
    steps = trace.follow(layout, run, "").steps
    return bool(fit_to_run(layout, [run], "")) and not is_only_chores(steps)
