"""Dominated Novelty Search (Bahlous-Boldi and others, 2025)."""

import numpy as np
from pydantic import PositiveInt

from deapcta.algorithms.variation import UniformParents
from deapcta.core.randomness import Stream
from deapcta.core.types import Reals
from deapcta.evolution.algorithm import Metrics, State
from deapcta.evolution.distances import in_blocks, nearest
from deapcta.evolution.group import Group, having


class DominatedNovelty(UniformParents):
    """Keeps the genomes whose descriptors are farthest from those of their betters. It needs no grid.

    Attributes:
        k: the distance is the mean to this many of the nearest that perform at least as well.
    """

    name = "dns"
    k: PositiveInt = 5

    def tell(self, random: Stream, state: State, group: Group) -> tuple[State, Metrics]:
        if len(group := having(group, "descriptor")):
            group = group[random.permutation(len(group))]  # so that ties fall at random
            novelty = dominated_novelty(group.descriptors, group.performance, self.k)
            # The best all compete with each other, and could all be crowded out.
            novelty[group.performance.argmax()] = np.inf
            group = group[np.argsort(-novelty, kind="stable")[: self.space.population]]
        return {"population": group}, {}


def dominated_novelty(descriptors: Reals, performance: Reals, k: int) -> Reals:
    """Infinite for a genome that has no equal and no better."""
    novelty = np.full(len(performance), np.inf)
    for rows, distances in in_blocks(descriptors, descriptors):
        distances[performance < performance[rows, None]] = distances[rows - rows[0], rows] = np.inf
        closest = nearest(distances, min(k, len(performance)))
        counts, totals = np.isfinite(closest).sum(axis=1), np.where(np.isfinite(closest), closest, 0).sum(axis=1)
        novelty[rows] = np.where(counts, totals / np.maximum(counts, 1), np.inf)
    return novelty
