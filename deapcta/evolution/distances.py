"""Distances between vectors."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from deapcta.core.jit import compiled
from deapcta.core.types import Ints, Reals

Distance = Callable[[Any, Any], float]

TILE = 128  # other vectors that stay in the cache together
MOST_AT_ONCE = 1 << 20  # distances in memory, so that it does not grow with the square of the population
COLUMNS_AT_ONCE = 4  # added to a total while it is in a register


def in_blocks(these: Reals, those: Reals, distance: Distance | None = None) -> Iterator[tuple[Ints, Reals]]:
    """`pairwise`, for a few rows of `these` at a time: their indices, and their distances."""
    rows = max(1, MOST_AT_ONCE // max(1, len(those)))
    for first in range(0, len(these), rows):
        block = these if rows >= len(these) else these[first : first + rows]
        yield first + np.arange(len(block)), pairwise(block, those, distance)


def mean_distances(vectors: Reals, distance: Distance | None = None) -> Reals:
    return np.concatenate([block.mean(axis=1) for _, block in in_blocks(vectors, vectors, distance)])


def nearest(distances: Reals, k: int) -> Reals:
    """The `k` least of each row. They are sorted, since `partition` leaves an order that depends on the CPU."""
    return np.sort(np.partition(distances, k - 1)[:, :k])


def pairwise(these: Reals, those: Reals, distance: Distance | None = None) -> Reals:
    """The distance from each row of `these` to each row of `those`: Euclidean, or the user's own."""
    if distance is not None:
        return np.array([[distance(a, b) for b in those] for a in these], float).reshape(len(these), len(those))
    distances, rows = np.empty((len(these), len(those))), _padded(these)
    others = rows if these is those else _padded(those)
    for first in range(0, len(those), TILE):
        tile = slice(first, first + TILE)
        count = tile.stop if these is those else len(these)
        distances[:count, tile] = found = _euclidean(rows[:count], others[tile].T.copy())
        if these is those:
            distances[tile, :count] = found.T
    return distances


def _padded(vectors: Reals) -> Reals:
    padded = np.zeros((len(vectors), vectors.shape[1] + -vectors.shape[1] % COLUMNS_AT_ONCE))
    padded[:, : vectors.shape[1]] = vectors
    return padded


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
