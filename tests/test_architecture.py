"""Holds the imports to the layers of docs/contributing/architecture.md."""

import ast
import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import pedcore

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "python/pedcore"
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(path.read_bytes())
    for path in PACKAGE.rglob("*.py")
    if not (path.parent == PACKAGE and path.name.startswith("__"))
}
EXCEPTION = ("detector", "stream")  # Detector.stream


def layers(title):
    table = (
        (ROOT / "docs/contributing/architecture.md").read_text(encoding="utf-8").split(f"| {title}")[1].split("\n\n")[0]
    )
    rows = [re.findall(r"`(\w+)`", row.split("|")[1]) for row in table.splitlines()[2:]]
    return {name: rank for rank, names in enumerate(rows) for name in names}


def backward(uses, ranks):
    assert len(uses) > 20
    return sorted({(user, used) for user, used in uses if user != used and ranks[used] >= ranks[user]})


def imported_names(node, module, *, typing):
    """The dotted names that `node` may import, at any depth. A computed part of a name is a ``*``."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING" and not typing:
        children = node.orelse
    elif isinstance(node, ast.FunctionDef) and (module, node.name) == EXCEPTION:
        children = []
    else:
        children = ast.iter_child_nodes(node)
    if isinstance(node, ast.Import | ast.ImportFrom):
        assert not getattr(node, "level", 0), f"{module} has a relative import"
        yield from (f"{node.module}.{alias.name}" if hasattr(node, "module") else alias.name for alias in node.names)
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(("import_module", "__import__")):
        argument = ast.unparse(node.args[0]).replace("{__name__}", f"pedcore.{module}")
        text = re.fullmatch(r"f?'(\w.*)'", argument)
        assert text, f"{module} imports {argument}, which could be anything; start it with the package's name"
        yield re.sub(r"{.*?}", "*", text[1])
    for child in children:
        yield from imported_names(child, module, typing=typing)


def python_imports(*, typing=False):
    """Each module, with the modules that it imports, and with `typing` also those for type checking."""
    graph = {}
    for module, tree in MODULES.items():
        graph[module] = set()
        for name in imported_names(tree, module, typing=typing):
            if not name.startswith("pedcore.") or name in ("pedcore.__version__", "pedcore.instruction_set"):
                continue
            name = name.removeprefix("pedcore.")
            name = pedcore._HOMES.get(name, name)
            if "*" in name:
                graph[module].update(other for other in MODULES if re.fullmatch(name.replace("*", r"\w+"), other))
            else:
                graph[module].add(name if name in MODULES or "." not in name else name.rpartition(".")[0])
    return graph


def test_cpp_includes_point_one_way():
    uses = {
        (path.relative_to(ROOT).parts[1], used)
        for path in ROOT.glob("cpp/**/*.?pp")
        for used in re.findall(r'#include "(\w+)/', path.read_text(encoding="utf-8"))
    }
    assert backward(uses, layers("C++")) == []


def test_python_imports_point_one_way():
    uses = {(user.split(".")[0], used.split(".")[0]) for user, names in python_imports().items() for used in names}
    assert backward(uses, layers("Python")) == []


def test_no_modules_import_each_other_in_a_circle():
    graph = python_imports()
    assert "filters" in graph["detector"], "an import inside a function went unseen"
    TopologicalSorter(graph).prepare()


def test_no_circle_hides_behind_type_checking():
    graph = python_imports(typing=True)
    assert "io.sample" in graph["io.formats"], "an import for type checking went unseen"
    TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('import_module("pedcore.cli.run")', ["pedcore.cli.run"]),
        ('def f(): importlib.import_module(f"{__name__}.{name}")', ["pedcore.cli.*"]),
        ("if TYPE_CHECKING:\n import pedcore.io\nelse:\n import pedcore.grid", ["pedcore.grid"]),
    ],
)
def test_indirect_imports_are_seen(code, expected):
    assert list(imported_names(ast.parse(code), "cli", typing=False)) == expected


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in MODULES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                homes[node.name.lstrip("_")].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
