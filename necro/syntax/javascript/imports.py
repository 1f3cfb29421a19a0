"""The modules that a file loads, as it writes them."""

from collections.abc import Iterator

from .declarations import is_type_entry
from .statements import split_commas
from .tokens import STRING, Token, Tokens, get_text, read_string, split_words, walk_lists

_LOADERS = split_words("require import importActual requireActual")


def find_loaded_sources(tokens: Tokens) -> Iterator[tuple[Token, bool]]:
    """Yield each literal that names a module, and whether more than its types is loaded."""
    for inner in walk_lists(tokens):
        head = 0  # of the latest import or export
        for index in range(len(inner) - 1):
            text = inner[index].text
            if text in ("import", "export"):
                head = index
            elif text != "from" and text not in _LOADERS:
                continue
            following = inner[index + 1]
            if following.kind == STRING and text in ("import", "from"):
                yield following, not _takes_only_types(inner[max(head + 1, index - 4) : index])
            elif text in _LOADERS and (literal := _find_first_literal(inner, index + 1)):
                yield literal, not _is_in_type(inner, index)


def _takes_only_types(clause: Tokens) -> bool:
    if len(clause) > 1 and clause[0].text == "type" and clause[1].text != ",":
        return True
    if len(clause) != 1 or not clause[0].children:
        return False
    return all(map(is_type_entry, split_commas(clause[0].children)))


def _find_first_literal(tokens: Tokens, index: int) -> Token | None:
    index += get_text(tokens, index) == "<"
    if get_text(tokens, index) != "(":
        return None
    arguments = tokens[index].children
    if arguments and get_text(arguments, 1) in ("", ",") and read_string(arguments[0]):
        return arguments[0]
    return None


def _is_in_type(tokens: Tokens, index: int) -> bool:
    if tokens[index].text == "require":
        return (get_text(tokens, index - 4), get_text(tokens, index - 3)) == ("import", "type")
    if tokens[index].text != "import":
        return False
    # A real import() gives a promise, which has no other members.
    is_member = get_text(tokens, index + 2) == "."
    is_promise = get_text(tokens, index + 3) in ("then", "catch", "finally")
    return get_text(tokens, index - 1) == "typeof" or (is_member and not is_promise)
