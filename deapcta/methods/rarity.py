"""Rarity: a reward for doing what few others have done. It needs no knowledge of the task."""

import numpy as np
from pydantic import PositiveInt

from deapcta.core.errors import DeapctaError
from deapcta.core.graphs import Graph
from deapcta.core.jit import compiled
from deapcta.core.types import Array, Ints, Reals
from deapcta.evolution.group import Group, missing
from deapcta.methods.features import NEVER, features_with_hidden, joined, visible_features
from deapcta.methods.method import Method

BANDS = np.array([8, 32, 128])  # the group's range of performance is cut into each of these


class Rarity(Method):
    """Performance, beside 1 over the better of two ranks: for rare patterns and early flips, and for a rare ending.

    Attributes:
        hidden: whether hidden neurons are part of a pattern, beside inputs and outputs.
        periods: how finely the time of a flip counts.
    """

    name = "rarity"
    hidden: bool = False
    periods: PositiveInt = 16

    def diversity(self, group: Group) -> Reals:
        patterns, earliness, ending = self.rarities(group)
        ranks = _ranks(patterns + earliness)
        if group.performance.min() == group.performance.max():  # then an ending says next to nothing
            return 1 / ranks
        return 1 / np.minimum(ranks, _ranks(ending))

    def rarities(self, group: Group) -> tuple[Reals, Reals, Reals]:
        """Each individual's rarity in patterns, in earliness and in its ending."""
        if not group.has("trace").all():  # a penalty's score would stretch the bands of performance
            raise missing("trace")
        if (
            self.hidden
            and not any(len(trace.marks) for trace in group.traces)
            and not isinstance(group.individuals[0], Graph)
        ):
            raise DeapctaError("it compares hidden neurons, and none are recorded")
        features = group.from_traces(features_with_hidden if self.hidden else visible_features)
        patterns, flips, endings = map(joined, zip(*features, strict=True))
        performance = group.performance
        return (
            rarity_among_betters(*patterns, performance),
            rarity_among_betters(*_earliness(*flips, self.periods), performance),
            rarity_among_betters(*_in_bands(*endings, performance), np.zeros(len(group))),
        )


@compiled
def rarity_among_betters(features: Array, ends: Ints, performance: Reals) -> Reals:
    """The sum over each one's features of 1/n, where n individuals have it and perform at least as well."""
    order, rarities = np.argsort(-performance, kind="mergesort"), np.zeros(len(performance))
    counts = np.zeros(features.max() + 1 if len(features) else 0, np.uint32)
    shares, first = 1 / np.arange(len(order) + 1), 0
    for last, row in enumerate(order):
        for feature in features[ends[row] : ends[row + 1]]:
            counts[feature] += 1
        if last + 1 == len(order) or performance[order[last + 1]] < performance[row]:
            for equal in order[first : last + 1]:
                total = 0.0
                for feature in features[ends[equal] : ends[equal + 1]]:
                    total += shares[counts[feature]]
                rarities[equal] = total
            first = last + 1
    return rarities


@compiled
def _earliness(flips: Array, ends: Ints, periods: int) -> tuple[Array, Ints]:
    """A feature for each flip, in its own period and each later one. The last flip of all ends the last period."""
    horizon = 1
    for step in flips:
        horizon = max(horizon, 0 if step == NEVER else step + 1)
    features, feature_ends, size = np.empty(len(flips) * periods, np.uint32), np.zeros_like(ends), 0
    for row in range(len(ends) - 1):
        for flip, step in enumerate(flips[ends[row] : ends[row + 1]]):
            for period in range(periods if step == NEVER else step * periods // horizon, periods):
                features[size], size = flip * periods + period, size + 1
        feature_ends[row + 1] = size
    return features[:size], feature_ends


def _in_bands(endings: Ints, ends: Ints, performance: Reals) -> tuple[Ints, Ints]:
    """A feature for each ending in each band of performance. In a maze, the two together stand in for a place."""
    halves = performance / 2  # whose range cannot overflow
    level = (halves - halves.min()) / (np.ptp(halves) or 1)
    bands = np.minimum(level[:, None] * BANDS, BANDS - 1).astype(np.int64) + np.cumsum(BANDS) - BANDS
    features = endings[:, None] * BANDS.sum() + bands.repeat(np.diff(ends), axis=0)
    return np.unique(features.ravel(), return_inverse=True)[1], ends * len(BANDS)


def _ranks(values: Reals) -> Reals:
    """From 1 for the largest. Equal values share the mean of their ranks."""
    ordered = np.sort(-values)
    return (np.searchsorted(ordered, -values) + np.searchsorted(ordered, -values, "right") + 1) / 2
