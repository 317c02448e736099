"""Methods that need no traces: the control, and those of the 2009 paper."""

from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, NonNegativeInt, PositiveFloat, PositiveInt

from deapcta.core.lookup import find_object
from deapcta.core.types import Reals
from deapcta.evolution.distances import Distance, in_blocks, mean_distances, nearest
from deapcta.evolution.group import Group
from deapcta.methods.method import Method


def _function_by_name(value: Any) -> Any:
    """On the command line, a function is written `module.function`."""
    return find_object(":".join(value.rsplit(".", 1))) if isinstance(value, str) else value


OwnDistance = Annotated[Distance | None, BeforeValidator(_function_by_name)]


class FitnessOnly(Method):
    """The control of both papers: performance alone."""

    name = "fitness"

    def objectives(self, group: Group) -> Reals:
        return group.scores


class Descriptor(Method):
    """Performance, beside (1/N) Σ_j d(b_i, b_j) over the descriptors b. Mouret and Doncieux (2009).

    Attributes:
        distance: a function of two descriptors, in place of the Euclidean d.
    """

    name = "descriptor"
    distance: OwnDistance = None

    def diversity(self, group: Group) -> Reals:
        return mean_distances(group.descriptors, self.distance)


class Subgoals(Method):
    """One objective F_i for each subgoal i, and no other. Mouret and Doncieux (2009)."""

    name = "subgoals"

    def objectives(self, group: Group) -> Reals:
        return group.subgoals


class Novelty(Method):
    """(1/k) Σ d(b_i, b_j) over the `k` nearest other descriptors: the comparison of Mouret and Doncieux (2009).

    Attributes:
        performance: whether performance is an objective too.
        population: whether neighbours come from the group too, and not just from the archive.
        additions: how many random offspring join the archive each generation.
        archive_size: beyond this, the oldest entries leave.
        distance: a function of two descriptors, in place of the Euclidean d.
    """

    name = "novelty"
    k: PositiveInt = 15
    performance: bool = True
    population: bool = True
    additions: NonNegativeInt = 4
    archive_size: PositiveInt = 2000
    distance: OwnDistance = None

    def diversity(self, group: Group) -> Reals:
        here = group.descriptors
        archive = self.state.get("archive", here[:0])
        others = np.concatenate([here, archive]) if self.population else archive
        k, novelty = min(self.k, len(others) - self.population), np.zeros(len(group))
        for rows, distances in in_blocks(here, others, self.distance) if k else ():
            if self.population:
                distances[rows - rows[0], rows] = np.inf
            novelty[rows] = nearest(distances, k).mean(axis=1)

        newcomers = np.array(group.offspring or range(len(group)))
        joining = newcomers[group.random.permutation(len(newcomers))[: self.additions]]
        self.state["archive"] = np.concatenate([archive, here[joining]])[-self.archive_size :]
        return novelty

    def objectives(self, group: Group) -> Any:
        return super().objectives(group) if self.performance else self.diversity(group)


class Sharing(Method):
    """Fitness sharing: (performance − floor) / Σ_j max(0, 1 − (d_ij / `sigma`)^`alpha`).

    d is the distance between weight vectors. The floor is the task's lowest performance or, where
    that is unknown, the group's. It is the classic method of Mouret and Doncieux (2009).

    Attributes:
        sigma: the radius of a niche.
        alpha: the shape of a niche.
        distance: a function of two genomes, in place of the Euclidean d.
    """

    name = "sharing"
    sigma: PositiveFloat = 20.0
    alpha: PositiveFloat = 1.0
    distance: OwnDistance = None

    def objectives(self, group: Group) -> Reals:
        floor = group.performance.min() if group.floor is None else group.floor * group.signs(1)[0]
        shared = group.performance - floor
        for rows, distances in in_blocks(group.genomes, group.genomes, self.distance):
            shared[rows] /= np.maximum(1 - (distances / self.sigma) ** self.alpha, 0).sum(axis=1)
        return np.column_stack([shared, group.scores[:, 1:]])


class Genotype(Method):
    """A control: performance, beside (1/N) Σ_j d(g_i, g_j) over the genomes g.

    Attributes:
        distance: a function of two genomes, in place of the Euclidean d.
    """

    name = "genotype"
    distance: OwnDistance = None

    def diversity(self, group: Group) -> Reals:
        return mean_distances(group.genomes, self.distance)


class Random(Method):
    """A control: performance, beside a uniform number drawn anew each generation."""

    name = "random"

    def diversity(self, group: Group) -> Reals:
        return group.random.uniforms(len(group))
