"""Programs that set a field of a JSON file: `npm pkg` and the plainest uses of jq."""

import json
import re
from typing import Any

from ...errors import BadFile
from ..regexes import Unsupported
from ..unknown import UNKNOWN, is_known
from .program import UNSURE, Program, ProgramCall, ProgramResult, parse_options
from .wrappers import run_tool

_FOLDER_OPTIONS = "--prefix -C --dir --cwd"
_KEY = re.compile(r'\["([^"]*)"\]|"([^"]*)"|\[([^\]]*)\]|([^.\[\]"]+)')
_JQ_PATH = r'((?:\.\w++|\.?"[^"]*+"|\.?\["[^"]*+"\])++)'
_JQ_SET = re.compile(rf"\s*+{_JQ_PATH}\s*+=(.+)", re.S)
_JQ_DELETE = re.compile(rf"\s*+del\({_JQ_PATH}\)\s*+")
_DELETED = object()  # stands for the value in an edit that deletes its field
_FIELD_CHARS = 500


def _run_package_manager(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, f"{_FOLDER_OPTIONS} -w --workspace --filter")
    if options.has("-w --workspace --workspaces --filter -r --dry-run"):
        return UNSURE
    inner = call.enter(options.get(_FOLDER_OPTIONS))
    match options.operands:
        case ["exec" | "dlx" | "x" as verb, *_]:
            return run_tool(inner._replace(args=call.args[call.args.index(verb) + 1 :]))
        case ["pkg", "set", *assignments] if not options.has("--json"):
            parts = [assignment.partition("=") for assignment in assignments]
            _edit_package(inner, [(field, value) for field, _, value in parts])
        case ["pkg", "delete", *fields]:
            _edit_package(inner, [(field, _DELETED) for field in fields])
    return UNSURE


def _edit_package(call: ProgramCall, edits: list[tuple[str, Any]]) -> None:
    path = call.resolve("package.json")
    if call.disk.exists(path):
        call.disk.write(path, _edit_json(call.disk.read(path), edits))


def run_jq(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "--indent")
    if not options.has_only("--indent --tab -M") or not options.operands:
        return UNSURE
    try:
        edits = [_parse_jq_edit(step) for step in options.operands[0].split(" | ")]
    except (Unsupported, BadFile):
        return UNSURE
    return ProgramResult(True, _edit_json(call.read(options.operands[1:]), edits))


def _parse_jq_edit(step: str) -> tuple[str, Any]:
    if deleted := _JQ_DELETE.fullmatch(step):
        return deleted[1], _DELETED
    if assigned := _JQ_SET.fullmatch(step):
        return assigned[1], _parse_json(assigned[2])
    raise Unsupported


def _edit_json(text: str, edits: list[tuple[str, Any]]) -> str:
    try:
        document = _parse_json(text)
        for field, value in edits:
            _set_field(document, field, value)
    except (Unsupported, BadFile):
        return UNKNOWN
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def _parse_json(text: str) -> Any:
    from ...system import documents  # which is slow to import, and few commands need it

    return documents.parse_json(text, "")


def _set_field(node: Any, field: str, value: Any) -> None:
    keys = ["".join(groups) for groups in _KEY.findall(field[:_FIELD_CHARS])]
    if not keys or not is_known(field) or len(field) > _FIELD_CHARS or "[]" in field:
        raise Unsupported
    for key in keys[:-1]:
        if not isinstance(node, dict):
            raise Unsupported
        node = node.get(key, {}) if value is _DELETED else node.setdefault(key, {})
    if not isinstance(node, dict):
        raise Unsupported
    if value is _DELETED:
        node.pop(keys[-1], None)
    else:
        node[keys[-1]] = value


PROGRAMS: dict[str, Program] = dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _run_package_manager)
