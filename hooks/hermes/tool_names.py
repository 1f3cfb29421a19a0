"""Hermes's tools: their names and arguments, and the ToolCall that each stands for."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from ...necro.guard.calls import (
    EditFile,
    Other,
    Patch,
    Python,
    Read,
    ScriptTool,
    Shell,
    ToolCall,
    WriteFile,
)
from ...necro.guard.spelling import to_word_set
from ...necro.guard.unknown import UNKNOWN

_READING_TOOLS = to_word_set(
    """
    browser_get_images browser_snapshot clarify kanban_list kanban_show project_list read_file
    read_terminal search_files session_search skills_list todo todo_list tool_describe tool_search
    video_analyze vision_analyze web_extract web_search x_search
    """
)
_PROCESS_TOOLS = ("process", "process_manage")  # newer Hermes has the second name
_PROCESS_INPUT = ("write", "submit")
HOW_TO_CALL_OURS = "If a necro_ tool is not in your list, call it by name through tool_call."


def translate_call(tool: str, args: Mapping[str, object], folder: Path) -> ToolCall:
    """Return what a call to this tool means. The model may have given arguments of any type."""
    paths = (args.get("workdir"), args.get("path"))
    call = _classify(tool, args, folder)
    call.named_paths = tuple(path for path in paths if isinstance(path, str))
    call.in_background = bool(args.get("background"))
    call.script_tools, call.host_variables = _SCRIPT_TOOLS, ("HERMES_HOME",)
    return call


def are_ours_hidden(request: Mapping[str, Any]) -> bool:
    """Tell whether a request to the model, in any API, has our tools behind tool_search."""
    names = [str(tool.get("function", tool).get("name")) for tool in request.get("tools") or ()]
    # For some providers, Hermes puts a prefix on every name.
    offers_ours = any(name.endswith("necro_check") for name in names)
    return not offers_ours and any(name.endswith("tool_call") for name in names)


def runs_in_shell_folder(tool: str) -> bool:
    """Tell the tools that take commands from the file tools, whose folder is kept apart."""
    return tool == "terminal" or tool in _PROCESS_TOOLS


def runs_a_program(tool: str) -> bool:
    return runs_in_shell_folder(tool) or tool == "execute_code"


def _classify(tool: str, args: Mapping[str, object], folder: Path) -> ToolCall:
    def get_text(name: str) -> str:
        value = args.get(name)
        return value if isinstance(value, str) else UNKNOWN

    if tool in _READING_TOOLS or tool.startswith("necro_"):
        return Read(folder=folder)
    if tool == "write_file":
        return WriteFile(get_text("path"), get_text("content"), folder=folder)
    if tool == "patch" and args.get("mode") == "patch":
        return Patch(get_text("patch"), folder=folder)
    if tool == "patch":
        old, new = get_text("old_string"), get_text("new_string")
        return EditFile(get_text("path"), old, new, bool(args.get("replace_all")), folder=folder)
    if tool == "terminal" and isinstance(args.get("command"), str):
        workdir = get_text("workdir") if args.get("workdir") else ""
        return Shell(get_text("command"), workdir, folder=folder)
    if tool == "execute_code" and isinstance(args.get("code"), str):
        return Python(get_text("code"), folder=folder)
    if tool in _PROCESS_TOOLS:
        return _classify_process_call(args, folder)
    return Other(source=str(args.get("command") or args.get("code") or ""), folder=folder)


def _classify_process_call(args: Mapping[str, object], folder: Path) -> ToolCall:
    action, data = args.get("action"), args.get("data")
    if action == "list":
        return Read(folder=folder)
    if action in _PROCESS_INPUT and isinstance(data, str):
        return Other(typed_input=data, folder=folder)
    return Other(folder=folder)  # even a wait or a poll lets a background job's work land


# What a script in execute_code can import.
_SCRIPT_TOOLS = {
    f"hermes_tools.{tool}": ScriptTool(parameters, partial(_classify, tool))
    for tool, parameters in (
        ("write_file", "path content"),
        ("patch", "path old_string new_string replace_all mode patch"),
        ("terminal", "command * workdir"),
    )
}
