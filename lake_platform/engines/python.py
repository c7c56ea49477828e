"""A table's Python file: what its function takes, and calling it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lake_platform.declarations.errors import LakeError, UsageError
from lake_platform.declarations.table import Fetch
from lake_platform.declarations.validation import placed
from lake_platform.lake.frames import as_frame
from lake_platform.lake.sqltext import identifier

if TYPE_CHECKING:
    import pyarrow as pa

FUNCTION = "transform"


@dataclass(frozen=True)
class PythonFile:
    """Read without being imported, so that planning stays quick whatever it imports."""

    path: Path
    module: str
    line: int
    inputs: dict[str, str]
    """Each argument, with its annotation."""

    @classmethod
    def read(cls, path: Path, module: str) -> PythonFile | None:
        """None unless there is such a file, and it has the function."""
        try:
            statements = ast.parse(path.read_bytes(), path).body if path.exists() else []
        except SyntaxError as error:
            raise placed(error, path) from None
        for node in (
            n for n in statements if isinstance(n, ast.FunctionDef) and n.name == FUNCTION
        ):
            arguments = (*node.args.args, *node.args.kwonlyargs)
            inputs = {a.arg: ast.unparse(a.annotation) if a.annotation else "" for a in arguments}
            return cls(path, module, node.lineno, inputs)
        return None

    def run(self, fetch: Fetch) -> Iterator[pa.Table]:
        try:
            function = getattr(import_module(self.module), FUNCTION)
            result = function(**{n: _given(n, kind, fetch) for n, kind in self.inputs.items()})
            for part in result if isinstance(result, Iterator) else [result]:
                yield self._as_arrow(part)
        except (LakeError, OSError):
            raise
        except Exception as error:
            raise placed(error, self.path) from error

    def _as_arrow(self, part: Any) -> pa.Table:
        import pyarrow as pa

        if not hasattr(part, "__arrow_c_stream__") or hasattr(part, "to_frame"):
            raise UsageError(
                f"{self.path} must return or yield a DataFrame or Arrow, not {type(part).__name__}."
            )
        if hasattr(part, "reset_index"):
            # A named index, as after a groupby, is part of the result.
            part = part.reset_index(drop=not any(part.index.names))
            return pa.Table.from_pandas(part, preserve_index=False)
        return pa.table(part)


def _given(name: str, annotation: str, fetch: Fetch) -> Any:
    if "Fetch" in annotation:
        return fetch
    batches = fetch(f"select * from {identifier(name)}")
    is_stream = any(word in annotation for word in ("Iterator", "Iterable", "RecordBatchReader"))
    if annotation and "DataFrame" not in annotation:
        return batches if is_stream else batches.read_all()
    return map(as_frame, batches) if is_stream else as_frame(batches.read_all())
