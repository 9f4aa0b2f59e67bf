"""Imports run one way."""

import ast
from pathlib import Path

import derive
import numeric

ROWS = """core verify write rules.rule records read rules calculus tensor vector tasks catalog.functions api
verbs catalog codegen comparison notes handout pictures web sphinx cli"""


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def row(module):
    rows = [*ROWS.split(), "__main__", "__init__"]
    return next(k for k, name in enumerate(rows) if f"{module}.".startswith(f"derive.{name}."))


def test_each_row_of_derive_imports_only_from_earlier_rows():
    root = Path(derive.__file__).parent
    modules = {".".join(path.relative_to(root.parent).with_suffix("").parts): path for path in root.rglob("*.py")}
    faults = [
        (module, name)
        for module, path in modules.items()
        for name in imports(path)
        if name.startswith("numeric") or (name.startswith("derive.") and row(name) > row(module))
    ]
    assert faults == []


def test_numeric_imports_derive_in_one_module():
    paths = Path(numeric.__file__).parent.rglob("*.py")
    assert [path.name for path in paths if any(name.startswith("derive") for name in imports(path))] == ["formulas.py"]
