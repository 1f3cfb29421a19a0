"""Reads INI as pytest and its like do. Errors are as in documents.py."""

import configparser
import re

from .documents import build_syntax_error, refuse_long_text

# Python's INI readers disagree on these lines, so one could hide a setting from a pin.
_AMBIGUOUS_INI = re.compile(
    r"^\[(?![^\]#;\n]+\][ \t]*(?:[#;]|$))|[\v\f\x1c-\x1e\x85\u2028\u2029][ \t]*+\S", re.MULTILINE
)


class _IniParser(configparser.RawConfigParser):
    SECTCRE = re.compile(r"\[(?P<header>[^\]]+)\]")  # as pytest reads it: a comment may follow
    # The standard expression is quadratic over a run of spaces.
    OPTCRE_NV = re.compile(r"(?P<option>.[^=:]*)(?:(?P<vi>[=:])(?P<value>.*))?$")

    def optionxform(self, optionstr: str) -> str:
        return optionstr  # the standard parser would put it in lower case


def parse_ini(text: str, name: str) -> dict[str, dict[str, str]]:
    refuse_long_text(text, name)
    if ambiguous := _AMBIGUOUS_INI.search(text):
        line = text.count("\n", 0, ambiguous.start()) + 1
        why = f"INI (line {line} is neither a [section] nor a setting)."
        raise build_syntax_error(text, name, why)
    parser = _IniParser(strict=False, allow_no_value=True, default_section="\0")
    try:
        parser.read_string(text, name)
    except configparser.MissingSectionHeaderError as error:
        why = f"INI (line {error.lineno} is in no [section])."
        raise build_syntax_error(text, name, why) from error
    except (configparser.Error, AttributeError) as error:
        why = "INI (an indented line follows a key with no value)."
        raise build_syntax_error(text, name, why) from error
    return {
        section: {key: value or "" for key, value in parser.items(section)}
        for section in parser.sections()
    }
