"""Programs that make, copy, move and delete whole files."""

import os
from collections.abc import Iterator

from .. import folders
from ..disk import EntryKind, resolve
from ..unknown import UNKNOWN
from .program import DONE, UNSURE, Options, Program, ProgramCall, ProgramResult, parse_options

_TARGET = "-t --target-directory -S --suffix"
_RSYNC_UNSURE = "-n --dry-run --list-only --include --filter -f --files-from --exclude-from -R -u"


def remove(call: ProgramCall, names: list[str], recursive: bool) -> ProgramResult:
    for name in names:
        path = call.resolve(name)
        refused = os.path.basename(name.rstrip("/")) in (".", "..")
        if not refused and (
            recursive or call.disk.find_kind(path, follow=False) is not EntryKind.FOLDER
        ):
            call.disk.remove(path)
    return DONE


def mv(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, _TARGET)
    for source, target in _pairs(call, given):
        if not (given.has("-n --no-clobber") and call.disk.find_kind(target)):
            folders.move(call.disk, source, target)
    return DONE


def _pairs(call: ProgramCall, given: Options) -> Iterator[tuple[str, str]]:
    """Each source of cp, mv, ln or install, with the path that it would get."""
    sources, target = given.operands, given.value("-t --target-directory")
    into = target is not None
    if target is None:
        *sources, target = sources or [""]
        into = len(sources) > 1 or call.disk.find_kind(call.resolve(target)) is EntryKind.FOLDER
        into = into and not given.has("-T --no-target-directory")
    for source in sources:
        name = source if given.has("--parents") else os.path.basename(source.rstrip("/"))
        is_folder = call.disk.find_kind(call.resolve(source)) is EntryKind.FOLDER
        below = into or (target.endswith("/") and not is_folder)
        unmatched = folders.is_glob(source) and not call.disk.find_kind(call.resolve(source))
        if not unmatched:
            yield call.resolve(source), call.resolve(f"{target}/{name}" if below else target)


def _rm(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args)
    return remove(call, given.operands, given.has("-r -R --recursive"))


def _rimraf(call: ProgramCall) -> ProgramResult:
    return remove(call, parse_options(call.args).operands, recursive=True)


def _cp(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, _TARGET)
    for source, target in _pairs(call, given):
        if (
            given.has("-r -R -a --recursive --archive")
            or call.disk.find_kind(source) is not EntryKind.FOLDER
        ):
            folders.copy(call.disk, source, target, not given.has("-n --no-clobber -u --update"))
    return DONE


def _install(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, f"{_TARGET} -m --mode -o --owner -g --group")
    if given.has("-d --directory"):
        return _mkdir(call)
    for source, target in _pairs(call, given):
        call.disk.replace(target, call.disk.read(source))
    return DONE


def _ln(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, _TARGET)
    if len(given.operands) == 1 and not given.has(_TARGET):
        given.operands.append(".")
    last = call.resolve(given.operands[-1]) if given.operands else UNKNOWN
    if (
        given.has("-n --no-dereference")
        and call.disk.find_kind(last, follow=False) is EntryKind.LINK
    ):
        given.given["-T"] = [""]
    for _, target in _pairs(call, given):
        if given.has("-f --force") or not call.disk.find_kind(target, follow=False):
            call.disk.replace(target, UNKNOWN)
    return DONE


def _rsync(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-e --rsh --exclude --include -f --filter --chmod --chown")
    if given.has(_RSYNC_UNSURE) or len(given.operands) < 2 or ":" in "".join(given.operands):
        return UNSURE
    excluded = [each.rstrip("*").strip("/") or each for each in given.values("--exclude")]

    def wanted(path: str) -> bool:
        names = [path, *path.split("/")]
        call.disk.budget.spend(len(names) * len(excluded))
        return not any(folders.matches(name, f"{p}*") for p in excluded for name in names)

    given.operands[:-1] = [n + "." if n.endswith("/") else n for n in given.operands[:-1]]
    operands = Options({}, given.operands)  # -t means something else here
    for source, target in _pairs(call, operands):
        if given.has("--delete") and call.disk.find_kind(source) is EntryKind.FOLDER:
            for name, _ in list(folders.walk(call.disk, target, wanted)):
                if wanted(name) and not call.disk.find_kind(resolve(source, name), follow=False):
                    call.disk.remove(resolve(target, name))
        folders.copy(call.disk, source, target, not given.has("--ignore-existing"), wanted)
    return UNSURE


def _mkdir(call: ProgramCall) -> ProgramResult:
    for name in parse_options(call.args, "-m --mode").operands:
        call.disk.make_folder(call.resolve(name))
    return DONE


def _touch(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-d --date -r --reference -t")
    for path in map(call.resolve, given.operands):
        if not given.has("-c --no-create") and not call.disk.find_kind(path):
            call.disk.write(path, "")
    return DONE


def _truncate(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-s --size -r --reference")
    for name in given.operands:
        call.disk.write(call.resolve(name), "" if given.value("-s --size") == "0" else UNKNOWN)
    return DONE


def _tee(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args)
    write = call.disk.append if given.has("-a --append") else call.disk.write
    for name in given.operands:
        write(call.resolve(name), call.stdin)
    return ProgramResult(True, call.stdin)


def _dd(call: ProgramCall) -> ProgramResult:
    operands = dict(arg.partition("=")[::2] for arg in call.args)
    if "of" in operands:
        whole = operands.keys() <= {"if", "of", "bs", "status"}
        text = call.read([operands.get("if", "-")]) if whole else UNKNOWN
        call.disk.write(call.resolve(operands["of"]), text)
    return UNSURE


def _shred(call: ProgramCall) -> ProgramResult:
    for path in map(call.resolve, parse_options(call.args, "-n --iterations -s --size").operands):
        if call.disk.find_kind(path):
            call.disk.write(path, UNKNOWN)
    return DONE


def _compress(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-S --suffix")
    if not given.has("-c --stdout -k --keep -l --list -t --test -d --decompress"):
        remove(call, given.operands, recursive=False)
    return UNSURE


def _saves_to(names: str, valued: str = "") -> Program:
    """A program that names its output file with an option."""

    def program(call: ProgramCall) -> ProgramResult:
        given = parse_options(call.args, f"{names} {valued}")
        for name in given.values(names):
            if name != "-":
                call.disk.write(call.enter(given.value("--output-dir")).resolve(name), UNKNOWN)
        return UNSURE

    return program


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("gzip", "bzip2", "xz"), _compress),
    "cp": _cp,
    "curl": _saves_to("-o --output", "-H -d -X -u -A -w -F -e -b -c -T -x -m --output-dir"),
    "dd": _dd,
    "install": _install,
    "ln": _ln,
    "mkdir": _mkdir,
    "mv": mv,
    "rimraf": _rimraf,
    "rm": _rm,
    "rsync": _rsync,
    "shred": _shred,
    "sponge": _tee,
    "tee": _tee,
    "touch": _touch,
    "truncate": _truncate,
    "unlink": _rm,
    "wget": _saves_to("-O --output-document", "-P -U -T -t"),
}
