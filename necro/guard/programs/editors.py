"""Programs other than sed that edit a file where it is."""

import re

from ..regexes import Regex, Unsupported
from ..spelling import split_keeping_ends
from ..unknown import UNKNOWN, is_known
from .program import (
    UNSURE,
    Options,
    Program,
    ProgramCall,
    ProgramResult,
    join_lines,
    parse_options,
    split_lines,
)
from .sed import edit_in_place, expand, split_substitution

_PERL_SUBSTITUTION = re.compile(r"[\s;]*+s")
_PERL_FLAGS = {"g": 0, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL}
_PERL_VARIABLE = re.compile(r"(?<!\\)[$@][A-Za-z_{&]")
_SAVES = re.compile(r"(?:^|\|)[ \t:+]*+(?:wq?|x|wq?a|xa)!?[ \t]*+(?:$|\|)", re.M)


def _unknown(_: str) -> str:
    return UNKNOWN


def _perl(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-e -E -I -M", attached="-i", mixed=False)
    backup = given.value("-i")
    if backup is None:
        return UNSURE
    names = given.operands if given.has("-e -E") else given.operands[1:]
    return edit_in_place(call, names, lambda text: _substituted(call, given, text), backup)


def _substituted(call: ProgramCall, given: Options, text: str) -> str:
    """The result of a Perl script that is nothing but s/// commands."""
    script, at = ";".join(given.values("-e -E")).rstrip("; \n"), 0
    if not given.has("-p") or not given.only("-p -i -e -E -w -l -0 -7") or not script:
        raise Unsupported
    while at < len(script):
        if not (letter := _PERL_SUBSTITUTION.match(script, at)):
            raise Unsupported
        found = split_substitution(script, letter.end())
        text, at = _substitute(call, found, text, whole=given.has("-0")), found.end()
    return text


def _substitute(call: ProgramCall, found: re.Match[str], text: str, whole: bool) -> str:
    _, pattern, template, flags = found.groups()
    template = re.sub(r"\$\{?(\d)\}?", r"\\\1", re.sub(r"(?<![\\$])&", r"\\&", template))
    if set(flags) - _PERL_FLAGS.keys() or _PERL_VARIABLE.search(f"{pattern} {template}"):
        raise Unsupported
    regex = Regex(pattern, call.disk.budget, sum(_PERL_FLAGS[flag] for flag in set(flags)))
    if regex.is_ruled_out(text):
        return text
    records = [text] if whole else split_keeping_ends(text)
    count = 0 if "g" in flags else 1
    return "".join(regex.sub(expand, template, each, count) for each in records)


def _awk(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-i --include -v -F -f -e")
    if "inplace" not in given.values("-i --include"):
        return UNSURE
    return edit_in_place(call, given.operands[not given.has("-f -e") :], _unknown, "")


def _line_editor(call: ProgramCall) -> ProgramResult:
    """ed, ex or vim, where the commands given to it save the file."""
    given = parse_options(call.args, "-c --cmd -u -p")
    commands = [*given.values("-c"), *(o for o in given.operands if o[:1] == "+"), call.stdin]
    if _SAVES.search("\n".join(commands)):
        edit_in_place(call, [o for o in given.operands if o[:1] != "+"][:1], _unknown, "")
    return UNSURE


def _sort(call: ProgramCall) -> ProgramResult:
    given = parse_options(call.args, "-o --output -k -t -S -T")
    if (output := given.value("-o --output")) is not None:
        call.disk.write(call.resolve(output), UNKNOWN)
    elif call.needs_output and given.only("-u") and is_known(text := call.read(given.operands)):
        lines = split_lines(text)
        return ProgramResult(True, join_lines(sorted(set(lines) if given.has("-u") else lines)))
    return UNSURE


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("awk", "gawk"), _awk),
    **dict.fromkeys(("ed", "ex", "vi", "vim", "nvim"), _line_editor),
    **dict.fromkeys(("perl", "ruby"), _perl),
    "sort": _sort,
}
