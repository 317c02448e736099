"""Distances between vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deapcta.core.jit import compiled

Reals = NDArray[np.float64]
Distance = Callable[[Any, Any], float]

COLUMNS_AT_ONCE = 64  # keeps a strip of the other vectors in the cache


def pairwise(these: Reals, those: Reals, distance: Distance | None = None) -> Reals:
    """The distance from each row of `these` to each row of `those`: Euclidean, or the user's own."""
    if distance is None:
        return _euclidean(np.ascontiguousarray(these), np.ascontiguousarray(those.T))
    return np.array([[distance(a, b) for b in those] for a in these], float).reshape(len(these), len(those))


@compiled
def _euclidean(these: Reals, others_by_column: Reals) -> Reals:
    # Not `cdist`: here the order of each sum is fixed, so every CPU gives the same bits.
    columns, others = others_by_column.shape
    squares = np.zeros((len(these), others))
    for strip in range(0, columns, COLUMNS_AT_ONCE):
        for row in range(len(these)):
            totals = squares[row]
            for column in range(strip, min(strip + COLUMNS_AT_ONCE, columns)):
                value, values = these[row, column], others_by_column[column]
                for other in range(others):
                    totals[other] += (values[other] - value) * (values[other] - value)
    return np.sqrt(squares)
