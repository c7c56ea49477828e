"""The Python that decides a table's rows: one function, and all in its domain that it uses."""

import ast
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import resolve_name
from inspect import unwrap
from pathlib import Path
from typing import Any

from lake_platform.declarations.columns import Column
from lake_platform.declarations.source import Source
from lake_platform.declarations.table import Table

_FUNCTIONS = (ast.FunctionDef, ast.Lambda)
_Name = tuple[str, str | None]
"""A module, and a name in it or else all of it."""


def shape_of(declared: object) -> object:
    """A declaration without its wording. None for any other value."""
    if isinstance(declared, Column):
        reading = declared.aliases, declared.absent, declared.fold, declared.upper
        written = declared.format, declared.decimal_mark, declared.missing_text, declared.was
        return declared.name, declared.type.sql, declared.nullable, *reading, *filter(None, written)
    if isinstance(declared, Table | Source):
        return declared.name, shape_of(declared.columns)
    if isinstance(declared, list | tuple) and declared:
        shapes = [shape_of(item) for item in declared]
        return shapes if all(shapes) else None
    return None


def code_used(function: Callable[..., Any], package: str) -> list[str]:
    """Read from the files, so that nothing that the function imports has to be loaded."""
    if isinstance(function, partial):
        given = [*function.args, *function.keywords.items()]
        return [*code_used(function.func, package), repr(given)]
    function = unwrap(function)
    walk = _Walk(package)
    module = walk.module(function.__module__)
    # A callable object, or a function from outside the domain, counts with all of its module.
    line = getattr(getattr(function, "__code__", None), "co_firstlineno", None)
    if module and (nodes := module.functions_at(line)):
        for node in nodes:
            walk.follow(module, node)
    else:
        walk.visit((function.__module__, None))
    return sorted(walk.found)


def code_behind(module: str, name: str) -> list[str]:
    """Like `code_used`, for a function at the top of a domain's module that is not imported."""
    walk = _Walk(module.rpartition(".")[0])
    walk.visit((module, name))
    return sorted(walk.found)


class _Module:
    def __init__(self, name: str, file: Path) -> None:
        self.name = name
        self._package = name if file.stem == "__init__" else name.rpartition(".")[0]
        text = file.read_text(encoding="utf-8-sig")
        self._lines, self.tree = text.split("\n"), ast.parse(text)
        self.statements: dict[str, list[ast.stmt]] = defaultdict(list)
        self.imports: dict[str, list[_Name]] = defaultdict(list)
        for statement in self.tree.body:
            if isinstance(statement, ast.FunctionDef | ast.ClassDef):
                self.statements[statement.name].append(statement)
                continue
            for bound, imported in self.imported_in(statement):
                self.imports[bound].append(imported)
            for bound in _changed_by(statement):
                self.statements[bound].append(statement)

    def text(self, node: ast.stmt | ast.expr) -> str:
        return "\n".join(self._lines[_first_line(node) - 1 : node.end_lineno])

    def functions_at(self, line: int | None) -> list[ast.FunctionDef | ast.Lambda]:
        """With any function around it, whose variables it may use."""
        return [
            node
            for node in ast.walk(self.tree)
            if isinstance(node, _FUNCTIONS)
            and line in range(_first_line(node), (node.end_lineno or 0) + 1)
        ]

    def imported_in(self, node: ast.AST) -> Iterator[tuple[str, _Name]]:
        for inner in ast.walk(node):
            if isinstance(inner, ast.Import):
                for alias in inner.names:
                    yield alias.asname or alias.name.partition(".")[0], (alias.name, None)
            elif isinstance(inner, ast.ImportFrom):
                module = resolve_name("." * inner.level + (inner.module or ""), self._package)
                for alias in inner.names:
                    yield alias.asname or alias.name, (module, alias.name)


class _Walk:
    def __init__(self, package: str) -> None:
        self._package = package
        self._modules: dict[str, _Module | None] = {}
        self._seen: set[_Name] = set()
        self.found: set[str] = set()

    def module(self, name: str) -> _Module | None:
        if name not in self._modules:
            self._modules[name] = None
            if f"{name}.".startswith(f"{self._package}."):
                inside = name.removeprefix(self._package).split(".")
                path = Path(sys.modules[self._package].__path__[0], *inside)
                files = (f for f in (path / "__init__.py", path.with_suffix(".py")) if f.exists())
                self._modules[name] = next((_Module(name, file) for file in files), None)
        return self._modules[name]

    def visit(self, wanted: _Name) -> None:
        module, name = self.module(wanted[0]), wanted[1]
        if not module or wanted in self._seen:
            return
        self._seen.add(wanted)
        if name is None or name == "*":
            for each in [*module.statements, *module.imports]:
                self.visit((module.name, each))
        elif shape := shape_of(getattr(sys.modules.get(module.name), name, None)):
            self.found.add(repr(shape))
        else:
            starred = [(other, name) for other, _ in module.imports.get("*", ())]
            submodule = (f"{module.name}.{name}", None)
            for imported in (*module.imports.get(name, ()), *starred, submodule):
                self.visit(imported)
            for statement in module.statements.get(name, ()):
                self.follow(module, statement)

    def follow(self, module: _Module, node: ast.stmt | ast.expr) -> None:
        self.found.add(module.text(node))
        for _, imported in module.imported_in(node):
            self.visit(imported)
        for name in {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}:
            self.visit((module.name, name))


def _first_line(node: ast.stmt | ast.expr) -> int:
    return min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))


def _changed_by(statement: ast.stmt) -> set[str]:
    """An assignment changes its targets. Any other statement may change all that it names."""
    parts: list[ast.AST] = [statement]
    if isinstance(statement, ast.Assign):
        parts = [*statement.targets]
    elif isinstance(statement, ast.AnnAssign | ast.AugAssign):
        parts = [statement.target]
    nodes = [node for part in parts for node in ast.walk(part)]
    defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    return defined | {node.id for node in nodes if isinstance(node, ast.Name)}
