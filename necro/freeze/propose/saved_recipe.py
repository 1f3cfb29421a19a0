"""How to build, test and start a project, as `hermes verify` saved it. Never its bootstrap."""

import re
import shlex
from typing import Any
from urllib.parse import quote

from ...contracts.config import Service
from ...errors import BadFile
from ...system import documents
from .. import run_line
from . import trace
from .file_index import FileIndex
from .non_test_steps import has_only_chores, keep_runnable

FILE = ".hermes/environment.json"


def list_test_commands(index: FileIndex) -> list[str]:
    return [run for run in _list_commands(index, "test") if _is_test_command(index, run)]


def list_build_steps(index: FileIndex) -> list[str]:
    return _list_commands(index, "build")


def find_service(index: FileIndex) -> Service | None:
    """Return the recipe's server. If it names no port, that is left for the user to fill in."""
    starts = _list_commands(index, "start")
    if not starts:
        return None
    recipe = index.remember(_read_recipe)
    port = str(recipe.get("port"))
    if not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 2**16):
        port = "PORT"
    path = recipe.get("readinessPath")
    path = (
        quote(path.strip().lstrip("/"), "/?=&%", errors="replace") if isinstance(path, str) else ""
    )
    return Service("app", starts[0], f"http://127.0.0.1:{port}/{path}")


def _list_commands(index: FileIndex, key: str) -> list[str]:
    """Return one of the recipe's lists as necro.toml would store it."""
    commands = index.remember(_read_recipe).get(key) or []
    if isinstance(commands, str):
        commands = [commands]
    if not isinstance(commands, list) or not all(map(_is_command, commands)):
        _note_problem(index, f'has a "{key}" that is not a list of commands.')
        return []
    return [run_line.from_typed(_make_portable(index, text)) for text in commands if text.strip()]


def _read_recipe(index: FileIndex) -> dict[str, Any]:
    try:
        # The index may lack the file, because projects often have git ignore its folder.
        text = documents.read_text(index.root / FILE, FILE)
        recipe = {} if text is None else documents.parse_json(text, FILE)
    except BadFile as error:
        _note_problem(index, error.problem)
        return {}
    if isinstance(recipe, dict):
        recipe = recipe.get("recipe", recipe)
    if not isinstance(recipe, dict):
        _note_problem(index, "holds no recipe.")
        return {}
    return recipe


def _note_problem(index: FileIndex, problem: str) -> None:
    index.add_note(f"{FILE} {problem} Its commands were not used; mend or delete it.")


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
