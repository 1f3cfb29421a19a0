"""What a tool call would write.

shell/ and python/ are imported on first use, so that loading the plugin stays quick.
"""

from contextlib import suppress

from . import patches
from .calls import EditFile, Other, Patch, Python, Read, Shell, ToolCall, WriteFile
from .disk import Disk, resolve
from .effects import Effect
from .patches import Replace, replace_exactly
from .unknown import GiveUp


def predict_effects(call: ToolCall, replace: Replace = replace_exactly) -> list[Effect]:
    """Return the changes that can be known beforehand. What is in doubt is left out."""
    disk = Disk(call.script_tools)
    text = " ".join([*call.named_paths, *_list_texts(call)])
    try:
        _simulate(call, disk, replace)
    except (GiveUp, RecursionError):  # a file may have been left half written
        return [Effect(effect.action, effect.path) for effect in disk.list_effects(text)]
    return disk.list_effects(text)


def may_write(call: ToolCall) -> bool:
    """Return False only for a call that is sure to write nothing."""
    if isinstance(call, Shell):
        from .shell.readers import is_read_only

        return not is_read_only(call.command)
    return not isinstance(call, Read)


def _list_texts(call: ToolCall) -> list[str]:
    match call:
        case WriteFile():
            return [call.path, call.content]
        case EditFile():
            return [call.path, call.old, call.new]
        case Patch():
            return [call.text]
        case Shell():
            return [call.command, call.workdir]
        case Python():
            return [call.code]
        case Other():
            return [call.typed_input]
    return []


def _simulate(call: ToolCall, disk: Disk, replace: Replace) -> None:
    cwd = resolve("/", str(call.folder.absolute()))
    match call:
        case WriteFile() | EditFile() | Patch():
            patches.apply_file_call(disk, cwd, call, replace)
        case Shell():
            if call.workdir:
                cwd = patches.resolve_with_home(cwd, call.workdir)
            _run("sh", call.command, disk, cwd, call)
        case Python():
            _run("python", call.code, disk, cwd, call)
        case Other() if call.typed_input:
            for program in ("sh", "python"):  # either may be what reads the input
                with suppress(GiveUp):  # the input may be in the other language
                    _run(program, call.typed_input, disk, cwd, call)


def _run(program: str, source: str, disk: Disk, cwd: str, call: ToolCall) -> None:
    from .shell.run import ShellInterpreter

    ShellInterpreter(disk, cwd, call.host_variables).start([program, "-c", source], cwd)
