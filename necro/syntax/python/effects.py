"""Tells whether code can change anything while its module is imported and its tests collected."""

import ast
import re
import sys
from collections.abc import Iterable

from . import known_names as known
from .assertions import has_test_path, is_main_guard
from .fixtures import find_fixture
from .namespace import ModuleNames, Referent, list_members
from .parsing import (
    Definition,
    FunctionNode,
    find_last_name,
    find_nodes,
    format_dotted,
    list_parameters,
    walk_scope,
)
from .scopes import list_binders, list_header

_CONSTRUCTORS = ("__new__", "__init__", "__post_init__")
_CALLED_ON_COLLECTION = re.compile(r"(__\w+__|id|countTestCases|pytest_generate_tests)$")
_REACHES_ANYTHING = re.compile(
    r"__(?!(name|qualname|file|version|doc|init)__)\w+__$|modules$|test_"
)
_REGISTERS_SUBCLASSES = ("__init_subclass__", "__class_getitem__")
_HARMLESS_STATEMENTS = (
    *(ast.Assign, ast.AnnAssign, ast.Expr, ast.Pass, ast.If, ast.Try, ast.Import, ast.ImportFrom),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef),
)
_HARMLESS_IN_A_FUNCTION = (ast.Return, ast.For, ast.Raise, ast.Assert)


