"""The names that a statement binds, by a declaration or an import."""

from collections.abc import Iterator
from dataclasses import dataclass

from .expressions import read_function, read_whole_chain
from .statements import skip_modifiers, split_commas, split_statements
from .tokens import NAME, STRING, Tokens, get_text, read_string, split_words

VARIABLE_WORDS = split_words("const let var")
TYPE_WORDS = split_words("type interface")
WHOLE_MODULE = "*"


@dataclass(frozen=True, order=True)
class ImportBinding:
    source: str  # the module, as it is written
    exported: str  # the module's name for it, "default" or WHOLE_MODULE
    local: str
    is_type: bool = False


@dataclass(frozen=True)
class Declaration:
    """One function, class, type or import, or one of the variables after a const, let or var."""

    keyword: str
    names: list[str]
    tokens: Tokens
    value: Tokens = ()  # what follows a variable's "=", or all of a function or class
    imports: tuple[ImportBinding, ...] = ()  # set if it does nothing but import


def read_declarations(statement: Tokens) -> list[Declaration]:
    """Return what a statement declares, or nothing if it is of another kind."""
    head = skip_modifiers(statement)
    keyword = get_text(statement, head)
    rest = statement[head + 1 :]
    if not rest:
        return []
    if keyword in VARIABLE_WORDS and rest[0].text != "enum":
        return [_read_variable(keyword, tokens) for tokens in split_commas(rest) if tokens]
    if keyword == "import" and rest[0].text not in ("(", "."):
        imports = tuple(_read_import(rest))
        return [Declaration(keyword, [name.local for name in imports], statement, (), imports)]
    if keyword == "const" or rest[0].text == "*":
        keyword, rest = keyword.replace("const", "enum"), rest[1:]
    is_named = bool(rest) and rest[0].kind == NAME
    if is_named and keyword in ("function", "class", "enum", *TYPE_WORDS):
        return [Declaration(keyword, [rest[0].text], statement, statement[head:])]
    return []


def index_declarations(block: Tokens) -> dict[str, Declaration]:
    """Return what the statements of a file or a block declare, by name."""
    return {
        name: declaration
        for statement in split_statements(block)
        for declaration in read_declarations(statement)
        for name in declaration.names
    }


def find_imported_name(declaration: Declaration | None, local: str) -> ImportBinding | None:
    if declaration is None:
        return None
    return next((name for name in declaration.imports if name.local == local), None)


def is_function(declaration: Declaration) -> bool:
    return read_function(declaration.value, 0) is not None


def list_bound_names(patterns: Tokens) -> list[str]:
    """Return the names that parameters or the elements of a pattern bind."""
    names = []
    for item in split_commas(patterns):
        target = item[get_text(item, 0) == "..." :]
        if get_text(target, 0) == "[":
            names += list_bound_names(target[0].children)
        elif get_text(target, 0) == "{":
            for entry in split_commas(target[0].children):
                names += list_bound_names(entry[2:] if get_text(entry, 1) == ":" else entry)
        elif target and target[0].kind == NAME:
            names.append(target[0].text)
    return names


def read_loaded_source(tokens: Tokens) -> tuple[str, list[str]] | None:
    """For require("a").b or await import("a"), return the module and the names that follow it."""
    chain = read_whole_chain(tokens)
    if not chain or chain.names[0] not in ("require", "import") or "[]" in chain.names:
        return None
    if [call.depth for call in chain.calls] != [1] or len(chain.calls[0].arguments) != 1:
        return None
    argument = chain.calls[0].arguments[0]
    if len(argument) != 1 or (source := read_string(argument[0])) is None:
        return None
    return source, chain.names[1:]


def _read_variable(keyword: str, tokens: Tokens) -> Declaration:
    equals = next((index for index, token in enumerate(tokens) if token.text == "="), len(tokens))
    value = tokens[equals + 1 :]
    imports: tuple[ImportBinding, ...] = ()
    if equals == 1 and (loaded := read_loaded_source(value)):
        imports = _read_required_names(tokens, *loaded)
    return Declaration(keyword, list_bound_names(tokens[:1]), tokens, value, imports)


def _read_required_names(tokens: Tokens, source: str, path: list[str]) -> tuple[ImportBinding, ...]:
    if tokens[0].kind == NAME:
        return (ImportBinding(source, ".".join(path) or WHOLE_MODULE, tokens[0].text),)
    names = []
    for entry in split_commas(tokens[0].children):
        is_plain = len(entry) == 1 or (len(entry) == 3 and entry[1].text == ":")
        if tokens[0].text != "{" or not is_plain or {entry[0].kind, entry[-1].kind} != {NAME}:
            return ()
        names.append(ImportBinding(source, ".".join([*path, entry[0].text]), entry[-1].text))
    return tuple(names)


def _read_import(tokens: Tokens) -> Iterator[ImportBinding]:
    """Read what follows the word import."""
    is_type = tokens[0].text == "type" and get_text(tokens, 1) not in ("from", ",", "=")
    tokens = tokens[is_type:]
    if get_text(tokens, 1) == "=":
        if loaded := read_loaded_source(tokens[2:]):
            yield ImportBinding(loaded[0], WHOLE_MODULE, tokens[0].text, is_type)
        return
    end = next((index for index, token in enumerate(tokens) if token.kind == STRING), 0)
    if not end:
        return
    source = read_string(tokens[end]) or ""
    for clause in filter(None, split_commas(tokens[: end - 1])):
        if clause[0].text != "{":
            exported = WHOLE_MODULE if clause[0].text == "*" else "default"
            yield ImportBinding(source, exported, clause[-1].text, is_type)
            continue
        for entry in filter(None, split_commas(clause[0].children)):
            has_type = is_type_entry(entry)
            yield ImportBinding(source, entry[has_type].text, entry[-1].text, is_type or has_type)


def is_type_entry(entry: Tokens) -> bool:
    """Tell whether an entry in the braces of an import or export is "type A" or "type A as B"."""
    return len(entry) in (2, 4) and entry[0].text == "type"
