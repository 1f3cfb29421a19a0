"""Programs that make, copy, move and delete whole files."""

import os
from collections.abc import Iterator

from .. import folders
from ..disk import resolve
from ..unknown import UNKNOWN
from .program import (
    DONE,
    UNSURE,
    Program,
    ProgramCall,
    ProgramOptions,
    ProgramResult,
    parse_options,
)

_TARGET_OPTIONS = "-t --target-directory -S --suffix"
_RSYNC_UNSURE = "-n --dry-run --list-only --include --filter -f --files-from --exclude-from -R -u"


def remove(call: ProgramCall, names: list[str], recursive: bool) -> ProgramResult:
    for name in names:
        if os.path.basename(name.rstrip("/")) in (".", ".."):
            continue  # rm refuses these
        path = call.resolve(name)
        if recursive or not call.disk.is_folder(path, follow=False):
            call.disk.remove(path)
    return DONE


def run_mv(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, _TARGET_OPTIONS)
    overwrite = not options.has("-n --no-clobber")
    for source, target in _pair_with_targets(call, options):
        if overwrite or not call.disk.exists(target):
            folders.move(call.disk, source, target)
    return DONE


def _pair_with_targets(call: ProgramCall, options: ProgramOptions) -> Iterator[tuple[str, str]]:
    """Yield each source of cp, mv, ln or install, with the path that it would get."""
    sources = options.operands
    target = options.get("-t --target-directory")
    into_folder = True
    if target is None:
        *sources, target = sources or [""]
        into_folder = len(sources) > 1 or call.disk.is_folder(call.resolve(target))
        if options.has("-T --no-target-directory"):
            into_folder = False
    for source in sources:
        path = call.resolve(source)
        is_folder = call.disk.is_folder(path)
        if folders.is_glob(source) and not call.disk.exists(path):
            continue  # a glob that matched nothing
        if into_folder or (target.endswith("/") and not is_folder):
            name = source if options.has("--parents") else os.path.basename(source.rstrip("/"))
            yield path, call.resolve(f"{target}/{name}")
        else:
            yield path, call.resolve(target)


def _run_rm(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args)
    return remove(call, options.operands, options.has("-r -R --recursive"))


def _run_rimraf(call: ProgramCall) -> ProgramResult:
    return remove(call, parse_options(call.args).operands, recursive=True)


def _run_cp(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, _TARGET_OPTIONS)
    recursive = options.has("-r -R -a --recursive --archive")
    overwrite = not options.has("-n --no-clobber -u --update")
    for source, target in _pair_with_targets(call, options):
        if recursive or not call.disk.is_folder(source):
            folders.copy(call.disk, source, target, overwrite)
    return DONE


def _run_install(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, f"{_TARGET_OPTIONS} -m --mode -o --owner -g --group")
    if options.has("-d --directory"):
        return _run_mkdir(call)
    for source, target in _pair_with_targets(call, options):
        call.disk.replace(target, call.disk.read(source))
    return DONE


def _run_ln(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, _TARGET_OPTIONS)
    if len(options.operands) == 1 and not options.has(_TARGET_OPTIONS):
        options.operands.append(".")
    last = call.resolve(options.operands[-1]) if options.operands else UNKNOWN
    if options.has("-n --no-dereference") and call.disk.is_link(last):
        options.given["-T"] = [""]
    for _, target in _pair_with_targets(call, options):
        if options.has("-f --force") or not call.disk.exists(target, follow=False):
            call.disk.replace(target, UNKNOWN)
    return DONE


