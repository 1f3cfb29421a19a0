"""The folders show the architecture: each module is in a layer, and imports run one way."""

import ast
import re
from collections import Counter
from functools import cache
from graphlib import TopologicalSorter

from support.tools import CHECKOUT

# Highest first. Packages in one row do not import each other.
LAYERS = [
    ["hooks.launch"],
    ["hooks.hermes", "hooks.claude_code", "hooks.codex"],
    ["hooks.common"],
    ["necro.__main__"],
    ["necro.cli"],
    ["necro.turn"],
    ["necro.report"],
    ["necro.commands"],
    ["necro.freeze"],
    ["necro.check", "necro.guard"],
    ["necro.integrity", "necro.receipt"],
    ["necro.state"],
    ["necro.contracts"],
    ["necro.runners", "necro.syntax", "necro.tree"],
    ["necro.system"],
    ["necro.errors", "necro.limits"],
]
DEPTHS = {package: depth for depth, row in enumerate(LAYERS) for package in row}
HERMES_MODULES = ["agent", "cli", "gateway", "model_tools", "run_agent", "tools", "tui_gateway"]
HOST_TOOLS = {
    "hooks.hermes": r"\b(write_file|execute_code|read_file|hermes_tools)\b",
    "hooks.claude_code": r"\b(NotebookEdit|run_in_background)\b",
    "hooks.codex": r"\b(view_image|update_plan)\b",
}
MOST_MODULES_IN_A_FOLDER = 22  # about 20; past that, split the package

SOURCES = [path for top in ("necro", "hooks") for path in (CHECKOUT / top).rglob("*.py")]
# Probes run in the user's test process, and import nothing of ours.
MODULES = {
    ".".join(path.relative_to(CHECKOUT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in SOURCES
    if "probes" not in path.relative_to(CHECKOUT).parts
}


def is_within(module, packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def find_package(module):
    return next((package for package in DEPTHS if is_within(module, [package])), None)


@cache
def list_imports(module):
    """What a module imports: at its top, inside a function, or for type checking."""
    path = MODULES[module]
    parts = path.relative_to(CHECKOUT).parts
    imported = set()
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = ".".join([*parts[: -node.level], *filter(None, [node.module])])
            for alias in node.names:
                submodule = f"{source}.{alias.name}"
                imported.add(submodule if submodule in MODULES else source)
    return imported


def find_importers(packages):
    return {
        module
        for module in MODULES
        if any(is_within(other, packages) for other in list_imports(module))
    }


def test_every_module_is_in_a_layer_and_every_layer_has_a_module():
    modules = MODULES.keys() - {"necro", "hooks"}
    assert [module for module in modules if find_package(module) is None] == []
    assert set(map(find_package, modules)) == DEPTHS.keys()


def test_a_package_imports_only_those_below_it():
    edges = {
        (module, other)
        for module in MODULES
        for other in list_imports(module)
        if find_package(other) not in (None, find_package(module))
    }
    assert ("necro.check.scans", "necro.integrity.drift") in edges
    depths = {module: DEPTHS[find_package(module)] for edge in edges for module in edge}
    assert {(module, other) for module, other in edges if depths[other] <= depths[module]} == set()


def test_no_modules_import_each_other_in_a_cycle():
    graph = {module: list_imports(module) for module in MODULES}
    order = list(TopologicalSorter(graph).static_order())
    expected = ["necro.contracts.lock", "necro.check.run", "necro.cli.dispatch"]
    assert sorted(expected, key=order.index) == expected


def test_a_package_describes_itself_and_imports_nothing():
    for folder in {path.parent for path in MODULES.values()}:
        tree = ast.parse((folder / "__init__.py").read_text())
        assert ast.get_docstring(tree) and len(tree.body) == 1, folder


def test_the_core_imports_no_host():
    imported = {other for module in MODULES for other in list_imports(module)}
    hosts = [*HERMES_MODULES, "hooks", *(name for name in imported if name.startswith("hermes"))]
    assert {module for module in find_importers(hosts) if is_within(module, ["necro"])} == set()


def test_only_its_adapter_knows_the_tools_of_a_host():
    for package, tools in HOST_TOOLS.items():
        knowing = {module for module, path in MODULES.items() if re.search(tools, path.read_text())}
        assert set(map(find_package, knowing)) == {package}


def test_one_module_starts_child_processes():
    starters = find_importers(["subprocess"])
    starters.discard("necro.runners.cargo.targets")  # it runs inside a run, and ends with that
    starters.discard("necro.__main__")  # in a Python too old for our modules, it seeks a newer one
    assert starters == {"necro.system.process"}


def test_no_folder_is_crowded():
    counts = Counter(path.parent for path in SOURCES if path.name != "__init__.py")
    assert counts[CHECKOUT / "necro"] <= 3
    assert [folder for folder in counts if counts[folder] > MOST_MODULES_IN_A_FOLDER] == []


def test_no_two_classes_share_a_name():
    names = Counter(
        node.name.lstrip("_")
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name in names if names[name] > 1] == []


def test_the_diagram_in_the_docs_has_these_layers():
    page = (CHECKOUT / "docs/contributing.md").read_text()
    diagram = page.partition("## The packages")[2].split("```")[1]
    names = (re.match(r"(\s*\S+(/|\.py)( \|)?(?!\S))*", line)[0] for line in diagram.splitlines())
    rows = [re.findall(r"(\w+)(?:/|\.py)(?!\S)", each) for each in names]
    drawn = [row for row in rows if row and row not in (["hooks"], ["necro"])]
    assert drawn == [[package.rpartition(".")[2] for package in row] for row in LAYERS]
