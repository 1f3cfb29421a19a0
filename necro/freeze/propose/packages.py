"""npm and its kin: a package's scripts, its workspaces, and what a call of the manager runs."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ...contracts import pins
from .file_index import FileIndex, join, join_pattern, make_relative, resolve, to_strings, walk_up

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


def read_scripts(index: FileIndex, folder: str) -> dict[str, str]:
    table = index.read_table(join(folder, MANIFEST), "scripts")
    return {name: text for name, text in table.items() if isinstance(text, str)}


def list_dependencies(index: FileIndex, folder: str) -> list[str]:
    manifest = join(folder, MANIFEST)
    return [
        *index.read_table(manifest, "dependencies"),
        *index.read_table(manifest, "devDependencies"),
    ]


def select_scripts(index: FileIndex, folder: str, name: str) -> list[str]:
    """Return the scripts that a name picks. Of a regex for pnpm, only the fixed start counts."""
    scripts = read_scripts(index, folder)
    regex = re.fullmatch(r"/(\^?)([\w:-]*).*/", name)
    if regex is None:
        return [name] if name in scripts else []
    anchor, start = regex.groups()
    if anchor:
        return [script for script in scripts if script.startswith(start)]
    return [script for script in scripts if start in script]


def format_script_pin(folder: str, name: str) -> str:
    return join_pattern(folder, f"{MANIFEST}#{pins.format_field('scripts', name)}")


def detect_manager(index: FileIndex, folder: str) -> str:
    for place in (folder, *walk_up(folder)):
        for lockfile, manager in _LOCKFILES.items():
            if index.has(join(place, lockfile)):
                return manager
        declared = str(index.read_field(join(place, MANIFEST), "packageManager")).partition("@")[0]
        if declared in MANAGERS:
            return declared
    return "npm"


def list_manager_pins(index: FileIndex, manager: str, folder: str) -> list[str]:
    workspaces = [place for place in walk_up(folder) if _read_member_globs(index, place)]
    names = (".npmrc", *_SETTINGS.get(manager, ()))
    return [join_pattern(place, name) for place in (folder, *workspaces) for name in names]


def find_package(index: FileIndex, cwd: str) -> str:
    """Return the folder of the package that a manager acts in when it starts in `cwd`."""
    for folder in (cwd, *walk_up(cwd)):
        if index.has(join(folder, MANIFEST)):
            return folder
    return cwd


def find_workspace(index: FileIndex, cwd: str) -> str:
    """Return the top of the workspace that holds `cwd`, or else `cwd`."""
    return next((top for top in (cwd, *walk_up(cwd)) if _read_member_globs(index, top)), cwd)


def list_members(index: FileIndex, folder: str) -> list[str]:
    """Return the folders of the packages in a workspace."""
    globs = [glob.removeprefix("./").rstrip("/") for glob in _read_member_globs(index, folder)]
    if not globs:
        return []
    members = []
    for manifest in index.list_under(folder, "/" + MANIFEST):
        package = manifest.removesuffix("/" + MANIFEST)
        if package != folder and _is_member(make_relative(package, folder), globs):
            members.append(package)
    return members


def read_call(index: FileIndex, cwd: str, arguments: Sequence[str]) -> ScriptCall:
    folder = find_package(index, cwd)
    in_every_member = False
    filters = []
    words: list[str] = []
    rest = iter(arguments)
    for word in rest:
        flag, _, value = word.partition("=")
        if word == "--" or (words and words[0] in ("exec", "x", "dlx")):
            words += [word, *rest]
        elif flag in _FOLDER_FLAGS:
            folder = resolve(cwd, value or next(rest, ".")) or ""
        elif flag in _MEMBER_FLAGS:
            filters.append(value or next(rest, ""))
        elif flag in _EVERY_MEMBER and not (words and flag == "-r"):
            in_every_member = True
        elif words or not (word in _VERBS or word.startswith("-")):
            words.append(word)
    if not (in_every_member or filters):
        return ScriptCall((folder,), tuple(words))
    members = list_members(index, folder)
    if filters:
        members = [member for member in members if _is_selected(index, member, filters)]
    return ScriptCall(tuple(members), tuple(words))


def drop_own_options(arguments: Sequence[str]) -> list[str]:
    """Return a manager's arguments without those that choose a package, and without `run NAME`."""
    choosing = (*_FOLDER_FLAGS, *_MEMBER_FLAGS, *_VERBS)
    return [word for previous, word in pairwise(("", *arguments)) if previous not in choosing]


def _is_selected(index: FileIndex, member: str, filters: list[str]) -> bool:
    names = (member, str(index.read_field(join(member, MANIFEST), "name")))
    globs = [text.strip(".{}").removeprefix("/") for text in filters]
    return any(fnmatch.fnmatchcase(name, glob) for name in names for glob in globs)


def _read_member_globs(index: FileIndex, folder: str) -> list[str]:
    declared = index.read_field(join(folder, MANIFEST), "workspaces")
    if isinstance(declared, dict):
        declared = declared.get("packages")
    globs = to_strings(declared)
    text = index.read_text(join(folder, "pnpm-workspace.yaml"))
    if block := re.search(r"^packages:(.*(?:\n[ \t#-].*|\n$)*)", text, re.MULTILINE):
        globs += re.findall(r"[!\w.*@][\w.*@/-]*", re.sub(r"#.*", "", block[1]))
    return globs


def _is_member(path: str, globs: list[str]) -> bool:
    def matches(glob: str) -> bool:
        same_depth = "**" in glob or glob.count("/") == path.count("/")
        return same_depth and fnmatch.fnmatchcase(path, glob)

    excluded = any(matches(glob[1:]) for glob in globs if glob.startswith("!"))
    return not excluded and any(map(matches, globs))