def _run_rsync(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-e --rsh --exclude --include -f --filter --chmod --chown")
    is_remote = any(":" in operand for operand in options.operands)
    if options.has(_RSYNC_UNSURE) or len(options.operands) < 2 or is_remote:
        return UNSURE
    excluded = [glob.rstrip("*").strip("/") or glob for glob in options.get_all("--exclude")]

    def is_included(path: str) -> bool:
        names = [path, *path.split("/")]
        call.disk.budget.spend(len(names) * len(excluded))
        return not any(folders.matches(name, glob + "*") for glob in excluded for name in names)

    # To rsync, `folder/` means what `folder/.` means to cp. Its -t is not cp's, so that is dropped.
    operands = options.operands
    for index, name in enumerate(operands[:-1]):
        if name.endswith("/"):
            operands[index] += "."
    for source, target in _pair_with_targets(call, ProgramOptions({}, operands)):
        if options.has("--delete") and call.disk.is_folder(source):
            for name, _ in list(folders.walk(call.disk, target, is_included)):
                if is_included(name) and not call.disk.exists(resolve(source, name), follow=False):
                    call.disk.remove(resolve(target, name))
        folders.copy(call.disk, source, target, not options.has("--ignore-existing"), is_included)
    return UNSURE


def _run_mkdir(call: ProgramCall) -> ProgramResult:
    for name in parse_options(call.args, "-m --mode").operands:
        call.disk.make_folder(call.resolve(name))
    return DONE


def _run_touch(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-d --date -r --reference -t")
    for path in map(call.resolve, options.operands):
        if not options.has("-c --no-create") and not call.disk.exists(path):
            call.disk.write(path, "")
    return DONE


def _run_truncate(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-s --size -r --reference")
    text = "" if options.get("-s --size") == "0" else UNKNOWN
    for name in options.operands:
        call.disk.write(call.resolve(name), text)
    return DONE


def _run_tee(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args)
    write = call.disk.append if options.has("-a --append") else call.disk.write
    for name in options.operands:
        write(call.resolve(name), call.stdin)
    return ProgramResult(True, call.stdin)


def _run_dd(call: ProgramCall) -> ProgramResult:
    operands = {}
    for arg in call.args:
        name, _, value = arg.partition("=")
        operands[name] = value
    if "of" in operands:
        copies_all = operands.keys() <= {"if", "of", "bs", "status"}
        text = call.read([operands.get("if", "-")]) if copies_all else UNKNOWN
        call.disk.write(call.resolve(operands["of"]), text)
    return UNSURE


def _run_shred(call: ProgramCall) -> ProgramResult:
    for path in map(call.resolve, parse_options(call.args, "-n --iterations -s --size").operands):
        if call.disk.exists(path):
            call.disk.write(path, UNKNOWN)
    return DONE


def _run_compressor(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-S --suffix")
    if not options.has("-c --stdout -k --keep -l --list -t --test -d --decompress"):
        remove(call, options.operands, recursive=False)
    return UNSURE


def _run_curl(call: ProgramCall) -> ProgramResult:
    return _download(call, "-o --output", "-H -d -X -u -A -w -F -e -b -c -T -x -m --output-dir")


def _run_wget(call: ProgramCall) -> ProgramResult:
    return _download(call, "-O --output-document", "-P -U -T -t")


def _download(call: ProgramCall, output_options: str, other_valued: str) -> ProgramResult:
    options = parse_options(call.args, f"{output_options} {other_valued}")
    call = call.enter(options.get("--output-dir"))
    for name in options.get_all(output_options):
        if name != "-":
            call.disk.write(call.resolve(name), UNKNOWN)
    return UNSURE


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("gzip", "bzip2", "xz"), _run_compressor),
    "cp": _run_cp,
    "curl": _run_curl,
    "dd": _run_dd,
    "install": _run_install,
    "ln": _run_ln,
    "mkdir": _run_mkdir,
    "mv": run_mv,
    "rimraf": _run_rimraf,
    "rm": _run_rm,
    "rsync": _run_rsync,
    "shred": _run_shred,
    "sponge": _run_tee,
    "tee": _run_tee,
    "touch": _run_touch,
    "truncate": _run_truncate,
    "unlink": _run_rm,
    "wget": _run_wget,
}
