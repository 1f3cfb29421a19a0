"""The programs that are sure to write nothing, and the arguments with which that holds."""

import re

from ..spelling import to_word_set
from ..unknown import is_known

_ALWAYS_READERS = to_word_set(
    """
    : [ basename cat cd cmp column comm cut date df diff dirname du echo egrep exit false fgrep
    grep head id jq ls md5sum nl nproc od paste popd printf ps pushd pwd readlink realpath rev seq
    sha1sum sha256sum stat strings tac tail test tr true type uname wc which whoami
    """
)
_GIT_COMMANDS = to_word_set(
    """
    blame cat-file check-ignore describe diff grep log ls-files ls-tree merge-base rev-list
    rev-parse shortlog show show-ref status
    """
)
_GIT_LISTINGS = re.compile(r"(branch|remote|tag)( -[arv]+| --show-current| --list)*|stash list")
# The arguments that make one of these write a file or start a program.
_READERS_UNLESS = {
    "file": re.compile(r"-\w*C|--c"),
    "find": re.compile(r"-(delete|exec|ok|fprint|fls)"),
    "git": re.compile(r"--(ou|op|ext|textconv|filters)|-\w*O"),
    "rg": re.compile(r"--(pre|hostname-bin)"),
    "sort": re.compile(r"-\w*o|--(o|co)"),
    "tree": re.compile(r"-\w*[oR]"),
}
_SED_ADDRESS = r"(?:\d++|\$|/[^/\\]*+/)"
_SED_PRINTS = re.compile(rf"(?:{_SED_ADDRESS}(?:,\+?{_SED_ADDRESS})?[pq];? ?)++")


def is_reader(argv: list[str]) -> bool:
    name, *args = argv
    if name in _ALWAYS_READERS:
        return True
    if not is_known("".join(argv)) or any(arg.startswith(("{", "-{")) for arg in args):
        return False  # an expansion could give any option
    if name in _READERS_UNLESS:
        if any(map(_READERS_UNLESS[name].match, args)):
            return False
        return name != "git" or _is_git_reader(args)
    flags = {arg for arg in args if arg.startswith("-")}
    operands = [arg for arg in args if not arg.startswith("-")]
    if name == "sed" and operands:
        return flags <= {"-n", "-E"} and _SED_PRINTS.fullmatch(operands[0]) is not None
    return name == "uniq" and not operands


def _is_git_reader(args: list[str]) -> bool:
    if args[:1] == ["--no-pager"]:
        args = args[1:]
    if args[:1] == ["-C"]:
        args = args[2:]
    if not args:
        return False
    return args[0] in _GIT_COMMANDS or _GIT_LISTINGS.fullmatch(" ".join(args)) is not None
