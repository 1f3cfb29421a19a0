"""Programs other than sed that edit a file where it is."""

import re
from functools import partial

from ..regexes import Regex, Unsupported
from ..spelling import split_keeping_ends
from ..unknown import UNKNOWN, is_known
from .program import (
    UNSURE,
    Program,
    ProgramCall,
    ProgramOptions,
    ProgramResult,
    join_lines,
    parse_options,
    split_lines,
)
from .sed import edit_in_place, expand_replacement, match_substitution

_PERL_SUBSTITUTION = re.compile(r"[\s;]*+s")
_PERL_FLAGS = {"g": 0, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL}
_PERL_VARIABLE = re.compile(r"(?<!\\)[$@][A-Za-z_{&]")
_SAVE_COMMAND = re.compile(r"(?:^|\|)[ \t:+]*+(?:wq?|x|wq?a|xa)!?[ \t]*+(?:$|\|)", re.M)


def _run_perl(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-e -E -I -M", attached="-i", mixed=False)
    backup_suffix = options.get("-i")
    if backup_suffix is None:
        return UNSURE
    names = options.operands if options.has("-e -E") else options.operands[1:]
    return edit_in_place(call, names, partial(_apply_perl_script, call, options), backup_suffix)


def _apply_perl_script(call: ProgramCall, options: ProgramOptions, text: str) -> str:
    """Return the edited text, if the script is nothing but s/// commands."""
    script = ";".join(options.get_all("-e -E")).rstrip("; \n")
    if not options.has("-p") or not options.has_only("-p -i -e -E -w -l -0 -7") or not script:
        raise Unsupported
    position = 0
    while position < len(script):
        letter = _PERL_SUBSTITUTION.match(script, position)
        if not letter:
            raise Unsupported
        substitution = match_substitution(script, letter.end())
        text = _substitute(call, substitution, text, by_line=not options.has("-0"))
        position = substitution.end()
    return text


def _substitute(call: ProgramCall, substitution: re.Match[str], text: str, by_line: bool) -> str:
    _, pattern, template, flags = substitution.groups()
    # Respell the template for sed, where a plain & is \& and $1 is \1.
    template = re.sub(r"(?<![\\$])&", r"\\&", template)
    template = re.sub(r"\$\{?(\d)\}?", r"\\\1", template)
    if set(flags) - _PERL_FLAGS.keys() or _PERL_VARIABLE.search(f"{pattern} {template}"):
        raise Unsupported
    regex = Regex(pattern, call.disk.budget, sum(_PERL_FLAGS[flag] for flag in set(flags)))
    if regex.is_ruled_out(text):
        return text
    records = split_keeping_ends(text) if by_line else [text]
    count = 0 if "g" in flags else 1
    return "".join(regex.sub(expand_replacement, template, record, count) for record in records)


def _run_awk(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-i --include -v -F -f -e")
    if "inplace" not in options.get_all("-i --include"):
        return UNSURE
    names = options.operands if options.has("-f -e") else options.operands[1:]
    return edit_in_place(call, names, lambda _: UNKNOWN)


def _run_line_editor(call: ProgramCall) -> ProgramResult:
    """Simulate ed, ex or vim, where the commands given to it save the file."""
    options = parse_options(call.args, "-c --cmd -u -p")
    names = [operand for operand in options.operands if not operand.startswith("+")]
    plus_commands = [operand for operand in options.operands if operand.startswith("+")]
    commands = [*options.get_all("-c"), *plus_commands, call.stdin]
    if _SAVE_COMMAND.search("\n".join(commands)):
        edit_in_place(call, names[:1], lambda _: UNKNOWN)
    return UNSURE


def _run_sort(call: ProgramCall) -> ProgramResult:
    options = parse_options(call.args, "-o --output -k -t -S -T")
    output_file = options.get("-o --output")
    if output_file is not None:
        call.disk.write(call.resolve(output_file), UNKNOWN)
        return UNSURE
    if not call.needs_output or not options.has_only("-u"):
        return UNSURE
    text = call.read(options.operands)
    if not is_known(text):
        return UNSURE
    lines = split_lines(text)
    if options.has("-u"):
        lines = list(set(lines))
    return ProgramResult(True, join_lines(sorted(lines)))


PROGRAMS: dict[str, Program] = {
    **dict.fromkeys(("awk", "gawk"), _run_awk),
    **dict.fromkeys(("ed", "ex", "vi", "vim", "nvim"), _run_line_editor),
    **dict.fromkeys(("perl", "ruby"), _run_perl),
    "sort": _run_sort,
}