class EffectFinder:
    """Reads the code of one module. Whatever it does not know to be harmless is an effect."""

    def __init__(self, names: ModuleNames, verdicts: dict[ast.AST, bool]) -> None:
        """`verdicts` says of functions and decorators whether they are harmless. It is added to."""
        self._names = names
        self._verdicts = verdicts
        self._precedents = set(verdicts)

    def find_effect(
        self, nodes: Iterable[ast.AST], local: frozenset[str] = frozenset(), inside: str = ""
    ) -> ast.AST | None:
        """Return the first node that may have one.

        The names in `local` hide the module's. `inside` is the function whose body this is.
        """
        nodes = list(nodes)
        loops = (node for node in walk_scope(nodes) if isinstance(node, ast.comprehension))
        local |= {name.id for loop in loops for name in find_nodes([loop.target], ast.Name)}
        pending = nodes[::-1]
        while pending:
            node = pending.pop()
            if not self._is_harmless(node, local, inside):
                return node
            if isinstance(node, ast.ClassDef):
                members = {name for name, _ in list_binders(node.body)}
                if effect := self.find_effect(node.body, local | members):
                    return effect
            pending += self._list_evaluated(node)[::-1]
        return None

    def _list_evaluated(self, node: ast.AST) -> list[ast.AST]:
        if isinstance(node, Definition):
            # Decorators and bases themselves have been judged with their definition.
            judged = [*node.decorator_list, *getattr(node, "bases", ())]
            calls = [part for part in judged if isinstance(part, ast.Call)]
            evaluated = [part for part in list_header(node) if part not in judged]
            evaluated += [part.slice for part in judged if isinstance(part, ast.Subscript)]
            return evaluated + [part for call in calls for part in [*call.args, *call.keywords]]
        if isinstance(node, ast.Lambda):
            return list_header(node)
        if is_main_guard(node) or (isinstance(node, ast.Attribute) and node.attr.isupper()):
            return (
                [] if not format_dotted(node).startswith(".") else list(ast.iter_child_nodes(node))
            )
        return list(ast.iter_child_nodes(node))

    def _is_harmless(self, node: ast.AST, local: frozenset[str], inside: str) -> bool:
        match node:
            case ast.Attribute(owner, name, ast.Store()):
                return inside in _CONSTRUCTORS and format_dotted(owner) == "self"
            case ast.Attribute(_, name):
                return not _REACHES_ANYTHING.match(name) and self._may_be_read(node)
            case ast.Subscript(ctx=ast.Store()) | ast.NamedExpr() | ast.Await():
                return False
            case ast.Name(name, ast.Store()):
                return not (inside and name == "self")
            case ast.Name(name):
                is_test = name.startswith("test") and name in local and not inside
                return name != "_" and not is_test and (name in local or self._may_be_read(node))
            case ast.keyword("name_func"):
                return False  # it may give a new test the name of an old one
            case ast.keyword(str(name), value) if known.CALLED_ARGUMENT.match(name):
                return self._is_harmless_to_call(value, local)
            case ast.Call():
                return self._is_harmless_call(node, local)
            case ast.ClassDef() if not self._is_harmless_class(node, local):
                return False
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                if inside and find_fixture(self._names, node):
                    return False
                return all(self._is_plain_decorator(part, local) for part in node.decorator_list)
            case ast.Import() | ast.ImportFrom():
                return not inside
            case ast.stmt():
                is_allowed_here = bool(inside) and isinstance(node, _HARMLESS_IN_A_FUNCTION)
                return is_allowed_here or isinstance(node, _HARMLESS_STATEMENTS)
        return True

    def _may_be_read(self, name: ast.Name | ast.Attribute) -> bool:
        """Under another name a test can be marked or a fixture put to use. An iterator runs out."""
        _, home, node, rest = self._names.resolve(name)
        if not home or rest:
            return True
        if find_fixture(home, node):
            return False
        if isinstance(node, Definition):
            return not any(map(is_test_function, [node, *node.body]))
        if isinstance(node, ast.Call):
            return not known.USED_UP_BY_READING.match(find_last_name(node))
        return not isinstance(node, ast.GeneratorExp)

    def _resolve(self, node: ast.AST, local: frozenset[str]) -> Referent:
        is_local = format_dotted(node).partition(".")[0] in local
        return Referent() if is_local else self._names.resolve(node)

    def _is_harmless_to_call(self, value: ast.expr, local: frozenset[str]) -> bool:
        if isinstance(value, ast.Lambda):
            return not self.find_effect([value.body], local | set(list_parameters(value)), "lambda")
        if isinstance(value, ast.Name | ast.Attribute):
            data = self._resolve(value, local).node
            if not isinstance(data, ast.List | ast.Tuple | ast.ListComp | ast.Dict | ast.Constant):
                return self._is_harmless_call(ast.Call(value, [], []), local)
        if isinstance(value, ast.Call):
            return find_last_name(value) in ("list", "tuple", "sorted", "keys")
        return not isinstance(value, ast.Subscript | ast.IfExp | ast.BoolOp)

    def _is_harmless_call(self, call: ast.Call, local: frozenset[str]) -> bool:
        outside, home, node, rest = referent = self._resolve(call.func, local)
        name = find_last_name(call.func)
        if any(keyword.arg is None for keyword in call.keywords) and name != "dict":
            return name == "__init__" and self._is_plain_method(call)
        if known.MARK.match(outside):
            return _is_plain_mark(call, outside)
        if known.PLAIN_CALL.match(outside):
            return True
        if outside:
            is_class = bool(re.match("[A-Z][a-z]", outside.rpartition(".")[2]))
            package = outside.partition(".")[0]
            return is_class and package not in sys.stdlib_module_names and "test" not in package
        if home and isinstance(node, FunctionNode):
            return not rest and self._is_harmless_function(home, node)
        if home and isinstance(node, ast.ClassDef) and not rest:
            return self._is_harmless_to_build(home.list_lineage(node))
        if home and not node:
            return bool(re.match("[A-Z][a-z]", referent.rest.rpartition(".")[2]))
        return isinstance(call.func, ast.Attribute) and self._is_plain_method(call)

    def _is_plain_method(self, call: ast.Call) -> bool:
        name = find_last_name(call.func)
        if name == "__init__":
            return ast.unparse(call.func) == "super().__init__"
        if (name, len(call.args)) in (("replace", 1), ("copy", 1), ("copy", 2)):
            return False  # these are about files
        own = (method for method in self._names.functions if method.name == name)
        is_plain = bool(known.PLAIN_METHOD.match(name))
        return is_plain and all(self._is_harmless_function(self._names, method) for method in own)

    def _is_harmless_function(
        self, home: ModuleNames, function: FunctionNode, hidden: Iterable[str] = ()
    ) -> bool:
        if function not in self._verdicts:
            self._verdicts[function] = False  # for one that calls itself
            local = {*hidden, *list_parameters(function), *dict(list_binders(function.body))}
            finder = EffectFinder(home, self._verdicts)
            is_method = list_parameters(function)[:1] == ["self"] and not function.args.posonlyargs
            inside = function.name if is_method else "a function"
            effect = finder.find_effect(function.body, frozenset(local), inside)
            wrappers = {find_last_name(part) for part in function.decorator_list}
            is_bare = wrappers <= {"property", "staticmethod", "classmethod", "cache", "lru_cache"}
            self._verdicts[function] = is_bare and not effect
        return self._verdicts[function]

    def _is_harmless_to_build(self, lineage: list[Referent]) -> bool:
        """Tell whether an instance may be made, and then be looked over by the test tool."""
        for home, name, member in list_members(lineage):
            if home is self._names or has_test_path(home.path):
                decorators = map(find_last_name, getattr(member, "decorator_list", ()))
                is_called = _CALLED_ON_COLLECTION.match(name) or "property" in " ".join(decorators)
                if is_called and not self._is_harmless_member(home, member):
                    return False
            elif name in _CONSTRUCTORS and _changes_more_than_itself(member):
                return False
        return True

    def _is_harmless_member(self, home: ModuleNames, member: ast.AST) -> bool:
        if isinstance(member, FunctionNode):
            return self._is_harmless_function(home, member)
        return isinstance(getattr(member, "value", None), ast.Constant | ast.Tuple | ast.List)

    def _is_harmless_class(self, cls: ast.ClassDef, local: frozenset[str]) -> bool:
        lineage = self._names.list_lineage(cls)
        if not all(map(any, lineage)) or local & set(map(format_dotted, cls.bases)):
            return False
        for _, home, node, _ in lineage:
            if home and isinstance(node, ast.ClassDef):
                makers = [word.value for word in node.keywords if word.arg in ("metaclass", None)]
                if any(home.resolve(maker).outside != "abc.ABCMeta" for maker in makers):
                    return False
            elif node:
                return False
        members = list(list_members(lineage))
        if any(name in _REGISTERS_SUBCLASSES for _, name, _ in members):
            return False
        tests = [member for _, _, member in members if is_test_function(member)]
        # patch() on a class adds itself to the patches of a test that the class only inherits.
        is_patched = any("patch" in ast.unparse(part) for part in cls.decorator_list)
        if is_patched and any(test not in cls.body for test in tests):
            return False
        is_enum = any(base.outside.startswith("enum.") for base in lineage)
        has_instances = tests or cls.name.startswith("Test") or is_enum
        return not has_instances or self._is_harmless_to_build(lineage)

    def _is_plain_decorator(self, decorator: ast.expr, local: frozenset[str]) -> bool:
        callee = decorator.func if isinstance(decorator, ast.Call) else decorator
        outside, home, node, rest = self._resolve(callee, local)
        if known.MARK.match(outside) and isinstance(decorator, ast.Call):
            return _is_plain_mark(decorator, outside)
        if any(kind.match(outside) for kind in (known.MARK, known.PLAIN_DECORATOR, known.FIXTURE)):
            return True
        if home and isinstance(node, ast.Call) and not rest and callee is decorator:
            origin = home.resolve(node.func).outside
            return bool(known.MARK.match(origin) or known.PLAIN_DECORATOR.match(origin))
        if home and isinstance(node, FunctionNode) and not rest:
            is_harmless = self._is_harmless_function(home, node)
            return is_harmless and (callee is decorator or self._makes_plain_decorator(home, node))
        return format_dotted(callee).endswith((".setter", ".deleter")) and not outside and not home

    def _makes_plain_decorator(self, home: ModuleNames, maker: FunctionNode) -> bool:
        if maker in self._precedents:
            return True
        binders = list(list_binders(maker.body))
        for node in walk_scope(maker.body):
            if isinstance(node, ast.Return) and node.value:
                inner = [binder for name, binder in binders if name == format_dotted(node.value)]
                if len(inner) == 1 and isinstance(inner[0], FunctionNode):
                    hidden = {*list_parameters(maker), *dict(binders)}
                    is_plain = self._is_harmless_function(home, inner[0], hidden)
                else:
                    outside = home.resolve(getattr(node.value, "func", node)).outside
                    is_plain = bool(
                        known.MARK.match(outside) or known.PLAIN_DECORATOR.match(outside)
                    )
                if not is_plain:
                    return False
        return True


def is_test_function(node: ast.AST) -> bool:
    return isinstance(node, FunctionNode) and node.name.startswith("test")


def _is_plain_mark(call: ast.Call, mark: str) -> bool:
    first = call.args[0] if call.args else None
    if mark.endswith((".skipif", ".xfail")):  # pytest evaluates a string
        conditions = [first, *(word.value for word in call.keywords if word.arg == "condition")]
        if any(isinstance(getattr(part, "value", None), str) for part in conditions):
            return False
    if len(call.args) > 3 and mark.endswith(".parametrize"):  # the fourth may be a function
        return False
    # Given a function and nothing else, a mark puts itself on that function.
    is_literal = isinstance(first, ast.Constant | ast.List | ast.Tuple | ast.Dict | ast.Compare)
    return len(call.args) != 1 or bool(call.keywords) or is_literal


def _changes_more_than_itself(constructor: ast.AST) -> bool:
    for node in ast.walk(constructor):
        if isinstance(node, ast.Global) or find_last_name(node) in ("start", "register"):
            return isinstance(node, ast.Global | ast.Call)
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            owner = node.value if isinstance(node, ast.Subscript) else node
            if not format_dotted(owner).startswith("self."):
                return True
    return False
