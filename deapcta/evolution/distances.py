"""Distances between vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from deapcta.core.jit import compiled
from deapcta.core.types import Reals

Distance = Callable[[Any, Any], float]

TILE = 128  # other vectors that stay in the cache together
COLUMNS_AT_ONCE = 4  # added to a total while it is in a register


def pairwise(these: Reals, those: Reals, distance: Distance | None = None) -> Reals:
    """The distance from each row of `these` to each row of `those`: Euclidean, or the user's own."""
    if distance is not None:
        return np.array([[distance(a, b) for b in those] for a in these], float).reshape(len(these), len(those))
    distances, padding = np.empty((len(these), len(those))), ((0, 0), (0, -these.shape[1] % COLUMNS_AT_ONCE))
    rows = np.ascontiguousarray(np.pad(these, padding))
    for first in range(0, len(those), TILE):
        tile = slice(first, first + TILE)
        count = tile.stop if these is those else len(these)
        distances[:count, tile] = found = _euclidean(rows[:count], np.pad(those[tile], padding).T.copy())
        if these is those:
            distances[tile, :count] = found.T
    return distances


@compiled
def _euclidean(these: Reals, others_by_column: Reals) -> Reals:
    # Not `cdist`: here the order of each sum is fixed, so every CPU gives the same bits.
    columns, others = others_by_column.shape
    squares = np.zeros((len(these), others))
    for row in range(len(these)):
        for first in range(0, columns, COLUMNS_AT_ONCE):
            totals, own, theirs = squares[row], these[row, first:], others_by_column[first:]
            for other in range(others):
                total = totals[other]
                for column in range(COLUMNS_AT_ONCE):
                    total += (theirs[column, other] - own[column]) * (theirs[column, other] - own[column])
                totals[other] = total
    return np.sqrt(squares)
