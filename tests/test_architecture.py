"""Holds the imports to the layers of docs/contributing/architecture.md."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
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


def imported_names(node, module):
    """The dotted names below pedcore that running `node` may import, at any depth."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.FunctionDef) and (module, node.name) == EXCEPTION:
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        assert not getattr(node, "level", 0), f"{module} has a relative import"
        names = [f"{node.module}.{alias.name}" if hasattr(node, "module") else alias.name for alias in node.names]
        yield from (name.removeprefix("pedcore.") for name in names if name.startswith("pedcore."))
    for child in ast.iter_child_nodes(node):
        yield from imported_names(child, module)


def python_imports():
    """Each module, with the modules that it imports."""
    package = ROOT / "python/pedcore"
    paths = {
        ".".join(path.relative_to(package).with_suffix("").parts).removesuffix(".__init__"): path
        for path in package.rglob("*.py")
        if not (path.parent == package and path.name.startswith("__"))
    }
    graph = {}
    for module, path in paths.items():
        names = set(imported_names(ast.parse(path.read_bytes()), module)) - {"__version__", "instruction_set"}
        names = {"detector" if name in ("Detector", "detect", "windows") else name for name in names}
        graph[module] = {name if name in paths or "." not in name else name.rpartition(".")[0] for name in names}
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
