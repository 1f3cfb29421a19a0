"""What a call to one of Hermes's tools would write.

The readers of shell and Python are imported on first use, so that loading the plugin stays quick.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from . import patches
from .disk import Disk, resolve
from .effects import Effect
from .patches import Replace, exact_replace
from .spelling import word_set
from .unknown import GiveUp

_READING_TOOLS = word_set(
    """
    browser_get_images browser_snapshot clarify kanban_list kanban_show project_list read_file
    read_terminal search_files session_search skills_list todo todo_list tool_describe tool_search
    video_analyze vision_analyze web_extract web_search x_search
    """
)
PROCESS_TOOLS = ("process", "process_manage")  # newer Hermes has the second name
_PROCESS_INPUT = ("write", "submit")


def predict_effects(
    tool: str, args: Mapping[str, object], cwd: Path, replace: Replace = exact_replace
) -> list[Effect]:
    """The changes that can be told beforehand. What is in doubt is left out."""
    disk = Disk()
    spelt = " ".join(value for value in args.values() if isinstance(value, str))
    try:
        _follow(tool, args, disk, resolve("/", str(cwd.absolute())), replace)
    except (GiveUp, RecursionError):  # a file may have been left half written
        return [Effect(each.action, each.path) for each in disk.effects(spelt)]
    return disk.effects(spelt)


def may_write(tool: str, args: Mapping[str, object]) -> bool:
    """False only for a call that is sure to write nothing."""
    if tool == "terminal" and isinstance(command := args.get("command"), str):
        from .shell.readers import only_reads

        return not only_reads(command)
    if tool in PROCESS_TOOLS:
        return args.get("action") != "list"  # a wait or a poll lets a background job's work land
    return tool not in _READING_TOOLS


def _follow(tool: str, args: Mapping[str, object], disk: Disk, cwd: str, replace: Replace) -> None:
    if tool == "write_file":
        patches.write_file(disk, cwd, args)
    elif tool == "patch":
        patches.patch(disk, cwd, args, replace)
    elif tool == "terminal":
        workdir = args.get("workdir")
        _run("sh", args.get("command"), disk, patches.path_of(cwd, workdir) if workdir else cwd)
    elif tool == "execute_code":
        _run("python", args.get("code"), disk, cwd)
    elif tool in PROCESS_TOOLS and args.get("action") in _PROCESS_INPUT:
        for program in ("sh", "python"):  # either may be what reads the input
            with suppress(GiveUp):
                _run(program, args.get("data"), disk, cwd)


def _run(program: str, source: object, disk: Disk, cwd: str) -> None:
    from .shell.run import ShellInterpreter

    if isinstance(source, str):
        ShellInterpreter(disk, cwd).start([program, "-c", source], cwd)
