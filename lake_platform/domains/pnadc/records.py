"""Reads a quarter's records with whichever of the layouts at hand fits them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lake_platform import BadInputError, InputFile, MisfitError, Reading, fixed_width

_Columns = Mapping[str, NDArray[np.float64]]
_MOST_IMPLAUSIBLE = 0.2


class _MisfitError(Exception):
    pass


def read_records(
    file: InputFile, reading: Reading, replicates: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    variables = {c.name: c.aliases[0] if c.aliases else c.name for c in reading.source.columns}
    lines = fixed_width.first_lines(file)
    [held] = reading.companions.values()
    misfits = []
    for layout in (layout for own in reversed(held) for layout in fixed_width.layouts_in(own)):
        try:
            columns = _try_layout(layout, variables, lines, reading)
        except _MisfitError as misfit:
            misfits.append(f"{layout.name} {misfit}.")
            continue
        _require_quarter(file, columns, reading.partition)
        replicated = any(np.isfinite(columns[n]).any() for n in replicates if n in columns)
        if replicated and (lacking := [name for name in replicates if name not in columns]):
            raise BadInputError(f"{layout.name} lacks the replicate weight {lacking[0].upper()}.")
        return fixed_width.read_fixed_width(
            file, layout, variables, reading, replicates if replicated else ()
        )
    causes = " ".join(misfits) or f"{', '.join(f.name for f in held)} has no SAS input statement."
    raise MisfitError(
        f"The layout does not fit {file.name}. {causes} Add the input file that IBGE published "
        "with this quarter (in Dicionario_e_input*.zip) to the same inbox folder."
    )


def _try_layout(
    layout: fixed_width.Layout,
    variables: Mapping[str, str],
    lines: Sequence[bytes],
    reading: Reading,
) -> _Columns:
    lengths = Counter(map(len, lines))
    if layout.width not in lengths:
        usual = max(lengths, key=lengths.__getitem__, default=0)
        raise _MisfitError(f"describes rows of {layout.width:,} characters, not {usual:,}")
    fields = fixed_width.fields_of(layout, variables)
    needed = (column.name for column in reading.source.columns if column.absent == "never")
    if lacking := [variables[name] for name in needed if name not in fields]:
        raise _MisfitError(f"lacks {', '.join(lacking)}")
    columns, sound = fixed_width.parse(lines, layout, fields)
    # Two layouts can have one length, so the values must make sense too.
    tests = {"numbers": sound} | {variables[n]: ok for n, ok in _plausible(columns).items()}
    for what, passed in tests.items():
        if (failed := int((~passed).sum())) > max(_MOST_IMPLAUSIBLE * len(lines), 2):
            raise _MisfitError(
                f"gives impossible {what} in {failed:,} of the first {len(lines):,} rows"
            )
    return columns


def _plausible(columns: _Columns) -> dict[str, NDArray[np.bool_]]:
    employed = columns["employment_code"] == 1
    return {
        "weight": columns["weight"] > 0,
        "sex_code": np.isin(columns["sex_code"], (1, 2)),
        "age": ~(columns["age"] > 130),
        "labour_force_code": ~(columns["labour_force_code"] > 2),
        "employment_code": np.isnan(columns["employment_code"])
        | (columns["labour_force_code"] == 1),
        "schooling_years": ~(columns["schooling_years"] > 16),
        "income": np.isnan(columns["income"]) | employed,
        "hours_worked": ~(columns["hours_worked"] > 168),
    }


def _require_quarter(file: InputFile, columns: _Columns, partition: str) -> None:
    periods = zip(columns["year"].tolist(), columns["quarter"].tolist(), strict=True)
    [(held, _)] = Counter(f"{year:.0f}-Q{quarter:.0f}" for year, quarter in periods).most_common(1)
    if held != partition:
        raise BadInputError(f"{file.name} is named for {partition} but holds {held}. Rename it.")
