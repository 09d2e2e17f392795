"""Holds the imports to the layers of docs/architecture.md."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def layers(title):
    table = (ROOT / "docs/architecture.md").read_text(encoding="utf-8").split(f"| {title}")[1].split("\n\n")[0]
    rows = [re.findall(r"`(\w+)`", row.split("|")[1]) for row in table.splitlines()[2:]]
    return {name: rank for rank, names in enumerate(rows) for name in names}


def backward(uses, ranks):
    assert len(uses) > 20
    uses = {(user, used) for user, used in uses if used in ranks}  # The rest are names of the package itself.
    return sorted((user, used) for user, used in uses if user != used and ranks[used] >= ranks[user])


def test_cpp_includes_point_one_way():
    uses = {
        (path.parent.name, used)
        for path in ROOT.glob("cpp/*/*.?pp")
        for used in re.findall(r'#include "(\w+)/', path.read_text(encoding="utf-8"))
    }
    assert backward(uses, layers("C++")) == []


def test_python_imports_point_one_way():
    package, uses = ROOT / "python/pedcore", set()
    for path in package.rglob("*.py"):
        user = Path(path.relative_to(package).parts[0]).stem
        for statement in ast.parse(path.read_bytes()).body:
            if isinstance(statement, ast.ImportFrom) and statement.module.startswith("pedcore") and user[:2] != "__":
                uses |= {(user, f"{statement.module}.{alias.name}".split(".")[1]) for alias in statement.names}
    assert backward(uses, layers("Python")) == []
