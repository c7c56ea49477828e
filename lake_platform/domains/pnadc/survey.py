"""Weighted estimates for subgroups of one quarter, from one pass over its people.

People are summed into cells, the finest grouping asked for; a subgroup is a union of cells.
Sums run in a fixed order, so the same rows give the same digits however they are stored.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from lake_platform.domains.pnadc.indicators import Indicator
from lake_platform.domains.pnadc.microdata import REPLICATES, clean_pnadc_microdata
from lake_platform.domains.pnadc.variance import (
    Floats,
    Integers,
    linearized_error,
    precision,
    replicate_error,
)

if TYPE_CHECKING:
    from lake_platform import Fetch

Key = tuple[Any, ...]
_SLICE_PEOPLE = 40_000
"""Read at a time: 64 MB of replicate weights."""
_PRODUCT_PEOPLE = 128
"""Multiplied at a time. For more, BLAS starts threads, which spin while the engine needs cores."""


@dataclass
class _Cell:
    key: Key
    units: list[Integers] = field(default_factory=list)
    totals: list[Floats] = field(default_factory=list)
    """By UPA, then weighted value, weight and respondents, then indicator."""
    replicated: Floats = field(default_factory=lambda: np.zeros(()))
    """By weighted value and weight, then indicator, then replicate."""


class Survey:
    """The design is always the whole quarter's, whichever people are then chosen."""

    def __init__(self, fetch: Fetch, year: int, quarter: int) -> None:
        self._fetch = fetch
        self._rows = f"from {clean_pnadc_microdata.name} where {year = } and {quarter = }"
        units = fetch(
            f"select upa, stratum, count(*) as people, count({REPLICATES[0]}) as replicated "
            f"{self._rows} group by upa, stratum order by upa, stratum"
        ).read_all()
        self._upas, strata, people, replicated = (c.to_numpy().astype(np.int64) for c in units)
        self._unit_ids = _unit_id(self._upas, strata)
        _, self._strata, self._stratum_sizes = np.unique(
            strata, return_inverse=True, return_counts=True
        )
        self._slices = np.cumsum(people) // _SLICE_PEOPLE
        self._replicates = REPLICATES if (replicated == people).all() else []

    def estimates(
        self,
        indicators: Sequence[Indicator],
        by: Sequence[str] = (),
        where: str = "true",
        subgroups_of: Callable[[Key], Iterable[Key]] = lambda cell: [cell],
    ) -> Iterator[tuple[Key, dict[str, Any]]]:
        """`by` and `where` are SQL. `subgroups_of` names those that a cell belongs to."""
        cells: dict[str, _Cell] = {}
        for people in self._people(indicators, by, where):
            self._add(people, len(indicators), len(by), cells)
        subgroups = defaultdict(list)
        for _, cell in sorted(cells.items()):
            for subgroup in subgroups_of(cell.key):
                subgroups[subgroup].append(cell)
        for subgroup, own in subgroups.items():
            for row in self._estimate(own, indicators):
                yield subgroup, row

    def _people(
        self, indicators: Sequence[Indicator], by: Sequence[str], where: str
    ) -> Iterator[pa.Table]:
        columns = [
            *("upa", "stratum", "household", "panel", "person", "weight", *self._replicates),
            *(f"cast({own.value} as double) as value_{n}" for n, own in enumerate(indicators)),
            *(f"{expression} as key_{n}" for n, expression in enumerate(by)),
        ]
        ends = np.unique([self._upas[self._slices == n][-1] for n in np.unique(self._slices)])
        for after, last in pairwise([self._upas[0] - 1, *ends]):
            people = self._fetch(
                f"select {', '.join(columns)} {self._rows} "
                f"and upa > {after} and upa <= {last} and ({where})"
            ).read_all()
            if len(people):
                yield people

    def _add(self, people: pa.Table, indicators: int, keys: int, cells: dict[str, _Cell]) -> None:
        labels = [people[f"key_{n}"].combine_chunks() for n in range(keys)]
        codes = [own.dictionary_encode("encode").indices.to_numpy() for own in labels]
        ids = _unit_id(people["upa"].to_numpy(), people["stratum"].to_numpy())
        within = [people[name].to_numpy() for name in ("person", "panel", "household")]
        order = np.lexsort([*within, ids, *codes])

        def ordered(names: Sequence[str]) -> Floats:
            matrix = np.empty((len(names), len(order)))
            for row, name in zip(matrix, names, strict=True):
                people[name].to_numpy().take(order, out=row, mode="clip")
            return matrix

        values = ordered([f"value_{n}" for n in range(indicators)])
        counted = ~np.isnan(values)
        measures = np.stack([np.where(counted, values, 0), counted])
        weighted = np.concatenate([measures * ordered(["weight"]), [counted]])
        replicates = ordered(self._replicates)
        units = np.searchsorted(self._unit_ids, ids[order])
        changes = [_starts(code[order]) for code in codes]
        for start, end in pairwise(np.unique(np.concatenate([[0, len(order)], *changes]))):
            key = tuple(own[int(order[start])].as_py() for own in labels)
            # By its text, since a NaN is not equal to itself.
            cell = cells.setdefault(repr(key), _Cell(key))
            firsts = _starts(units[start:end])
            cell.units.append(units[start:end][firsts])
            totals = np.add.reduceat(weighted[..., start:end], firsts, axis=2)
            cell.totals.append(totals.transpose(2, 0, 1))
            for first in range(start, end, _PRODUCT_PEOPLE):
                some = slice(first, min(first + _PRODUCT_PEOPLE, end))
                cell.replicated = cell.replicated + measures[..., some] @ replicates[:, some].T

    def _estimate(
        self, cells: Sequence[_Cell], indicators: Sequence[Indicator]
    ) -> Iterator[dict[str, Any]]:
        units = np.concatenate([part for cell in cells for part in cell.units])
        order = np.argsort(units, kind="stable")
        firsts = _starts(units[order])
        parts = np.concatenate([part for cell in cells for part in cell.totals])
        totals = np.add.reduceat(parts[order], firsts)
        strata = self._strata[units[order][firsts]]
        replicated = np.sum([cell.replicated for cell in cells], axis=0)
        for number, indicator in enumerate(indicators):
            held = totals[:, 2, number] > 0
            values, weights, people = totals[held, :, number].T
            divisor = 1.0 if indicator.is_total else weights.sum()
            estimate = float(values.sum() / divisor) if divisor else None
            row = {
                "indicator": indicator.name,
                "estimate": estimate,
                "sample_size": int(people.sum()),
                "method": "bootstrap" if self._replicates else "linearization",
            }
            if estimate and len(values) > 1:
                if self._replicates:
                    sums, sizes = replicated[:, number]
                    with np.errstate(invalid="ignore", divide="ignore"):
                        again = sums if indicator.is_total else sums / sizes
                    error = replicate_error(estimate, again)
                else:
                    scores = values if indicator.is_total else values - estimate * weights
                    error = linearized_error(scores / divisor, strata[held], self._stratum_sizes)
                if error is not None:
                    row |= precision(estimate, error)
            yield row


def _unit_id(upas: Integers, strata: Integers) -> Integers:
    """A UPA is nested in its stratum."""
    return upas.astype(np.int64) * 2**32 + strata


def _starts(values: Integers) -> Integers:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1]))
