"""Checks the corners of a statement where code could run unseen: types, patterns and classes."""

from ..declarations import TYPE_WORDS, Declaration
from ..expressions import ASSIGNMENTS, read_function
from ..tokens import Tokens, ends_operand, get_text, walk_lists
from .outline import OtherChange

_RUNS_CODE = "runs code while the file loads"


def check_line_starts(statement: Tokens) -> None:
    """Refuse a line that goes on from an expression, but would start anew after a type."""
    for index, token in enumerate(statement):
        is_opening = token.starts_line and token.text in ("(", "[", "`", "+", "-", "<")
        if is_opening and (
            ends_operand(statement, index - 1) or get_text(statement, index - 1) == "void"
        ):
            raise OtherChange(token, "can be read in two ways")


def check_declared_side(declaration: Declaration) -> None:
    """Check all of a declaration but its value."""
    tokens = declaration.tokens
    check_line_starts(tokens)
    if declaration.keyword in TYPE_WORDS:
        _check_type(tokens)
    elif declaration.keyword == "function":
        if tokens[-1].text != "{":  # one signature of several
            _check_type(tokens[[token.text for token in tokens].index("function") + 3 :])
    else:
        _check_type(tokens[: len(tokens) - len(declaration.value)])
        check_plain(tokens[:1])


def check_plain(tokens: Tokens) -> None:
    """Refuse any call or assignment in a pattern or a computed key, but for a plain default."""
    for inner in walk_lists(tokens):
        for index, token in enumerate(inner):
            is_default = token.text == "=" and get_text(inner, index - 2) in ("", ",", ":")
            if token.text in ("(", "`", "delete") or (token.text in ASSIGNMENTS and not is_default):
                raise OtherChange(token, _RUNS_CODE)


def check_class_body(body: Tokens) -> None:
    """Refuse what runs when a class is defined. The rest runs when an object is made."""
    for index, token in enumerate(body):
        if token.text == "@" or (token.text == "static" and not read_function(body, index + 1)):
            raise OtherChange(token, _RUNS_CODE)
        if token.text == "[" and get_text(body, index - 1) != "=":
            check_plain(token.children)


def _check_type(tokens: Tokens) -> None:
    assignments = [token for token in tokens if token.text in ASSIGNMENTS]
    if len(assignments) > 1:
        raise OtherChange(assignments[1], _RUNS_CODE)
    for index, token in enumerate(tokens):
        is_call = token.text == "(" and ends_operand(tokens, index - 1)
        if is_call and tokens[index - 1].text not in ("import", "keyof", "readonly", "<"):
            raise OtherChange(token, _RUNS_CODE)
