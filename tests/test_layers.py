"""Imports run one way, from Hermes's side down to the files and processes."""

import ast
from functools import cache
from graphlib import TopologicalSorter

from support.tools import CHECKOUT

# Highest first. A module that is not named takes no place of its own: it passes its imports on.
LAYERS = [
    ["hooks"],
    ["necro.terminal", "necro.cli"],
    ["necro.report"],
    ["necro.commands"],
    ["necro.check", "necro.freeze", "necro.guard"],
    [
        "necro.runners",
        "necro.contracts",
        "necro.lock",
        "necro.pins",
        "necro.receipt",
        "necro.approvals",
    ],
    ["necro.tree", "necro.process"],
]
HERMES = {"agent", "cli", "gateway", "model_tools", "run_agent", "tools", "tui_gateway"}


def within(module, packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def layer_of(module):
    return next((depth for depth, names in enumerate(LAYERS) if within(module, names)), None)


def executed(node):
    yield node
    if not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from executed(child)


@cache
def imports():
    """What each module imports, at its top or inside a function."""
    paths = [path for top in ("necro", "hooks") for path in (CHECKOUT / top).rglob("*.py")]
    parts = {
        p: p.relative_to(CHECKOUT).with_suffix("").parts for p in paths if "probes" not in p.parts
    }
    names = {path: ".".join(each).removesuffix(".__init__") for path, each in parts.items()}
    found = {name: set() for name in names.values()}
    for path, name in names.items():
        for node in executed(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found[name].update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                start = [*parts[path][: -node.level], *filter(None, [node.module])]
                for alias in node.names:
                    inner = ".".join([*start, alias.name])
                    found[name].add(inner if inner in found else ".".join(start))
    return found


@cache
def placed_modules_reached(module):
    others = imports().get(module, set())
    passing_on = {other for other in others if layer_of(other) is None}
    return (others - passing_on).union(*map(placed_modules_reached, passing_on))


def test_the_core_has_no_cycle():
    core = {module: others for module, others in imports().items() if within(module, ["necro"])}
    order = list(TopologicalSorter(core).static_order())
    assert order.index("necro.lock") < order.index("necro.check") < order.index("necro.cli")


def test_no_layer_reaches_one_above_it():
    upward = {
        (module, other)
        for module in imports()
        if layer_of(module) is not None
        for other in placed_modules_reached(module)
        if layer_of(other) < layer_of(module)
    }
    assert upward == set()


def importers(wanted):
    return {module for module, others in imports().items() if any(map(wanted, others))}


def test_only_the_hooks_and_the_command_line_use_words():
    users = importers(lambda other: within(other, ["necro.report"]))
    assert {module for module in users if layer_of(module) not in (0, 1, 2)} == set()


def test_the_core_never_imports_hermes_and_only_its_entry_takes_in_the_hooks():
    hosted = importers(
        lambda other: other.startswith("hermes") or within(other, [*HERMES, "hooks"])
    )
    assert {module for module in hosted if within(module, ["necro"])} == {"necro.__main__"}


def test_one_module_starts_children():
    starters = importers(lambda other: other == "subprocess")
    starters.discard("necro.runners.cargo.targets")  # it runs inside a run, and ends with that
    assert {module for module in starters if within(module, ["necro"])} == {"necro.process"}
