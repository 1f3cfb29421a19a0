"""Which calls may change something, judged by their names and by where those come from."""

import re

from ..assertions import TEST_LIBRARIES
from ..expressions import Chain, ChainCall
from ..tokens import get_text, split_words
from .scopes import BUILTINS, Scope, find_import

# These call the function that they are given at once.
ITERATORS = split_words("every filter find findIndex flatMap forEach map reduce some toSorted")
PURE_METHODS = ITERATORS | split_words(
    "alloc at basename charAt charCodeAt concat cwd dirname encode endsWith entries existsSync "
    "extname fileURLToPath flat for format from fromCharCode fromCodePoint fromEntries getTime has "
    "includes indexOf inspect isArray join keys normalize now padEnd padStart parse pathToFileURL "
    "platform promisify raw readFileSync readdirSync relative repeat replace replaceAll resolve "
    "slice split startsWith stringify substring tmpdir toFixed toISOString toLowerCase toReversed "
    "toString toUpperCase trim values UTC"
)
# These change what they are called on, which is harmless if it was made just now.
_FILLING_METHODS = split_words("fill sort reverse")
_MOCK_TOOLS = split_words("vi vitest jest sinon mock td nock")
_SYSTEM_MODULES = split_words(
    "assert child_process crypto fs http https module net os path process url util v8 vm"
)
_MAKES_MOCK = re.compile(
    r"fn|spy|stub|fake|returns|resolves|mock(Return|Resolved|Rejected|Implementation|Name)\w*"
)
_MATCHES_ANY = re.compile(r"any|anything|closeTo|\w+(Containing|Matching)")
_CHANGING_VERBS = split_words(
    "add append apply assign attach call clear config configure delete disable dispatch emit "
    "enable eval exec exit extend inject init initialize install intercept listen load mock monkey "
    "mount mutate on override patch push register remove render replace reset restore rm run save "
    "seed set setup spawn spy start stub unlink update use write"
)
_MAKING_VERBS = split_words("build create define make")


def list_called_names(chain: Chain, scope: Scope) -> list[str]:
    """Return the name before each pair of parentheses, as its module has it."""
    names = list(chain.names)
    imported = find_import(names[0], scope)
    if imported and imported.exported not in ("default", "*"):
        names[0] = imported.exported.rpartition(".")[2]
    return [names[call.depth - 1] for call in chain.calls]


def is_pure(chain: Chain, scope: Scope, is_on_new_object: bool = False) -> bool:
    """Tell whether a chain's calls only make values, but for any function that they are given."""
    root = chain.names[0]
    called = list_called_names(chain, scope)
    if is_mock_tool(root, scope):
        replaces_method = called[0] != "fn" and bool(chain.calls[0].arguments)
        return all(map(_MAKES_MOCK.fullmatch, called)) and not replaces_method
    if root == "expect":
        return all(map(_MATCHES_ANY.fullmatch, called))
    is_system = _is_system_module(root, scope)
    # A project's own parse() or format() is not the one that is meant.
    if find_import(root, scope) and not is_system and called[0] not in ITERATORS:
        return False
    methods = PURE_METHODS
    if is_on_new_object or root == "Array":
        methods |= _FILLING_METHODS
    return all(
        (name in methods and (call.depth > 1 or is_system)) or _is_builtin_call(root, call, name)
        for call, name in zip(chain.calls, called, strict=True)
    )


def _is_builtin_call(root: str, call: ChainCall, name: str) -> bool:
    if (root, name) == ("Object", "freeze"):
        return get_text(call.group.children, 0) in ("{", "[")
    return root in BUILTINS and (call.depth == 1 or (root, call.depth) == ("Math", 2))


def is_mock_tool(name: str, scope: Scope) -> bool:
    if imported := find_import(name, scope):
        is_from_runner = imported.source in TEST_LIBRARIES and imported.exported in _MOCK_TOOLS
        return is_from_runner or imported.source in _MOCK_TOOLS - {"vitest"}
    return name in _MOCK_TOOLS and name not in scope


def _is_system_module(name: str, scope: Scope) -> bool:
    imported = find_import(name, scope)
    if imported is None:
        return False
    return imported.source.startswith("node:") or imported.source.split("/")[0] in _SYSTEM_MODULES


def may_change_something(chain: Chain, scope: Scope) -> bool:
    """Judge a call that is not known to be pure, of code that is not in the file."""
    root = chain.names[0]
    imported = find_import(root, scope)
    if is_mock_tool(root, scope) or _is_system_module(root, scope) or root in BUILTINS:
        return True
    if imported and imported.source in TEST_LIBRARIES:
        return True
    return any(
        name in ("[]", "defineProperty") or _find_verb(name) in _CHANGING_VERBS
        for name in list_called_names(chain, scope)
    )


def is_factory(name: str) -> bool:
    return _find_verb(name) in _MAKING_VERBS


def _find_verb(name: str) -> str:
    return re.split("[^a-z]", name.lstrip("_$"))[0]
