"""What the outlined parts of a test file use, and so what a new part must leave alone."""

import ast
import re
from collections.abc import Iterable
from functools import cached_property

from .effects import is_test_function
from .namespace import ModuleNames, Referent, list_members
from .outline import PythonPart
from .parsing import find_last_name, find_nodes, format_dotted, list_strings
from .scopes import list_free_names, list_header

_LOOK_UPS = ("getattr", "hasattr", "dir", "vars", "inspect.getmembers")
_MAY_BE_THE_CLASS = re.compile(r"(self|cls|case|test\w*|[A-Z]\w*|.*__class__)?$")


class OutlinedCode:
    def __init__(self, names: ModuleNames, parts: list[PythonPart], new: list[PythonPart]) -> None:
        self.names = names
        self.new = {part.node.statement for part in new}
        old = [part.node.statement for part in parts if part.node.statement not in self.new]
        self.lineages = {
            cls: names.list_lineage(cls) for cls in old if isinstance(cls, ast.ClassDef)
        }
        self.nodes: list[ast.AST] = [node for node in old if not isinstance(node, ast.ClassDef)]
        self.nodes += [node for cls in self.lineages for node in list_header(cls)]

    @cached_property
    def with_bases(self) -> list[ast.AST]:
        """The outlined nodes, and the classes in other files that they inherit from."""
        bases = {base for lineage in self.lineages.values() for base in lineage}
        return self.nodes + [b.node for b in bases if b.node and b.home is not self.names]

    @cached_property
    def strings(self) -> set[str]:
        return set(list_strings(self.with_bases))

    @cached_property
    def global_names(self) -> set[str]:
        module = self.names.path.removesuffix(".py").rpartition("/")[2]
        patched = {text.rpartition(".")[2] for text in self.strings if f"{module}." in text}
        return list_free_names(self.nodes) | patched

    @cached_property
    def member_names(self) -> set[str]:
        """The attributes that may be taken from a test class, as `order.total` is not."""
        attributes = find_nodes(self.with_bases, ast.Attribute)
        return {
            node.attr for node in attributes if _MAY_BE_THE_CLASS.match(format_dotted(node.value))
        }

    @cached_property
    def computes_globals(self) -> bool:
        """Whether it finds things in the module by names that it does not spell out."""
        return _computes_name(self.nodes, r"sys\.modules\[__name__\]|")

    def computes_members(self, cls: ast.ClassDef) -> bool:
        classes = [base.node for base in self.list_family(cls) if base.node]
        members = [node for base in classes for node in ast.iter_child_nodes(base)]
        return _computes_name([node for node in members if node not in self.new], "self|cls")

    def is_test_class(self, cls: ast.ClassDef) -> bool:
        lineage = self.lineages[cls]
        members = [member for _, _, member in list_members(lineage) if member not in self.new]
        is_case = any(base.outside.endswith("TestCase") for base in lineage)
        is_empty = cls.name.startswith("Test") and not members
        return is_case or is_empty or any(map(is_test_function, members))

    def list_family(self, cls: ast.ClassDef) -> list[Referent]:
        """Return each class whose members a new member of this one could hide."""
        own = self.lineages[cls][0]
        heirs = (lineage for lineage in self.lineages.values() if own in lineage)
        return list(dict.fromkeys(base for lineage in heirs for base in lineage))

    def list_precedents(self) -> Iterable[ast.AST]:
        """Yield the functions that already run when tests are collected, as for a new one."""
        classes = [cls for cls in self.lineages if self.is_test_class(cls)]
        for node in [*filter(is_test_function, self.nodes), *classes]:
            for decorator in getattr(node, "decorator_list", ()):
                callee = decorator.func if isinstance(decorator, ast.Call) else decorator
                if function := self.names.resolve(callee).node:
                    yield function
        for cls in classes:
            members = list_members(self.lineages[cls])
            yield from (member for _, name, member in members if self._is_looked_at(name, member))

    def _is_looked_at(self, name: str, member: ast.AST) -> bool:
        decorators = " ".join(map(find_last_name, getattr(member, "decorator_list", ())))
        return member not in self.new and (name.startswith("__") or "property" in decorators)


def _computes_name(nodes: list[ast.AST], owner: str) -> bool:
    """`owner` is a pattern for what the name is looked up in. For globals() that is ""."""
    for call in find_nodes(nodes, ast.Call):
        function = format_dotted(call.func)
        is_spelled_out = any(isinstance(name, ast.Constant) for name in call.args[1:2])
        if function == "globals" and re.fullmatch(owner, ""):
            return True
        is_look_up = function in _LOOK_UPS and call.args and not is_spelled_out
        if is_look_up and re.fullmatch(owner, ast.unparse(call.args[0])):
            return True
    return False
