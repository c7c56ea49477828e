"""Sampling errors of a stratified cluster sample, as R's `survey` computes them."""

from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_Z_95 = NormalDist().inv_cdf(0.975)
_GRADES = {"A": 0.05, "B": 0.15, "C": 0.30, "D": 0.50}
"""IBGE's, by the largest coefficient of variation."""


def replicate_error(estimate: float, replicates: Floats) -> float | None:
    """A replicate that drew nobody from the subgroup has no mean, and adds nothing."""
    deviations = replicates[np.isfinite(replicates)] - estimate
    if not len(deviations):
        return None
    return float(np.sqrt(np.square(deviations).sum() / (len(replicates) - 1)))


def linearized_error(totals: Floats, strata: Integers, stratum_sizes: Integers) -> float:
    """From the totals and strata of the UPAs that hold the subgroup.

    The other UPAs of those strata count as zeros. A stratum with only one UPA in the subgroup
    has no spread of its own, so it is centred on the mean of all these UPAs.
    """
    reached, stratum, held = np.unique(strata, return_inverse=True, return_counts=True)
    size = stratum_sizes[reached]
    centre = np.where(held > 1, np.bincount(stratum, totals) / size, totals.sum() / size.sum())
    squares = np.bincount(stratum, (totals - centre[stratum]) ** 2) + (size - held) * centre**2
    return float(np.sqrt((squares * size / np.maximum(size - 1, 1)).sum()))


def precision(estimate: float, error: float) -> dict[str, float | str]:
    variation = error / abs(estimate)
    return {
        "standard_error": error,
        "ci_low": estimate - _Z_95 * error,
        "ci_high": estimate + _Z_95 * error,
        "grade": next((grade for grade, most in _GRADES.items() if variation <= most), "E"),
    }
