"""Cells in the space of descriptors, for MAP-Elites and for measuring coverage."""

from functools import lru_cache
from typing import Any

import numpy as np

from deapcta.core.bounds import Bounds
from deapcta.core.errors import DeapctaError
from deapcta.core.randomness import uniforms
from deapcta.core.types import Ints, Reals
from deapcta.evolution.distances import in_blocks
from deapcta.evolution.group import Group, having

MAX_CENTROIDS = 10_000
MOST_GRID_DIMENSIONS = 3
POINTS_PER_CENTROID, LLOYD_STEPS = 8, 5


def new_archive(bounds: Bounds | None, cells: int) -> Any:
    """An empty pyribs archive of about `cells` cells: a grid in few dimensions, else a Voronoi tessellation.

    Its solutions are single numbers, which stand for genomes of any kind.
    """
    from ribs.archives import CVTArchive, GridArchive  # it takes seconds to import

    if bounds is None:
        raise DeapctaError(
            "it needs the range of the descriptor: give a Problem its descriptor_bounds, or a World its descriptor"
        )
    ranges, dimensions = list(zip(*bounds, strict=True)), len(bounds.low)
    if dimensions <= MOST_GRID_DIMENSIONS:
        return GridArchive(solution_dim=1, dims=[round(cells ** (1 / dimensions))] * dimensions, ranges=ranges)
    if cells > MAX_CENTROIDS:
        raise DeapctaError(f"a descriptor of {dimensions} numbers can have at most {MAX_CENTROIDS:,} cells")
    centroids = bounds.low + (bounds.up - bounds.low) * _centroids(cells, dimensions)
    return CVTArchive(solution_dim=1, centroids=centroids, ranges=ranges)


def cells_of(archive: Any, descriptors: Reals) -> Ints:
    """A descriptor outside the bounds falls in the nearest cell."""
    if descriptors.shape[1] != archive.measure_dim:
        raise DeapctaError(
            f"a descriptor has {descriptors.shape[1]} numbers, but descriptor_bounds are for {archive.measure_dim}"
        )
    return archive.index_of(descriptors)


@lru_cache(maxsize=4)
def _centroids(count: int, dimensions: int) -> Reals:
    """Lloyd's algorithm in the unit cube. A library's k-means would give other bits on another CPU."""
    points = uniforms(0, POINTS_PER_CENTROID * count * dimensions).reshape(-1, dimensions)
    centroids = points[:count]
    for _ in range(LLOYD_STEPS):
        owners = np.concatenate([distances.argmin(axis=1) for _, distances in in_blocks(points, centroids)])
        totals, sizes = np.zeros_like(centroids), np.bincount(owners, minlength=count)[:, None]
        np.add.at(totals, owners, points)
        centroids = np.where(sizes > 0, totals / np.maximum(sizes, 1), centroids)
    return centroids


class Coverage:
    """The best performance yet in each cell, over all that a run has evaluated. It has no effect on the run."""

    def __init__(self, bounds: Bounds | None, cells: int) -> None:
        self._archive = new_archive(bounds, cells)
        self.best = np.full(self._archive.cells, -np.inf)

    def add(self, offspring: Group) -> dict[str, float]:
        """Returns the share of cells filled, and the sum of their performances above the task's floor."""
        if len(described := having(offspring, "descriptor")):
            floor = (described.floor or 0) * described.signs(1)[0]
            np.maximum.at(self.best, cells_of(self._archive, described.descriptors), described.performance - floor)
        filled = self.best[self.best > -np.inf]
        return {"coverage": len(filled) / len(self.best), "qd_score": float(filled.sum())}
