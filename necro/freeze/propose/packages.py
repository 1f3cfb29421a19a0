"""npm and its kin: a package's scripts, its workspaces, and what a call of the manager runs."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...contracts import pins as fields
from .file_index import FileIndex, above, join, relative, resolve, strings, within

MANIFEST = "package.json"
MANAGERS = ("pnpm", "bun", "yarn", "npm")
_LOCKFILES = {
    "pnpm-lock.yaml": "pnpm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_SETTINGS = {
    "yarn": (".yarnrc", ".yarnrc.yml"),
    "bun": ("bunfig.toml#test", "bunfig.toml#run", "bunfig.toml#preload"),
}
_FOLDER_FLAGS = ("--prefix", "-C", "--dir", "--cwd")
_MEMBER_FLAGS = ("--workspace", "-w", "--filter", "-F", "workspace")
_EVERY_MEMBER = frozenset({"--workspaces", "-ws", "--ws", "-r", "--recursive", "workspaces"})
_VERBS = frozenset({"run", "run-script", "foreach", "recursive"})


@dataclass(frozen=True)
class ScriptCall:
    """What follows `npm`: the packages that it acts in, and a script or program with words."""

    folders: tuple[str, ...]
    words: tuple[str, ...]


def scripts(layout: FileIndex, folder: str) -> dict[str, str]:
    table = layout.table(join(folder, MANIFEST), "scripts")
    return {name: text for name, text in table.items() if isinstance(text, str)}


def chosen(layout: FileIndex, folder: str, name: str) -> list[str]:
    """The scripts that a name picks. pnpm takes /^test:/, of which we read the fixed start."""
    names = scripts(layout, folder)
    if start := re.fullmatch(r"/(\^?)([\w:-]*).*/", name):
        return [n for n in names if (n.startswith(start[2]) if start[1] else start[2] in n)]
    return [name] if name in names else []


def script_pin(folder: str, name: str) -> str:
    return within(folder, f"{MANIFEST}#{fields.format_field('scripts', name)}")


def manager_of(layout: FileIndex, folder: str) -> str:
    for place in (folder, *above(folder)):
        for lockfile, manager in _LOCKFILES.items():
            if layout.has(join(place, lockfile)):
                return manager
        declared = str(layout.field(join(place, MANIFEST), "packageManager")).partition("@")[0]
        if declared in MANAGERS:
            return declared
    return "npm"


def manager_pins(layout: FileIndex, manager: str, folder: str) -> list[str]:
    places = [folder, *(place for place in above(folder) if _member_globs(layout, place))]
    names = (".npmrc", *_SETTINGS.get(manager, ()))
    return [within(place, name) for place in places for name in names]


def home_of(layout: FileIndex, cwd: str) -> str:
    """The package that a manager acts in when it starts in `cwd`."""
    return next((f for f in (cwd, *above(cwd)) if layout.has(join(f, MANIFEST))), cwd)


def members(layout: FileIndex, folder: str) -> list[str]:
    globs = [glob.removeprefix("./").rstrip("/") for glob in _member_globs(layout, folder)]
    if not globs:
        return []
    inside = (p.removesuffix("/" + MANIFEST) for p in layout.under(folder, "/" + MANIFEST))
    return [m for m in inside if m != folder and _is_member(relative(m, folder), globs)]


def read_call(layout: FileIndex, cwd: str, arguments: Sequence[str]) -> ScriptCall:
    folder, every, wanted = home_of(layout, cwd), False, []
    words: list[str] = []
    rest = iter(arguments)
    for word in rest:
        flag, _, value = word.partition("=")
        if word == "--" or words[:1] in (["exec"], ["x"], ["dlx"]):
            words += [word, *rest]
        elif flag in _FOLDER_FLAGS:
            folder = resolve(cwd, value or next(rest, ".")) or ""
        elif flag in _MEMBER_FLAGS:
            wanted.append(value or next(rest, ""))
        elif flag in _EVERY_MEMBER and not (words and flag == "-r"):
            every = True
        elif words or not (word in _VERBS or word.startswith("-")):
            words.append(word)
    if not (every or wanted):
        return ScriptCall((folder,), tuple(words))
    chosen = (m for m in members(layout, folder) if not wanted or _is_named(layout, m, wanted))
    return ScriptCall(tuple(chosen), tuple(words))


def _is_named(layout: FileIndex, member: str, wanted: list[str]) -> bool:
    names = (member, str(layout.field(join(member, MANIFEST), "name")))
    globs = [want.strip(".{}").removeprefix("/") for want in wanted]
    return any(fnmatch.fnmatchcase(name, glob) for name in names for glob in globs)


def _member_globs(layout: FileIndex, folder: str) -> list[str]:
    declared = layout.field(join(folder, MANIFEST), "workspaces")
    globs = strings(declared.get("packages") if isinstance(declared, dict) else declared)
    text = layout.text(join(folder, "pnpm-workspace.yaml"))
    if block := re.search(r"^packages:(.*(?:\n[ \t#-].*|\n$)*)", text, re.MULTILINE):
        globs += re.findall(r"[!\w.*@][\w.*@/-]*", re.sub(r"#.*", "", block[1]))
    return globs


def _is_member(path: str, globs: list[str]) -> bool:
    def matches(glob: str) -> bool:
        same_depth = "**" in glob or glob.count("/") == path.count("/")
        return same_depth and fnmatch.fnmatchcase(path, glob)

    excluded = any(matches(glob[1:]) for glob in globs if glob.startswith("!"))
    return not excluded and any(map(matches, globs))
